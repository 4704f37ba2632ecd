"""Asking engines, and repairing them."""
