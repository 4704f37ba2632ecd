"""The monitor of an engine: when a difference is a change, within a yearly budget of false alerts."""
