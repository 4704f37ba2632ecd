"""Replies to closed-answer batteries as scores, and the tables made from those."""
