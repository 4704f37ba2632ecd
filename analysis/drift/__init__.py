"""Whether an engine, or one of its cells, has changed."""
