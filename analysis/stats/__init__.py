"""Plain statistics on arrays, which know nothing of answers."""
