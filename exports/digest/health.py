"""Whether the capture is healthy, and what was left out of the analysis."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import polars as pl

from ...analysis.floor.tables import Edit
from ...queries.draws import WaveState
from ...queries.outcomes import Outcome
from .engines import EngineDigest

_MOSTLY = 0.9
"""An engine that lost a tenth of its draws, or less, is judged nearly as sharply as one that lost none."""


class HealthGrade(StrEnum):
    HEALTHY = "healthy"
    MOSTLY_HEALTHY = "mostly_healthy"
    UNHEALTHY = "unhealthy"
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Health:
    """Of the latest wave of each engine that is current."""

    grade: HealthGrade
    expected: int
    observed: int
    all_imported: bool
    short: list[EngineDigest]  # those that lost draws, the worst first
    with_unread_citations: list[EngineDigest]  # that `doctor` could repair, and so none that was imported

    @classmethod
    def of(cls, engines: list[EngineDigest]) -> Self:
        engines = [engine for engine in engines if engine.is_current]
        waves = [engine.capture for engine in engines]
        captured = [engine for engine in engines if engine.capture.state is not WaveState.IMPORTED]
        unread = [engine for engine in captured if engine.capture.citations_unread]
        short = [engine for engine in engines if engine.capture.coverage < 1]
        short.sort(key=lambda engine: engine.capture.coverage)
        closed = [wave for wave in waves if wave.state is not WaveState.UNFINISHED]
        if any(wave.coverage < _MOSTLY for wave in closed):
            grade = HealthGrade.UNHEALTHY
        elif any(wave.provisional for wave in waves):
            grade = HealthGrade.UNFINISHED
        else:
            grade = HealthGrade.MOSTLY_HEALTHY if short or unread else HealthGrade.HEALTHY
        expected, observed = sum(wave.expected for wave in waves), sum(wave.observed for wave in waves)
        return cls(grade, expected, observed, not captured, short, unread)


@dataclass(frozen=True)
class LeftOut:
    """Counts of the table exclusions."""

    failed_draws: dict[Outcome, int]
    edited_cells: dict[Edit, int]
    set_aside_draws: dict[str, int]  # by the reason as that table gives it

    @classmethod
    def of(cls, exclusions: pl.DataFrame) -> Self:
        counts = dict(exclusions.group_by("reason").len().sort("reason").rows())
        failed = {outcome: counts.pop(outcome) for outcome in Outcome if outcome in counts}
        edited = {edit: counts.pop(edit) for edit in Edit if edit in counts}
        return cls(failed, edited, counts)
