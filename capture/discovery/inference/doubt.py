"""Giving up, which is better than a selector that reads the wrong thing."""

from typing import Self

from ...reply import Reading


class CannotTell(Exception):
    """Says which step could not be worked out, and why."""

    def __init__(self, step: str, reason: str) -> None:
        super().__init__(reason)
        self.step = step
        self.reason = reason

    @classmethod
    def after(cls, failure: Reading, step: str) -> Self:
        """Where the site has failed or put up a wall."""
        return cls(step, f"{failure.outcome}: {failure.detail}")
