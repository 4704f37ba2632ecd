"""The records of a captured wave: its plan, its sittings, the stops that it met, and its end."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from ....queries.batteries.released_ids import battery_in_released_ids
from ....queries.draws import WaveState
from ....queries.files import fingerprint
from ....queries.questions import BatteryCondition, Question
from .base import Readable, Record, StoredRecord


@dataclass(frozen=True)
class WavePlan(Record):
    """What a wave is to ask, which is fixed when it opens."""

    KIND = "wave"

    name: str
    number: int  # counts the study's captured waves from 1
    opened_at: datetime
    deadline: datetime
    replicates: int
    seed: int
    questions: list[Question]
    setups: dict[str, str]  # by engine
    window_seconds: float = 0  # the scheduler spreads the sittings over this time
    late: bool = False

    def asked_of(self, engine: str) -> list[Question]:
        return [each for each in self.questions if each.engines is None or engine in each.engines]

    def order(self, engine: str, replicate: int) -> list[Question]:
        """Shuffled by a hash, which no version of Python or numpy will ever draw differently."""

        def place(question: Question) -> str:
            ids = [question.intent_id, question.phrasing_id]
            return fingerprint([self.seed, self.name, engine, replicate, *ids])

        return sorted(self.asked_of(engine), key=place)

    @property
    def planned(self) -> dict[str, int]:
        """The number of draws, by engine."""
        return {engine: len(self.asked_of(engine)) * self.replicates for engine in self.setups}

    def to_stored(self) -> StoredRecord:
        body = {
            "name": self.name,
            "number": self.number,
            "opened_at": self.opened_at.isoformat(),
            "deadline": self.deadline.isoformat(),
            "replicates": self.replicates,
            "seed": self.seed,
            "questions": [_question_to_stored(question) for question in self.questions],
            "setups": self.setups,
            "window_seconds": self.window_seconds,
            "late": self.late,
            "planned": self.planned,
        }
        return StoredRecord(self.name, self.opened_at, body)

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        body = stored.body
        return cls(
            name=stored.key,
            number=body["number"],
            opened_at=stored.recorded_at,
            deadline=datetime.fromisoformat(body["deadline"]),
            replicates=body["replicates"],
            seed=body["seed"],
            questions=[_question_from_stored(question) for question in body["questions"]],
            setups=body["setups"],
            window_seconds=body["window_seconds"],
            late=body["late"],
        )


def _question_to_stored(question: Question) -> dict[str, Any]:
    battery = question.battery
    return {
        "intent_id": question.intent_id,
        "phrasing_id": question.phrasing_id,
        "question": question.question,
        "topic": question.topic,
        "system": question.system,
        "engines": question.engines,
        "battery": battery and {"name": battery.name, "condition": battery.condition},
    }


def _question_from_stored(stored: dict[str, Any]) -> Question:
    if "battery" not in stored:  # the first release planned it
        battery = battery_in_released_ids(stored["intent_id"], stored["phrasing_id"])
    elif stored["battery"] is None:
        battery = None
    else:
        battery = BatteryCondition(stored["battery"]["name"], stored["battery"]["condition"])
    return Question(
        intent_id=stored["intent_id"],
        phrasing_id=stored["phrasing_id"],
        question=stored["question"],
        topic=stored["topic"],
        system=stored["system"],
        engines=None if stored["engines"] is None else tuple(stored["engines"]),
        battery=battery,
    )


@dataclass(frozen=True)
class WaveOpened(Readable):
    """A WavePlan without its questions, for going through years of waves quickly."""

    KIND = WavePlan.KIND

    wave: str
    opened_at: datetime
    planned: dict[str, int]  # draws, by engine
    late: bool

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at, stored.body["planned"], stored.body["late"])


@dataclass(frozen=True)
class WaveEnded(Record):
    KIND = "wave_end"

    wave: str
    recorded_at: datetime
    state: WaveState  # COMPLETE or INCOMPLETE

    def to_stored(self) -> StoredRecord:
        return StoredRecord(self.wave, self.recorded_at, {"state": self.state.value})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at, WaveState(stored.body["state"]))


@dataclass(frozen=True)
class SittingFinished(Record):
    """An engine has been through all of a wave's questions once more."""

    KIND = "sitting"

    wave: str
    began_at: datetime
    engine: str
    replicate: int

    def to_stored(self) -> StoredRecord:
        return StoredRecord(self.wave, self.began_at, {"engine": self.engine, "replicate": self.replicate})

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        return cls(stored.key, stored.recorded_at, stored.body["engine"], stored.body["replicate"])


class StopCause(StrEnum):
    DAILY_CAP = "daily_cap"
    MONTHLY_LIMIT = "monthly_limit"
    COST_UNKNOWN = "cost_unknown"  # so that the monthly limit could not be kept
    EDITED = "edited"  # its set-up in study.toml, during the wave
    # The rest are the outcomes in which a draw can fail.
    LOGIN_REQUIRED = "login_required"
    BLOCKED = "blocked"
    RATE_LIMITED = "rate_limited"
    TIMED_OUT = "timed_out"
    TRUNCATED = "truncated"
    UNPARSED = "unparsed"
    ERROR = "error"
    MISSING = "missing"


@dataclass(frozen=True)
class EngineStopped(Record):
    KIND = "stop"

    wave: str
    recorded_at: datetime
    engine: str
    cause: StopCause
    reason: str  # for people only: what happened, and what to do
    until: datetime  # when the scheduler may try the engine again

    def to_stored(self) -> StoredRecord:
        body = {
            "engine": self.engine,
            "cause": self.cause.value,
            "reason": self.reason,
            "until": self.until.isoformat(),
        }
        return StoredRecord(self.wave, self.recorded_at, body)

    @classmethod
    def from_stored(cls, stored: StoredRecord) -> Self:
        body = stored.body
        cause, until = StopCause(body["cause"]), datetime.fromisoformat(body["until"])
        return cls(stored.key, stored.recorded_at, body["engine"], cause, body["reason"], until)
