"""Results in plain words, for the terminal, alerts and Markdown."""
