"""Asking an engine through its API, and reading the reply."""
