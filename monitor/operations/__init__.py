"""What `Study` does: a function for each command, on a study's folder."""
