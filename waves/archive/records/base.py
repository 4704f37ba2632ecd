"""What every type of record can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Self


@dataclass(frozen=True)
class StoredRecord:
    """A row of the table `records`, without its kind."""

    key: str
    recorded_at: datetime
    body: dict[str, Any]  # JSON


class Readable(ABC):
    """A record, or a part of one, that `Reader.records` can give."""

    KIND: ClassVar[str]

    @classmethod
    @abstractmethod
    def from_stored(cls, stored: StoredRecord) -> Self: ...


class Record(Readable):
    """A whole record, which `Archive.add` can store."""

    @abstractmethod
    def to_stored(self) -> StoredRecord: ...
