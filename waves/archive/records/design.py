"""The records of what a study's author decided: its preregistration, and the draws that were set aside."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from .base import Record, StoredRecord


@dataclass(frozen=True)
class PreregistrationEntry(Record):
    KIND = "preregistration"

    number: int  # 1 is the preregistration, and the rest amend it
    recorded_at: datetime
    body: dict[str, Any]  # the JSON that is published and hashed, so it is kept exactly as it is

    def to_stored(self) -> StoredRecord:
        return StoredRecord(str(self.number), self.recorded_at, self.body)

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(int(stored.key), stored.recorded_at, stored.body)


@dataclass(frozen=True)
class ExclusionRule:
    """Names the draws and imported scores that fit all of its given fields."""

    wave: str | None = None
    engine: str | None = None
    intent_id: str | None = None
    phrasing_id: str | None = None
    replicate: int | None = None
    source: str | None = None  # the id of an import

    @property
    def by_column(self) -> dict[str, str | int]:
        """The given fields under the names of the archive's columns, which is also how it is stored."""
        values = {
            "wave": self.wave,
            "engine": self.engine,
            "intent_id": self.intent_id,
            "phrasing_id": self.phrasing_id,
            "replicate": self.replicate,
            "source": self.source,
        }
        return {column: value for column, value in values.items() if value is not None}

    @classmethod
    def from_columns(cls, values: dict[str, Any]) -> Self:
        return cls(
            wave=values.get("wave"),
            engine=values.get("engine"),
            intent_id=values.get("intent_id"),
            phrasing_id=values.get("phrasing_id"),
            replicate=values.get("replicate"),
            source=values.get("source"),
        )

    @property
    def names_a_whole_import(self) -> bool:
        return list(self.by_column) == ["source"]

    def in_words(self) -> str:
        return ", ".join(f"{column} {value}" for column, value in self.by_column.items())


@dataclass(frozen=True)
class Exclusion(Record):
    KIND = "exclusion"

    number: int  # counts from 1
    recorded_at: datetime
    rule: ExclusionRule
    reason: str

    def to_stored(self) -> StoredRecord:
        body = {"rule": self.rule.by_column, "reason": self.reason}
        return StoredRecord(str(self.number), self.recorded_at, body)

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        rule = ExclusionRule.from_columns(stored.body["rule"])
        return cls(int(stored.key), stored.recorded_at, rule, stored.body["reason"])


@dataclass(frozen=True)
class ExclusionUndone(Record):
    KIND = "exclusion_undone"

    number: int  # of the exclusion
    recorded_at: datetime

    def to_stored(self) -> StoredRecord:
        return StoredRecord(str(self.number), self.recorded_at, {})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(int(stored.key), stored.recorded_at)
