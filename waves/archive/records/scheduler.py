"""The scheduler's memory: its calendar, the waves that it missed or reviewed, and its alerts."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Self

from .base import Record, StoredRecord


@dataclass(frozen=True)
class CalendarAdopted(Record):
    KIND = "calendar"

    calendar: str  # the cron line and the time zone
    recorded_at: datetime

    def to_stored(self) -> StoredRecord:
        return StoredRecord(self.calendar, self.recorded_at, {})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at)


@dataclass(frozen=True)
class WavesMissed(Record):
    """One or more times of the calendar passed without a wave."""

    KIND = "missed"

    last_due: datetime
    recorded_at: datetime
    first_due: datetime
    count: int
    catch_up_wave: str | None = None  # the wave that began in their place
    next_due: datetime | None = None  # or else the calendar's next time, which was too near for one
    # All that the first release stored beside `last_due`. Where it is set, the other fields say nothing.
    released_text: str | None = None

    def to_stored(self) -> StoredRecord:
        body = {
            "first_due": self.first_due.isoformat(),
            "count": self.count,
            "catch_up_wave": self.catch_up_wave,
            "next_due": self.next_due and self.next_due.isoformat(),
        }
        return StoredRecord(self.last_due.isoformat(), self.recorded_at, body)

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        body, last_due = stored.body, datetime.fromisoformat(stored.key)
        if "text" in body:
            return cls(last_due, stored.recorded_at, first_due=last_due, count=1, released_text=body["text"])
        return cls(
            last_due,
            stored.recorded_at,
            first_due=datetime.fromisoformat(body["first_due"]),
            count=body["count"],
            catch_up_wave=body["catch_up_wave"],
            next_due=datetime.fromisoformat(body["next_due"]) if body["next_due"] else None,
        )


@dataclass(frozen=True)
class WaveReviewed(Record):
    """A closed wave was analysed, and its alerts were stored."""

    KIND = "reviewed"

    wave: str
    recorded_at: datetime
    settlements: int = 0  # of stock replies, by then

    def to_stored(self) -> StoredRecord:
        return StoredRecord(self.wave, self.recorded_at, {"settlements": self.settlements})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at, stored.body.get("settlements", 0))


class Audience(StrEnum):
    HEALTH = "health"  # whoever keeps the capture running
    FINDINGS = "findings"  # whoever wants to know that an engine changed


@dataclass(frozen=True)
class Recipients(Record):
    """Who is told, kept here so that a broken study.toml can itself be reported to them."""

    KIND = "recipients"

    recorded_at: datetime
    names: dict[Audience, str]  # of each audience that has one
    title: str | None  # of the study

    def to_stored(self) -> StoredRecord:
        body = {audience.value: name for audience, name in self.names.items()}
        if self.title:
            body["title"] = self.title
        return StoredRecord("", self.recorded_at, body)

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        names = {audience: stored.body[audience] for audience in Audience if audience in stored.body}
        return cls(stored.recorded_at, names, stored.body.get("title"))


@dataclass(frozen=True)
class Alert(Record):
    KIND = "alert"

    key: str  # the same for the same news, so that it is told once
    recorded_at: datetime
    audience: Audience
    text: str

    def to_stored(self) -> StoredRecord:
        return StoredRecord(self.key, self.recorded_at, {"audience": self.audience.value, "text": self.text})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at, Audience(stored.body["audience"]), stored.body["text"])


@dataclass(frozen=True)
class AlertSent(Record):
    """An alert arrived at one address."""

    KIND = "alert_sent"

    alert_key: str
    recorded_at: datetime
    address_number: int  # its place in the list, since even its hash could give a password away

    def to_stored(self) -> StoredRecord:
        return StoredRecord(self.alert_key, self.recorded_at, {"address": self.address_number})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at, stored.body["address"])


@dataclass(frozen=True)
class AlertDone(Record):
    """An alert arrived everywhere, or was given up."""

    KIND = "alert_done"

    alert_key: str
    recorded_at: datetime

    def to_stored(self) -> StoredRecord:
        return StoredRecord(self.alert_key, self.recorded_at, {})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at)
