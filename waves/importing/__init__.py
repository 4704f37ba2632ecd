"""Answers and scores that were captured elsewhere."""
