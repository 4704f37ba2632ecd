"""From the archive to a result, and from a result to files."""
