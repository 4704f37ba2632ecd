"""An engine's rates wave by wave: each wave's verdict, and the trend up to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from ...queries.settings.study import Settings
from ..coverage import Shortfall
from ..drift.enough import answer_alike
from ..measure.panel import Panel
from ..rows import Interval
from ..stats.arrays import Array
from ..stats.rates.steps import RateStep, wave_by_wave
from ..stats.rates.tally import Tally, waves_a_week
from ..stats.rates.trend import since_start
from .rates import RateChange, judged
from .tracked import Group, Tracked, tallied


class Trend(StrEnum):
    RISING = "rising"
    FALLING = "falling"
    NO_TREND_FOUND = "no_trend_found"
    UNDECIDABLE = "undecidable"


_OF_DIRECTION = {1: Trend.RISING, -1: Trend.FALLING, 0: Trend.NO_TREND_FOUND}


@dataclass(frozen=True)
class RateTrend:
    kind: Tracked
    name: str
    engine: str
    wave: str
    trend: Trend
    trend_p_value: float
    change_since_start: Interval


@dataclass(frozen=True)
class RateHistory:
    """One group's counts on one engine. A point is a wave in which some answer counts for the group."""

    group: Group
    engine: str
    tally: Tally
    waves: pl.DataFrame  # per point, its row of the table coverage
    first_draws: Array  # questions x 2: the cell and slot of each one's first answer

    @classmethod
    def of(cls, group: Group, panel: Panel, waves: pl.DataFrame, settings: Settings) -> Self | None:
        """`waves` are the engine's rows of the table coverage."""
        slots = panel.slots(waves["order"])
        if not len(slots):
            return None
        values, there = group.occurrences(panel, slots, True, settings)
        filled = there.any(axis=0)
        if not filled.any():
            return None
        slots, values, there = slots[filled], values[:, filled], there[:, filled]
        orders, point = np.unique(panel.wave[slots], return_inverse=True)

        cell, slot = np.nonzero(there)
        _, first, question = np.unique(
            panel.version[cell, slots[slot]], return_index=True, return_inverse=True
        )
        hits = np.zeros((len(first), len(slots), len(group.names)), np.uint8)
        asked = np.zeros(hits.shape[:2], bool)
        hits[question, slot], asked[question, slot] = values[cell, slot], True
        tally = tallied(hits, asked, panel.sitting[slots], point)
        points = waves.filter(pl.col("order").is_in(orders.tolist()))
        return cls(group, panel.engine, tally, points, np.column_stack([cell[first], slots[slot[first]]]))

    @property
    def is_tested(self) -> Array:
        """Per point. A wave has no result if most questions are new, or most answers stopped or came back.

        It is still a start for later ones.
        """
        alike = [True, *(answer_alike(*pair) for pair in pairwise(self.waves["answer_rate"]))]
        return self.waves["shortfall"].ne_missing(Shortfall.OTHER_QUESTIONS.value).to_numpy() & alike

    @property
    def days(self) -> Array:
        """Per point, the number of its day. A wave without a date is of the same day as the one before."""
        return self.waves["date"].cast(pl.Int32).forward_fill().fill_null(0).to_numpy()


def wave_verdicts(histories: Sequence[RateHistory], alpha: float) -> Iterator[RateChange]:
    """Of one engine."""
    steps = defaultdict[tuple[str, str], list[tuple[Group, RateStep]]](list)
    wave_before: dict[tuple[Tracked, str, str], str] = {}  # by kind, name and wave
    for history in histories:
        group, waves, is_tested = history.group, history.waves["wave"].to_list(), history.is_tested
        for point, step in enumerate(wave_by_wave(history.tally), 1):
            if is_tested[point] and step.change.answers_before:
                steps[history.engine, waves[point]].append((group, step))
                wave_before |= {(group.kind, name, waves[point]): waves[step.start] for name in group.names}
    for (engine, wave), of_wave in steps.items():
        for row in judged(of_wave, alpha, engine, wave):
            yield replace(row, wave_before=wave_before[row.kind, row.name, wave])


def trends(history: RateHistory, alpha: float) -> Iterator[RateTrend]:
    """For each wave that has enough before it."""
    days, is_tested = history.days, history.is_tested
    for count, wave in enumerate(history.waves["wave"], 1):
        if is_tested[count - 1] and (
            found := since_start(history.tally[:count], waves_a_week(days[:count]), alpha)
        ):
            rows = np.column_stack([found.direction, found.p_value, found.change, found.low, found.high])
            for name, (direction, p_value, *change) in zip(history.group.names, rows.tolist(), strict=True):
                trend = _OF_DIRECTION[int(direction)]
                yield RateTrend(
                    history.group.kind, name, history.engine, wave, trend, p_value, Interval(*change)
                )
