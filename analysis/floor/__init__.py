"""The floor method: how alike a cell's answers are within waves, and across them."""
