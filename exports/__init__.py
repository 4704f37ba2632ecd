"""Results as files: CSVs, the summary, the report and the bundle."""
