"""The statistics: frames in, frames out, with no browser, database or terminal."""
