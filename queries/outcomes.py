"""How a draw can end."""

from enum import StrEnum


class Outcome(StrEnum):
    ANSWERED = "answered"  # may truly cite nothing; a refusal written in words is an answer
    NO_ANSWER = "no_answer"  # the engine chose to give none, such as no AI Overview
    LOGIN_REQUIRED = "login_required"
    BLOCKED = "blocked"
    RATE_LIMITED = "rate_limited"
    TIMED_OUT = "timed_out"
    TRUNCATED = "truncated"
    UNPARSED = "unparsed"  # the page or reply no longer fits the engine's description
    ERROR = "error"
    STOCK_REPLY = "stock_reply"  # stored as answered, and held out when the archive is read; see waves/stock
    MISSING = "missing"  # never asked, or blank for no known reason


OBSERVED = (Outcome.ANSWERED, Outcome.NO_ANSWER)
"""The outcomes that say something about the engine. All others are failures of the capture."""
