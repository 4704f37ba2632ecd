"""The records of how an engine's evidence is to be read."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from ....queries.stock import Settled
from .base import Record, StoredRecord


@dataclass(frozen=True)
class PagesReread(Record):
    """An engine's saved pages, or its API's replies, were read again."""

    KIND = "pages_reread"

    engine: str
    recorded_at: datetime
    rules: str | None  # a hash of those by which all its pages now stand read; None if only some were

    def to_stored(self) -> StoredRecord:
        return StoredRecord(self.engine, self.recorded_at, {"rules": self.rules})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at, stored.body["rules"])


@dataclass(frozen=True)
class CitationsConfirmed(Record):
    """A person says that an engine really cited less in these waves, or takes that back."""

    KIND = "citations_confirmed"

    engine: str
    recorded_at: datetime
    waves: list[str]
    stands: bool

    def to_stored(self) -> StoredRecord:
        return StoredRecord(self.engine, self.recorded_at, {"waves": self.waves, "stands": self.stands})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at, stored.body["waves"], stored.body["stands"])


@dataclass(frozen=True)
class StockReplySettled(Record):
    """A person says what a stock reply is. The latest word on it holds."""

    KIND = "stock_reply_settled"

    id: str
    recorded_at: datetime
    engine: str
    settled: Settled | None  # None takes the earlier word back
    text: str  # by which its variants are known, together with the words of its `question`
    question: str
    quote: str
    waves: list[str]  # that had it then

    def to_stored(self) -> StoredRecord:
        body = {
            "engine": self.engine,
            "settled": self.settled,
            "text": self.text,
            "question": self.question,
            "quote": self.quote,
            "waves": self.waves,
        }
        return StoredRecord(self.id, self.recorded_at, body)

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        body = stored.body
        settled = Settled(body["settled"]) if body["settled"] else None
        described = body["text"], body["question"], body["quote"], body["waves"]
        return cls(stored.key, stored.recorded_at, body["engine"], settled, *described)
