"""From a saved page to an answer and its citations, without a browser."""

PARSER_REVISION = 2
"""Raise it with any change by which the same saved page gives another answer or other citations."""
