"""How often brands are named and facts hold, and whether that has moved."""
