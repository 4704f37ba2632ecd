"""Planning and running waves, the archive that keeps them, and importing."""
