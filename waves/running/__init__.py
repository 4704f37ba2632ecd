"""Capturing a wave: its plan, its sittings, and when they are due."""
