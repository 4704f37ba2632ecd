"""One comparison of the user's choosing, with the test and tables of the verdicts."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ..queries.outcomes import OBSERVED, Outcome
from ..queries.settings.study import Channel, Settings
from . import schemas
from .coverage import Coverage, Shortfall
from .drift.cells import CellTables, cell_tables
from .drift.contrast import Contrast, smallest_p
from .drift.engines import BASELINE_WAVES
from .drift.enough import Lack, lost_selectively, nothing_to_compare, too_few_draws
from .drift.loss import Losses, evened
from .drift.reasons import design_limit
from .inputs import cell_by_cell, texts_at_hand
from .measure.measured import Measure
from .measure.panel import Panel, arranged
from .rows import Interval, rows_of, table_of
from .stats.arrays import one_thread, seeded
from .stats.discoveries import adjusted_p_values
from .verdict import Verdict
from .visibility.events import EventStep, around_event, credited
from .visibility.rates import RateChange, rate_changes
from .visibility.tracked import Tracked


@dataclass(frozen=True)
class Sides:
    """The draws of one row of a comparison, with their texts and their waves' `order` and `date`."""

    engines: tuple[str, str]  # the same, unless two are compared
    before: pl.DataFrame
    after: pl.DataFrame
    coverage: tuple[pl.DataFrame, pl.DataFrame]  # the rows of each side's waves

    @property
    def name(self) -> str:
        return " against ".join(dict.fromkeys(self.engines))


@dataclass
class ComparedEngine:
    """A row of a comparison's verdicts. It is filled in as the sides are tested, and then judged."""

    engine: str
    engine_before: str
    engine_after: str
    before: str  # the names of its waves
    after: str
    model_before: str | None
    model_after: str | None
    browser_before: str | None
    browser_after: str | None
    answer_rate_before: float | None
    answer_rate_after: float | None
    coverage: float
    verdict: Verdict = Verdict.UNDECIDABLE
    reason: str = ""
    note: str | None = None
    cells: int = 0
    cells_not_compared: int | None = None
    channel: str | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    p_floor: float | None = None
    effect: dict[Channel, Interval] = field(default_factory=dict)

    @property
    def is_of_two_engines(self) -> bool:
        return self.engine_before != self.engine_after


@dataclass(frozen=True)
class Comparison:
    verdicts: pl.DataFrame
    cell_verdicts: pl.DataFrame
    cell_shifts: pl.DataFrame
    rates: pl.DataFrame  # brands and facts, overall (no topic) and by topic
    event: pl.DataFrame

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return dict(vars(self))

    @property
    def changed(self) -> bool:
        return Verdict.CHANGED in self.verdicts["verdict"]

    @property
    def decided(self) -> bool:
        return not self.verdicts.is_empty() and Verdict.UNDECIDABLE not in self.verdicts["verdict"]


class _Tested(NamedTuple):
    row: ComparedEngine
    lack: Lack | None = None  # why the sides were not tested, or why the test does not count
    largest_effect: float | None = None
    limit: str | None = None  # why its design could not have found a change
    cells: CellTables | None = None
    rates: tuple[RateChange, ...] = ()
    event: tuple[EventStep, ...] = ()
    unchecked_facts: tuple[str, ...] = ()


class _Arranged(NamedTuple):
    """Both sides as one engine's draws, since they may be the same waves of two engines."""

    draws: pl.DataFrame  # failed ones too; their `order` is numbered on from the earlier side to the later
    early: list[int]
    late: list[int]
    expected: dict[int, int]  # draws, by order
    names: dict[int, str]


@one_thread
def compare(
    pairs: Iterable[Sides],
    engines: int,
    measure: Measure,
    settings: Settings,
    *,
    min_effect: float = 0,
    event: str | None = None,
) -> Comparison:
    alpha = settings.analysis.alpha
    tested = [_tested(sides, engines, measure, settings, event) for sides in pairs]
    for each, adjusted in zip(tested, adjusted_p_values([each.row.p_value for each in tested]), strict=True):
        each.row.p_adjusted = adjusted
        each.row.verdict, each.row.reason = _verdict(each, alpha, min_effect)
    tested = [_without_calls(each) if each.row.verdict is Verdict.UNDECIDABLE else each for each in tested]
    verdicts = table_of((each.row for each in tested), schemas.COMPARED_ENGINES)
    cells = CellTables.joined([each.cells for each in tested if each.cells])
    return Comparison(
        verdicts.with_columns(effect=pl.Series([each.largest_effect for each in tested], dtype=pl.Float64)),
        cells.verdicts,
        cells.shifts,
        table_of((rate for each in tested for rate in each.rates), schemas.COMPARED_RATES).drop_nulls(
            "rate_before"
        ),
        table_of(credited([step for each in tested for step in each.event], alpha), schemas.EVENT),
    )


def _tested(sides: Sides, engines: int, measure: Measure, settings: Settings, event: str | None) -> _Tested:
    row, alpha = _described(sides), settings.analysis.alpha
    all_draws, early, late, expected, names = _arranged(sides)
    for side, waves, coverage in zip(("before", "after"), (early, late), sides.coverage, strict=True):
        if not waves:
            return _Tested(row, _why_no_wave_is_left(side, coverage))
    notes = ["Two engines were compared, on purpose."] if row.is_of_two_engines else []
    if not event and set(sides.before["setup"]).isdisjoint(sides.after["setup"]):
        all_draws = all_draws.with_columns(setup=pl.lit(None, pl.String))
        notes = notes or ["The set-up differs between the two sides, and was compared on purpose."]
    draws = arranged(all_draws)
    panel = Panel(sides.name, draws, settings).filled(draws, cell_by_cell([draws], measure))

    steps: tuple[EventStep, ...] = ()
    if event:
        dates = dict(draws.select("order", "date").unique().rows())
        steps = tuple(around_event(panel, dates, settings.events[event], settings))
        early, late = early[-BASELINE_WAVES:], late[:BASELINE_WAVES]
    row.before, row.after = ("; ".join(names[wave] for wave in side) for side in (early, late))
    # Only whole waves, as units, can see past a state that lasts a wave.
    whole_waves = smallest_p(len(early), len(late)) * engines <= alpha
    if whole_waves:
        notes.append("Whole waves were the units, so a change partway through a side is easily missed.")
    elif len(early) + len(late) > 2:
        notes.append("Sittings were the units, so ordinary turnover between waves counts as a difference.")

    def contrasted(panel: Panel) -> Contrast:
        rng = seeded(settings.analysis.seed, sides.name)
        return Contrast(panel, early, late, settings, rng, whole_waves=whole_waves)

    contrast = contrasted(panel)
    row.cells, row.cells_not_compared = int(contrast.cells.sum()), int((~contrast.cells).sum())
    row.note = " ".join(notes) or None
    if lack := nothing_to_compare(panel, early, late, settings):
        return _Tested(row, lack, event=steps)
    losses = Losses.of(panel, all_draws, expected)
    if (trimmed := evened(panel, early, late, losses)) and contrast.p_value <= alpha:
        even = contrasted(trimmed)
        if even.p_value > alpha:
            contrast, lack = even, lost_selectively(losses, early, late)

    overall = list(rate_changes(contrast, settings))
    by_topic = [rate for topic in panel.topics() for rate in rate_changes(contrast, settings, topic=topic)]
    row.p_value, row.p_floor, row.channel = contrast.p_value, contrast.p_floor, contrast.leading_channel()
    row.effect = contrast.effects()
    return _Tested(
        row,
        lack,
        _largest_effect(row, overall),
        design_limit(*contrast.sizes, engines, alpha),
        cell_tables(contrast, row.after, draws, texts_at_hand, settings, np.arange(panel.cells.height)),
        (*overall, *by_topic),
        steps,
        _unchecked_facts(overall, set(panel.cells["intent_id"]), settings),
    )


def _arranged(sides: Sides) -> _Arranged:
    """Without the waves that have too few draws."""
    parts, orders, expected, names = [], ([], []), {}, {}
    for draws, coverage, own in zip((sides.before, sides.after), sides.coverage, orders, strict=True):
        renumbered = {}
        for wave in rows_of(coverage, Coverage):
            if not too_few_draws(wave):
                order = renumbered[wave.wave] = len(names)
                own.append(order)
                expected[order], names[order] = wave.due, wave.wave
        order_of = pl.col("wave").replace_strict(renumbered, default=None, return_dtype=pl.Int32)
        parts.append(draws.with_columns(order=order_of).drop_nulls("order"))
    return _Arranged(pl.concat(parts), *orders, expected, names)


def _why_no_wave_is_left(side: str, coverage: pl.DataFrame) -> Lack:
    last = rows_of(coverage.tail(1), Coverage)
    if last and (lack := too_few_draws(last[0])):
        return Lack(lack.shortfall, f"in wave {last[0].wave}, {lack.reason}")
    return Lack(Shortfall.TOO_FEW_DRAWS, f"it has no answers {side}")


def _without_calls(tested: _Tested) -> _Tested:
    """What cannot be decided of an engine as a whole is not decided of its cells and rates either."""
    rates = tuple(replace(rate, verdict=Verdict.UNDECIDABLE) for rate in tested.rates)
    if tested.cells is None or tested.unchecked_facts:
        return tested
    return tested._replace(rates=rates, cells=tested.cells.undecided())


def _described(sides: Sides) -> ComparedEngine:
    before, after = (
        side.filter(pl.col("outcome").is_in(list(OBSERVED))) for side in (sides.before, sides.after)
    )
    return ComparedEngine(
        engine=sides.name,
        engine_before=sides.engines[0],
        engine_after=sides.engines[1],
        before=_wave_names(sides.before),
        after=_wave_names(sides.after),
        model_before=_listed(before["model"]),
        model_after=_listed(after["model"]),
        browser_before=_listed(before["browser"]),
        browser_after=_listed(after["browser"]),
        answer_rate_before=_answer_rate(before),
        answer_rate_after=_answer_rate(after),
        coverage=after.height / max(sum(sides.coverage[1]["expected"]), 1),
    )


def _wave_names(draws: pl.DataFrame) -> str:
    return "; ".join(draws.sort("order")["wave"].unique(maintain_order=True))


def _listed(values: pl.Series) -> str | None:
    return "; ".join(values.drop_nulls().unique().sort()) or None


def _answer_rate(observed: pl.DataFrame) -> float | None:
    return observed.select((pl.col("outcome") == Outcome.ANSWERED.value).mean()).item()


def _largest_effect(row: ComparedEngine, rates: list[RateChange]) -> float:
    moved = [abs(rate.change.value) for rate in rates if rate.verdict is Verdict.CHANGED and rate.change]
    presence = abs((row.answer_rate_after or 0) - (row.answer_rate_before or 0))
    return max([presence, *moved, *(effect.value for effect in row.effect.values())])


def _unchecked_facts(rates: list[RateChange], intents: set[str], settings: Settings) -> tuple[str, ...]:
    undecided = [
        rate.name for rate in rates if rate.kind is Tracked.FACT and rate.verdict is Verdict.UNDECIDABLE
    ]
    return tuple(name for name in undecided if intents.intersection(settings.facts[name].intents))


def _verdict(tested: _Tested, alpha: float, min_effect: float) -> tuple[Verdict, str]:
    row, effect = tested.row, tested.largest_effect
    if tested.lack:
        return tested.lack.shortfall.verdict, tested.lack.reason
    assert row.p_value is not None and row.p_adjusted is not None and effect is not None
    significant = row.p_adjusted <= alpha
    if significant and effect >= min_effect:
        return Verdict.CHANGED, "the two sides differ beyond noise"
    if tested.limit and not significant:
        return Verdict.UNDECIDABLE, tested.limit
    if tested.unchecked_facts:
        reason = f"too few comparable answers to check the facts {', '.join(tested.unchecked_facts)}"
        return Verdict.UNDECIDABLE, reason
    if significant:
        return (
            Verdict.BELOW_MINIMUM,
            f"the sides differ, but by {effect:.3f}, under the minimum of {min_effect:g}",
        )
    if row.p_value <= alpha:
        return Verdict.POSSIBLE, "significant alone, but not among all of the engines"
    return Verdict.NO_CHANGE_FOUND, "within its own noise, which is no proof of stability"
