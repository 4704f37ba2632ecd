"""The one reader of the tables that users bring, and of the names, numbers and dates in them."""
