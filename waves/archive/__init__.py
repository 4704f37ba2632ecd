"""What a study keeps: its DuckDB file and its evidence. All SQL is here."""
