"""What a wave is to ask, which is fixed when it opens, and how far it has come."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any, Self

import polars as pl

from ...queries.batteries.released_ids import battery_in_released_ids
from ...queries.draws import IDENTITY
from ...queries.files import fingerprint
from ...queries.outcomes import OBSERVED, Outcome
from ...queries.questions import BatteryCondition, Question
from ..archive import draws as stored
from ..archive.database import Archive, Reader, Record

LEAST_CITED_BEFORE = 5  # fewer answers can all lose their citations by chance


@dataclass(frozen=True)
class Plan:
    name: str
    number: int  # counts the study's captured waves from 1
    opened_at: datetime
    deadline: datetime
    replicates: int
    seed: int
    questions: list[Question]
    setups: dict[str, str]
    window_seconds: float = 0  # the scheduler spreads the sittings over this time
    late: bool = False

    def asked_of(self, engine: str) -> list[Question]:
        return [q for q in self.questions if q.engines is None or engine in q.engines]

    def order(self, engine: str, replicate: int) -> list[Question]:
        """Shuffled by a hash, which no version of Python or numpy will ever draw differently."""
        sitting = [self.seed, self.name, engine, replicate]
        return sorted(
            self.asked_of(engine), key=lambda q: fingerprint([*sitting, q.intent_id, q.phrasing_id])
        )

    @property
    def planned(self) -> dict[str, int]:
        return {engine: len(self.asked_of(engine)) * self.replicates for engine in self.setups}

    def draw(self, engine: str, question: Question, replicate: int) -> dict[str, Any]:
        """The columns of a draw that are known before it is asked."""
        asked = {key: getattr(question, key) for key in ("intent_id", "phrasing_id", "topic", "question")}
        return asked | {
            "battery": question.battery and question.battery.name,
            "battery_condition": question.battery and question.battery.condition,
            "wave": self.name,
            "engine": engine,
            "replicate": replicate,
            "sitting": str(replicate),
            "setup": self.setups[engine],
            "attempt": 1,
            "reading": 1,
        }

    def record(self, archive: Archive) -> None:
        archive.add_record("wave", self.name, asdict(self) | {"planned": self.planned}, self.opened_at)

    @classmethod
    def of(cls, record: Record) -> Self:
        body = {key: value for key, value in record.body.items() if key != "planned"}
        body["opened_at"], body["deadline"] = record.recorded_at, datetime.fromisoformat(body["deadline"])
        body["questions"] = [
            Question(
                **q
                | {"engines": None if q["engines"] is None else tuple(q["engines"]), "battery": _battery(q)}
            )
            for q in body["questions"]
        ]
        return cls(**body)


def _battery(question: dict[str, Any]) -> BatteryCondition | None:
    if "battery" not in question:
        return battery_in_released_ids(question["intent_id"], question["phrasing_id"])
    return question["battery"] and BatteryCondition(**question["battery"])


@dataclass(frozen=True)
class Stop:
    """Why an engine is left alone, and when the scheduler may try it again."""

    cause: str  # an outcome, "daily_cap" or "edited"
    reason: str
    until: datetime


@dataclass
class Standing:
    """A wave's plan with the sittings that it has finished and the stops that it has met, by engine."""

    plan: Plan
    finished: dict[str, list[datetime]]  # when each sitting began
    stops: dict[str, list[Stop]]

    @classmethod
    def of(cls, plan: Plan, reader: Reader) -> Self:
        standing = cls(plan, defaultdict(list), defaultdict(list))
        for record in reader.records("sitting"):
            if record.key == plan.name:
                standing.finished[record.body["engine"]].append(record.recorded_at)
        for record in reader.records("stop"):
            if record.key == plan.name:
                body = record.body
                stop = Stop(body["cause"], body["reason"], datetime.fromisoformat(body["until"]))
                standing.stops[body["engine"]].append(stop)
        return standing

    def unfinished(self) -> list[str]:
        return [engine for engine in self.plan.setups if len(self.finished[engine]) < self.plan.replicates]

    def due(self, engine: str) -> datetime:
        """When the scheduler is to begin an unfinished engine's next sitting."""
        plan, began = self.plan, self.finished[engine]
        gap = timedelta(seconds=plan.window_seconds) / plan.replicates
        times = [plan.opened_at + gap * len(began)]
        if began:
            # After a long sleep, overdue sittings still keep their distance, if the deadline allows.
            times.append(
                began[-1] + min(gap / 2, (plan.deadline - began[-1]) / (plan.replicates - len(began) + 1))
            )
        return max(times + [stop.until for stop in self.stops[engine][-1:]])


def open_wave(reader: Reader) -> Standing | None:
    """The wave that has not been closed. There is never more than one."""
    ended = {record.key for record in reader.records("wave_end")}
    last = [record for record in reader.records("wave") if record.key not in ended][-1:]
    return Standing.of(Plan.of(last[0]), reader) if last else None


def last_attempts(reader: Reader, wave: str, columns: Sequence[str]) -> pl.DataFrame:
    return stored.draws(reader, columns, "wave = ? AND source IS NULL", [wave])


def coverage(reader: Reader, plan: Plan) -> pl.DataFrame:
    """By engine: draws planned, observed, failed and not asked, and answers whose citations are unread."""
    draws = last_attempts(reader, plan.name, ["engine", "outcome", "citations", "captured_at"])
    observed, asked = pl.col("outcome").is_in(OBSERVED), pl.col("captured_at").is_not_null()
    counts = draws.group_by("engine").agg(
        observed=observed.sum(),
        failed=(asked & ~observed).sum(),
        citations_unread=((pl.col("outcome") == Outcome.ANSWERED) & pl.col("citations").is_null()).sum(),
    )
    return (
        pl.DataFrame({"engine": list(plan.planned), "planned": list(plan.planned.values())})
        .join(counts, on="engine", how="left", maintain_order="left")
        .fill_null(0)
        .with_columns(not_asked=pl.col("planned") - pl.col("observed") - pl.col("failed"))
    )


def stopped_citing(reader: Reader, plan: Plan) -> list[str]:
    """The engines that cite nothing in this wave, though the same draws of their previous wave did."""
    engines = stored.query(
        reader,
        """SELECT engine FROM draws AS earlier
           SEMI JOIN (
               SELECT engine, arg_max(wave, captured_at) AS wave FROM draws
               WHERE citations IS NOT NULL AND excluded IS NULL AND wave != ?
                   AND captured_at <= ?::TIMESTAMPTZ
               GROUP BY engine
           ) AS previous USING (engine, wave)
           SEMI JOIN (
               FROM draws WHERE wave = ? AND citations IS NOT NULL
               QUALIFY max(len(citations)) OVER (PARTITION BY engine) = 0
           ) AS silent USING (engine, intent_id, phrasing_id, replicate, setup)
           WHERE len(citations) > 0 GROUP BY engine HAVING count(*) >= ? ORDER BY engine""",
        [plan.name, plan.opened_at.isoformat(), plan.name, LEAST_CITED_BEFORE],
    )
    return engines["engine"].to_list()


def close(archive: Archive, plan: Plan, at: datetime) -> str:
    """Ends a wave, so that each planned draw has a final outcome. Returns the wave's state."""
    with archive.read() as reader:
        draws = last_attempts(reader, plan.name, [*IDENTITY, "outcome"])
    asked = set(draws.select(IDENTITY).iter_rows())
    never_asked = [
        draw | {"outcome": Outcome.MISSING.value, "detail": "the wave closed before this was asked"}
        for engine in plan.setups
        for question in plan.asked_of(engine)
        for replicate in range(1, plan.replicates + 1)
        if tuple((draw := plan.draw(engine, question, replicate))[key] for key in IDENTITY) not in asked
    ]
    if never_asked:
        archive.add_draws(pl.DataFrame(never_asked, infer_schema_length=None))
    state = "complete" if not never_asked and draws["outcome"].is_in(OBSERVED).all() else "incomplete"
    archive.add_record("wave_end", plan.name, {"state": state}, at)
    archive.flush()
    return state
