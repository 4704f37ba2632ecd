"""From answers to numbers. Tests for change see only these numbers, never the words."""
