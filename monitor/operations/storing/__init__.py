"""Starting a study, and moving draws in and out of it. Nothing here loads numpy, so it starts quickly."""
