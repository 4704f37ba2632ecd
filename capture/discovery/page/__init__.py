"""A page as plain data: its elements over time, their names, and selectors for them."""
