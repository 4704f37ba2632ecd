"""study.toml: a class for each of its tables, and the reading of the file."""
