"""Running a study unattended, and telling people what it finds."""
