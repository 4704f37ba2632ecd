"""Parts of the digest, arranged as the report lays them out."""

import datetime
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ...analysis.batteries.profiles import MEDIAN
from ...queries.settings.study import Settings
from ..digest.batteries import BatteryDigest
from ..digest.cells import CellDigest
from ..digest.study import Digest


@dataclass(frozen=True)
class MappedQuestion:
    """A row of the map of questions by engines."""

    question: str
    topic: str | None
    cells: dict[str, CellDigest] = field(default_factory=dict)  # by engine

    @property
    def changes(self) -> int:
        return sum(cell.changed for cell in self.cells.values())


@dataclass(frozen=True)
class PlacedEvent:
    number: int
    name: str
    date: datetime.date
    place: float | None  # among the waves, counted from 0; None if it lies outside them


def question_map(digest: Digest) -> list[MappedQuestion]:
    """Questions that changed on most engines come first."""
    questions: dict[tuple[str, str], MappedQuestion] = {}
    for cell in sorted(
        (cell for engine in digest.engines for cell in engine.cells), key=lambda cell: cell.number
    ):
        row = cell.row
        question = questions.setdefault(
            (row.intent_id, row.phrasing_id), MappedQuestion(row.question, row.topic)
        )
        question.cells[row.engine] = cell
    return sorted(questions.values(), key=lambda question: -question.changes)


def placed_events(digest: Digest, settings: Settings) -> list[PlacedEvent]:
    dated = [(wave.date, place) for place, wave in enumerate(digest.waves) if wave.date]
    events = sorted(settings.events.items(), key=lambda named: named[1].date)
    return [
        PlacedEvent(number, name, event.date, _place(event.date, dated))
        for number, (name, event) in enumerate(events, 1)
    ]


def _place(day: datetime.date, dated: list[tuple[datetime.date, int]]) -> float | None:
    after = bisect_left(dated, day, key=lambda wave: wave[0])
    if after < len(dated) and dated[after][0] == day:
        return dated[after][1]
    if not 0 < after < len(dated):
        return None
    (start, left), (stop, right) = dated[after - 1 : after + 1]
    return left + (right - left) * (day - start) / (stop - start)


def battery_section(battery: BatteryDigest) -> dict[str, Any]:
    """Its name, its wave, and the rows of each table that its section lists."""
    profiles, of_waves = battery.tables["profiles"], pl.col("comparison") == "waves"
    tables = battery.tables | {
        "profiles": profiles.filter(of_waves),
        "alike": profiles.filter(~of_waves, scale=MEDIAN).sort("comparison", maintain_order=True),
        "earlier_shifts": battery.earlier_shifts,
    }
    return {"name": battery.name, "wave": battery.wave} | {
        name: table.to_dicts() for name, table in tables.items()
    }
