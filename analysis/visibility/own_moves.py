"""The findings about an own brand: when its rate really moved, by how much, and in which questions."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...queries.settings.study import Settings
from ..drift.monitoring.budget import engines_sharing, level_of_look
from ..drift.monitoring.periods import WEEK
from ..rows import Interval
from ..stats.arrays import Array
from ..stats.rates.moves import MoveKind, watch
from .history import RateHistory


@dataclass(frozen=True)
class BrandMove:
    """A row of the table brand_moves."""

    brand: str
    engine: str
    wave: str  # in which it was found
    date: datetime.date | None
    kind: MoveKind
    alert: bool
    provisional: bool
    began_wave: str
    began_date: datetime.date | None
    first_wave_before: str
    first_wave_after: str
    answers_before: int
    answers_after: int
    rate_before: float
    rate_after: float
    change: Interval
    p_value: float


@dataclass(frozen=True)
class MovedQuestion:
    """A row of the table brand_move_questions."""

    brand: str
    engine: str
    wave: str
    date: datetime.date | None
    intent_id: str
    phrasing_id: str
    question: str
    mentions_before: int
    answers_before: int
    mentions_after: int
    answers_after: int


def own_moves(
    history: RateHistory, draws: pl.DataFrame, coverage: pl.DataFrame, settings: Settings
) -> Iterator[tuple[BrandMove, list[MovedQuestion]]]:
    """`draws` are the engine's, as `arranged` gives them. `coverage` is that of all engines."""
    waves, dates, is_provisional = (history.waves[name].to_list() for name in ("wave", "date", "provisional"))
    for move in watch(history.tally, history.days, _levels(history, coverage, settings)):
        place = history.group.names[0], history.engine, waves[move.found], dates[move.found]
        change, provisional = move.change, bool(is_provisional[move.found])
        row = BrandMove(
            *place,
            kind=move.kind,
            alert=move.kind is MoveKind.NEW and not provisional,
            provisional=provisional,
            began_wave=waves[move.began],
            began_date=dates[move.began],
            first_wave_before=waves[move.start],
            first_wave_after=waves[move.split],
            answers_before=change.answers_before,
            answers_after=change.answers_after,
            rate_before=float(change.before[0]),
            rate_after=float(change.after[0]),
            change=Interval(float(change.value[0]), float(change.low[0]), float(change.high[0])),
            p_value=float(change.p_value[0]),
        )
        questions = []
        for question in move.questions:
            cell, slot = history.first_draws[question].tolist()
            intent, phrasing, text = (
                draws.filter(cell=cell, slot=slot).select("intent_id", "phrasing_id", "question").row(0)
            )
            mentions = move.sides.hits[question, :, 0].astype(int).tolist()
            answers = move.sides.answers[question].astype(int).tolist()
            counts = mentions[0], answers[0], mentions[1], answers[1]
            questions.append(MovedQuestion(*place, intent, phrasing, text, *counts))
        yield row, questions


def _levels(history: RateHistory, coverage: pl.DataFrame, settings: Settings) -> Array:
    """Per point, its share of the budget that the own brands have together, or 0 if it is not tested."""
    gaps = history.waves["date"].diff().dt.total_days().fill_null(WEEK).to_list()
    levels = np.zeros(len(gaps))
    for point, order in enumerate(history.waves["order"][1:], 1):
        sharing = engines_sharing(coverage, order) * len(settings.own_brands)
        levels[point] = level_of_look(settings, sharing, gaps[1 : point + 1])
    return levels * history.is_tested
