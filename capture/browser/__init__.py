"""Asking an engine through its page, in a real browser."""
