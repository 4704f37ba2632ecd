"""The records of how an engine's evidence is to be read."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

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
