"""One question to one outcome, through a browser or an API."""
