"""A simulated answer engine on loopback, for the demo and for trying things out."""
