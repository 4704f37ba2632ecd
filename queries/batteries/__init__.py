"""Closed-answer batteries: their items and personas, and the questions that these make."""
