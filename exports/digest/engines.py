"""One engine: where it stands now, and what happened to it before."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from ...analysis.coverage import Coverage
from ...analysis.drift.engines import EngineVerdict
from ...analysis.drift.shifts import Direction, ShiftKind
from ...analysis.result import Result
from ...analysis.rows import rows_of
from ...analysis.verdict import Verdict
from ...analysis.visibility.history import Trend
from ...analysis.visibility.tracked import Tracked
from ...queries.outcomes import OBSERVED, Outcome
from .cells import CellDigest, cells_by_engine
from .rates import OwnMove, Rate, TopicRate, own_moves, rate_table

_RECENT_WAVES = 4  # a change can be called this many waves after its cause


@dataclass(frozen=True)
class EngineDigest:
    name: str
    is_current: bool  # False once the study has gone on without it
    waves: list[Coverage]
    verdicts: list[EngineVerdict]  # one for each wave after its first
    floor: float | None  # the median over its cells, in its latest wave that has one
    moved_rates: list[Rate]  # those that changed, in any wave; the largest move first
    rate_history: dict[tuple[Tracked, str], list[float | None]]  # wave by wave
    own_moves: list[OwnMove]  # in the order in which they were found
    changed_questions: dict[str, list[str]]  # by wave, the largest step first
    # The rest is of its latest wave.
    failures: dict[Outcome, int]
    cells: list[CellDigest]
    rates: list[Rate]  # the highest first
    topic_rates: list[TopicRate]

    @property
    def capture(self) -> Coverage:
        return self.waves[-1]

    @property
    def latest(self) -> EngineVerdict | None:
        """None while there is nothing to compare."""
        return self.verdicts[-1] if self.verdicts else None

    @property
    def verdict(self) -> Verdict | None:
        return self.latest.verdict if self.latest else None

    def verdict_on(self, wave: str) -> EngineVerdict | None:
        return next((row for row in self.verdicts if row.wave == wave), None)

    def browser_switch(self, wave: str) -> tuple[str, str] | None:
        """The kinds of browser before and after a switch that a change in this wave may be due to."""
        until = [each.wave for each in self.waves].index(wave) + 1
        kinds = [each.browsers for each in self.waves[:until][-_RECENT_WAVES - 1 :] if each.browsers]
        switches = [(before, after) for before, after in pairwise(kinds) if before != after]
        row = self.verdict_on(wave)
        is_news = row and row.verdict not in (Verdict.NO_CHANGE_FOUND, Verdict.UNDECIDABLE)
        return switches[-1] if switches and is_news else None

    @property
    def earlier_changes(self) -> list[EngineVerdict]:
        return [row for row in self.verdicts[:-1] if row.verdict is Verdict.CHANGED]

    @property
    def last_decided(self) -> EngineVerdict | None:
        """What is known of an engine whose latest wave cannot be decided."""
        if self.verdict is not Verdict.UNDECIDABLE:
            return None
        return next((row for row in reversed(self.verdicts) if row.verdict is not Verdict.UNDECIDABLE), None)

    @property
    def may_be_one_sitting(self) -> bool:
        return any(wave.one_sitting for wave in self.waves)

    @property
    def changed_cells(self) -> list[CellDigest]:
        return [cell for cell in self.cells if cell.changed]

    @property
    def changed_topics(self) -> list[str]:
        """Those with most changed cells first."""
        return [
            topic
            for topic, _ in _commonest(Counter(filter(None, (cell.row.topic for cell in self.changed_cells))))
        ]

    @property
    def brands(self) -> list[Rate]:
        return [rate for rate in self.rates if rate.kind is Tracked.BRAND]

    @property
    def facts(self) -> list[Rate]:
        return [rate for rate in self.rates if rate.kind is Tracked.FACT]

    @property
    def trending_rates(self) -> list[Rate]:
        """Own brands first, and then the largest change."""
        trending = [rate for rate in self.rates if rate.trend in (Trend.RISING, Trend.FALLING)]
        return sorted(
            trending,
            key=lambda rate: (
                not rate.own,
                -abs(rate.change_since_start.value if rate.change_since_start else 0),
            ),
        )

    @property
    def last_own_moves(self) -> list[OwnMove]:
        """One for each own brand that has moved."""
        return list({move.row.brand: move for move in self.own_moves}.values())

    def rates_moved_in(self, wave: str) -> list[Rate]:
        return [rate for rate in self.moved_rates if rate.wave == wave]

    def sites_that(self, direction: Direction) -> list[tuple[str, int]]:
        """Each domain that came, or went, with the number of changed cells in which it did."""
        shifts = (shift for cell in self.changed_cells for shift in cell.shifts(ShiftKind.DOMAINS, direction))
        return _commonest(Counter(shift.name for shift in shifts))


def engine_digests(result: Result) -> list[EngineDigest]:
    """By name."""
    cells, all_rates = cells_by_engine(result.cell_verdicts, result.cell_shifts), rate_table(result)
    current, digests = result.current_engines, []
    for name in result.coverage["engine"].unique().sort():
        waves = rows_of(result.coverage.filter(engine=name), Coverage)
        latest, rates = {"engine": name, "wave": waves[-1].wave}, all_rates.filter(engine=name)
        moved = rates.filter(verdict=Verdict.CHANGED.value).sort(-pl.col("change").abs(), maintain_order=True)
        history = rates.group_by("kind", "name").agg("rate").rows()
        digests.append(
            EngineDigest(
                name=name,
                is_current=name in current,
                waves=waves,
                verdicts=rows_of(result.verdicts.filter(engine=name), EngineVerdict),
                floor=_latest_floor(result.floors.filter(engine=name), waves),
                moved_rates=rows_of(moved, Rate),
                rate_history={(Tracked(kind), tracked): values for kind, tracked, values in history},
                own_moves=own_moves(result, name),
                changed_questions=_changed_questions(result.cell_history.filter(engine=name)),
                failures=_failures(result.exclusions.filter(**latest)),
                cells=cells[name],
                rates=rows_of(rates.filter(**latest).sort(-pl.col("rate"), "name", nulls_last=True), Rate),
                topic_rates=rows_of(result.brand_topics.filter(**latest), TopicRate),
            )
        )
    return digests


def _changed_questions(history: pl.DataFrame) -> dict[str, list[str]]:
    changed = history.filter(verdict=Verdict.CHANGED.value).sort(
        "step", descending=True, nulls_last=True, maintain_order=True
    )
    return dict(changed.group_by("wave").agg("question").rows())


def _latest_floor(floors: pl.DataFrame, waves: list[Coverage]) -> float | None:
    medians = dict(floors.group_by("wave").agg(pl.median("noise_sim_text")).drop_nulls().rows())
    return next((medians[each.wave] for each in reversed(waves) if each.wave in medians), None)


def _failures(exclusions: pl.DataFrame) -> dict[Outcome, int]:
    counts = dict(exclusions.group_by("reason").len().rows())
    return {
        outcome: counts[outcome]
        for outcome in sorted(Outcome)
        if outcome in counts and outcome not in OBSERVED
    }


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
