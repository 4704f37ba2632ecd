"""Working out the keys of a chat page by asking it a few questions and watching what it does."""
