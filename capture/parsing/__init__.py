"""From a saved page to an answer and its citations, without a browser."""
