"""The statistics: frames in, frames out, with no browser, database or terminal."""

METHOD_VERSION = 2
"""Goes up with each release in which the same answers and settings would give other figures."""
