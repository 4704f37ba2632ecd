"""What every kind of engine gives back."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from ..queries.outcomes import Outcome

WALLS = (
    Outcome.LOGIN_REQUIRED,
    Outcome.BLOCKED,
)  # only a person can get past these, unless a question draws one


class BrowserKind(StrEnum):
    """As a site can tell it. Some answer a browser without a window differently."""

    HEADLESS = "headless"
    WINDOWED = "windowed"


@dataclass(frozen=True)
class Reading:
    """What a parser makes of a piece of evidence."""

    outcome: Outcome
    answer: str | None = None
    citations: list[str] | None = None  # raw, in order; None means that they could not be read
    model: str | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Capture:
    """One asking, before it is parsed. With no `failure`, the evidence holds the outcome."""

    sent: str | None = None
    system_sent: str | None = None
    evidence: str | None = None  # the answer's HTML, or the API's reply
    screenshot: bytes | None = None  # WebP
    browser: BrowserKind | None = None
    failure: Reading | None = None
    retry_after_seconds: float | None = None
    retry: bool = True  # False if this question would fail the same way again, though others may succeed
    final: bool = False  # asking this engine again is pointless until a person steps in


class Visit(Protocol):
    async def ask(self, question: str, system: str | None = None) -> Capture:
        """Asks in a new conversation. Whatever the engine or browser does ends in a Capture."""
        ...


class Client(Protocol):
    """One engine, ready to be asked."""

    def visit(self) -> AbstractAsyncContextManager[Visit]: ...
