"""How each wave of an engine was captured, against what was to be expected."""

import calendar
import datetime
import statistics
from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from ..queries.draws import CACHED_COPY, PERIODS, WaveState
from ..queries.outcomes import OBSERVED, Outcome
from . import schemas
from .inputs import Inputs
from .verdict import Verdict

_USUAL_WAVES = 3
"""An import has no plan, so it is set against the median of so many. A lasting cut soon becomes usual."""
_SITTINGS_EXPECTED = 3
"""Fewer whole sittings than usual may be a choice, so an import is expected to have only so many."""
_REGULAR_WAVES = 2
"""An engine that was in so many waves in a row is missed in the next. Others may have their own calendar."""


class Shortfall(StrEnum):
    """Why a wave is not tested. drift/enough.py decides it."""

    TOO_FEW_DRAWS = "too_few_draws"
    OTHER_QUESTIONS = "other_questions"
    NOTHING_MEASURED = "nothing_measured"
    SELECTIVE_LOSS = "selective_loss"

    @property
    def verdict(self) -> Verdict:
        """A selective loss is only named after a test that allows for it has found nothing."""
        return Verdict.NO_CHANGE_FOUND if self is Shortfall.SELECTIVE_LOSS else Verdict.UNDECIDABLE


@dataclass(frozen=True)
class Coverage:
    """A row of the table coverage."""

    wave: str
    engine: str
    date: datetime.date | None
    state: WaveState
    provisional: bool
    planned: int
    expected: int
    draws: int
    observed: int
    answered: int
    citations_unread: int
    coverage: float
    answer_rate: float | None
    span_hours: float | None
    one_sitting: bool | None
    models: str | None
    browsers: str | None
    shortfall: Shortfall | None
    shortfall_reason: str | None

    @property
    def due(self) -> int:
        """The draws that should be there by now. What an open wave has yet to ask is no loss."""
        return self.draws if self.state is WaveState.UNFINISHED else self.expected


def coverage_of(inputs: Inputs) -> pl.DataFrame:
    """The table coverage with each wave's `order`, and no shortfall as yet."""
    waves = pl.concat([inputs.waves, _missed_waves(inputs)]).sort("order", "engine")
    waves = waves.join(_counted(inputs.draws), ["wave", "engine"], "left", maintain_order="left")
    waves = waves.with_columns(
        pl.col("draws", "observed", "answered", "citations_unread", "sittings").fill_null(0)
    )
    waves = waves.with_columns(
        planned=pl.max_horizontal("planned", "draws"), provisional=_is_provisional(waves)
    )
    waves = waves.with_columns(expected=_expected(waves)).with_columns(
        coverage=(pl.col("observed") / pl.col("expected")).fill_nan(0),
        answer_rate=(pl.col("answered") / pl.col("observed")).fill_nan(None),
        shortfall=None,
        shortfall_reason=None,
    )
    return waves.select(*schemas.COVERAGE.names(), "order").cast(schemas.COVERAGE)


def with_caches_named(coverage: pl.DataFrame, inputs: Inputs) -> pl.DataFrame:
    """Where a wave falls short since most of it came from a cache, that is the reason to give."""
    copies = inputs.set_aside.filter(excluded=CACHED_COPY).group_by("wave", "engine").len("copies")
    is_cause = (pl.col("copies") > pl.col("draws")) & pl.col("shortfall").is_in(
        [Shortfall.TOO_FEW_DRAWS.value, Shortfall.OTHER_QUESTIONS.value]
    )
    cached = pl.format(
        "{} of its replies are cached copies of earlier ones, which leaves too little", "copies"
    )
    rows = coverage.join(copies, ["wave", "engine"], "left", maintain_order="left")
    return rows.with_columns(
        shortfall_reason=pl.when(is_cause).then(cached).otherwise("shortfall_reason")
    ).drop("copies")


def _counted(draws: pl.DataFrame) -> pl.DataFrame:
    """`one_sitting` is 1 where sittings overlap in time or have no times, so that they may be only one."""
    answered, time = pl.col("outcome") == Outcome.ANSWERED.value, pl.col("captured_at")
    observed = pl.col("outcome").is_in(list(OBSERVED))
    sittings = (
        draws.filter(observed).group_by("wave", "engine", "sitting").agg(start=time.min(), end=time.max())
    )
    apart = (pl.len() > 1) & (pl.col("start") > pl.col("end").shift()).slice(1).fill_null(False).all()
    single = sittings.sort("start", "end").group_by("wave", "engine").agg(one_sitting=~apart)
    counts = draws.group_by("wave", "engine").agg(
        draws=pl.len(),
        sittings=pl.n_unique("sitting"),
        observed=observed.sum(),
        answered=answered.sum(),
        citations_unread=(answered & pl.col("citations_unread")).sum(),
        first_day=time.min().dt.date(),
        last_day=time.max().dt.date(),
        span_hours=(time.max() - time.min()).dt.total_seconds() / 3600,
        models=_listed("model", observed),
        browsers=_listed("browser", observed),
    )
    return counts.join(single, ["wave", "engine"], "left")


def _listed(column: str, where: pl.Expr) -> pl.Expr:
    return pl.col(column).filter(where).drop_nulls().unique().sort().str.join("; ").replace("", None)


def _missed_waves(inputs: Inputs) -> pl.DataFrame:
    """A row for each engine that an imported wave lacks, though the waves before had it beside the others.

    The engine is missed once. If it stays away, it was dropped.
    """
    waves = inputs.waves.group_by("wave", "order", "date", maintain_order=True).agg("engine", "state").rows()
    answering = inputs.draws.filter(pl.col("outcome").is_in(list(OBSERVED))).select("wave", "engine").unique()
    was_answering = set(answering.rows())
    set_aside = set(inputs.set_aside.select("wave", "engine").unique().rows())
    missed = []
    for number, (wave, order, date, engines, states) in enumerate(waves):
        earlier = waves[max(number - _REGULAR_WAVES, 0) : number]
        if not earlier or set(states) != {WaveState.IMPORTED} or set(engines).isdisjoint(earlier[-1][3]):
            continue
        for engine in set(earlier[-1][3]) - set(engines):
            if (wave, engine) not in set_aside and all(
                (each[0], engine) in was_answering for each in earlier
            ):
                missed.append(
                    {"wave": wave, "engine": engine, "order": order, "date": date, "state": states[0]}
                )
    return pl.DataFrame(missed, inputs.waves.schema)


def _expected(waves: pl.DataFrame) -> pl.Series:
    """A captured wave's plan, or what an imported one usually lists for its number of sittings."""
    earlier = defaultdict[str, list[tuple[int, int]]](list)
    expected = []
    columns = "engine", "state", "provisional", "planned", "draws", "sittings"
    for engine, state, provisional, planned, draws, sittings in waves.select(columns).rows():
        wanted, recent = planned, earlier[engine][-_USUAL_WAVES:]
        if state == WaveState.IMPORTED and recent:
            usual_draws, usual_sittings = (statistics.median_high(each) for each in zip(*recent, strict=True))
            sittings_due = max(sittings, 1 if provisional else _SITTINGS_EXPECTED)
            wanted = round(usual_draws * min(sittings_due / usual_sittings, 1))
            if 2 * draws < wanted and not provisional:  # so no choice was made
                wanted = usual_draws
        expected.append(max(wanted, planned))
        if draws:
            earlier[engine].append((draws, sittings))
    return pl.Series(expected, dtype=pl.Int64)


def _is_provisional(waves: pl.DataFrame) -> pl.Series:
    """An open wave is, and so is a last week or month whose usual days have not all been imported."""
    flags, last_order = [], waves["order"].max()
    for engine, wave, order, state in waves.select("engine", "wave", "order", "state").rows():
        is_last_import = order == last_order and state == WaveState.IMPORTED
        flags.append(state == WaveState.UNFINISHED or (is_last_import and _awaits_days(waves, engine, wave)))
    return pl.Series(flags, dtype=pl.Boolean)


def _awaits_days(waves: pl.DataFrame, engine: str, wave: str) -> bool:
    """By the answers' dates and never by the clock, so that a result can be worked out again."""
    spans = (
        waves.filter(engine=engine)
        .select("wave", "first_day", "last_day")
        .drop_nulls()
        .rows()[-_USUAL_WAVES - 1 :]
    )
    if len(spans) < 2 or spans[-1][0] != wave or all(first == last for _, first, last in spans):
        return False
    *earlier, latest = (last for _, _, last in spans)
    if wave == latest.strftime(PERIODS["week"]):
        return latest.weekday() < max(day.weekday() for day in earlier)
    if wave == latest.strftime(PERIODS["month"]):
        days_in_month = calendar.monthrange(latest.year, latest.month)[1]
        return latest.day < min(max(day.day for day in earlier), days_in_month)
    return False
