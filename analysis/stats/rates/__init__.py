"""Shares that are counted question by question and wave by wave, and whether they have moved."""
