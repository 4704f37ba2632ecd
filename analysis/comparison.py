"""One comparison of the user's choosing, with the test and tables of the verdicts."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from ..queries.outcomes import OBSERVED, Outcome
from ..queries.settings.study import Channel, Settings
from . import schemas
from .drift.cells import CellTables, cell_tables
from .drift.contrast import Contrast, smallest_p
from .drift.engines import BASELINE_WAVES, LEAST_COVERAGE, UNSCORED, design_limit
from .inputs import cell_by_cell, texts_at_hand
from .measure.measured import Measure
from .measure.panel import Panel, arranged
from .rows import Interval, table_of
from .stats.arrays import one_thread, seeded
from .stats.discoveries import adjusted_p_values
from .verdict import Verdict
from .visibility.events import EventStep, around_event, credited
from .visibility.rates import RateChange, Tracked, rate_changes


@dataclass(frozen=True)
class Sides:
    """The draws of one row of a comparison, with their texts and their waves' `order` and `date`."""

    name: str
    before: pl.DataFrame
    after: pl.DataFrame
    planned_after: int
    note: str | None = None


@dataclass
class ComparedEngine:
    """A row of a comparison's verdicts. It is filled in as the sides are tested, and then judged."""

    engine: str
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
    largest_effect: float | None = None
    limit: str | None = None  # why its design could not have found a change
    unchecked_facts: tuple[str, ...] = ()
    cells: CellTables | None = None
    rates: tuple[RateChange, ...] = ()
    event: tuple[EventStep, ...] = ()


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
    row, notes, alpha = _described(sides), [sides.note], settings.analysis.alpha
    # The sides may be the same waves of two engines, so the later one is numbered on from the earlier.
    renumbered = pl.col("order").rank("dense").cast(pl.Int32) - 1
    before = sides.before.with_columns(order=renumbered)
    first_late = before["order"].n_unique()
    after = sides.after.with_columns(order=renumbered + first_late)
    draws = pl.concat([before, after])
    if not event and before.height and after.height and set(before["setup"]).isdisjoint(after["setup"]):
        draws = draws.with_columns(setup=pl.lit(None, pl.String))
        notes = [sides.note or "The set-up differs between the two sides, and was compared on purpose."]
    draws = arranged(draws)
    waves = np.unique(draws["order"])
    early, late = waves[waves < first_late].tolist(), waves[waves >= first_late].tolist()
    if not (early and late):
        return _Tested(row)

    panel = Panel(sides.name, draws, settings).filled(draws, cell_by_cell([draws], measure))
    steps: tuple[EventStep, ...] = ()
    if event:
        dates = dict(draws.select("order", "date").unique().rows())
        steps = tuple(around_event(panel, dates, settings.events[event], settings))
        early, late = early[-BASELINE_WAVES:], late[:BASELINE_WAVES]
        row.before = _wave_names(before.filter(pl.col("order").is_in(early)))
        row.after = _wave_names(after.filter(pl.col("order").is_in(late)))
    # Only whole waves, as units, can see past a state that lasts a wave.
    whole_waves = smallest_p(len(early), len(late)) * engines <= alpha
    if whole_waves:
        notes.append("Whole waves were the units, so a change partway through a side is easily missed.")
    elif len(early) + len(late) > 2:
        notes.append("Sittings were the units, so ordinary turnover between waves counts as a difference.")
    rng = seeded(settings.analysis.seed, sides.name)
    contrast = Contrast(panel, early, late, settings, rng, whole_waves=whole_waves)
    row.cells, row.cells_not_compared = int(contrast.cells.sum()), int((~contrast.cells).sum())
    row.note = " ".join(filter(None, notes)) or None
    if not row.cells:
        return _Tested(row, event=steps)

    overall = list(rate_changes(contrast, settings))
    by_topic = [rate for topic in panel.topics() for rate in rate_changes(contrast, settings, topic=topic)]
    row.p_value, row.p_floor, row.channel = contrast.p_value, contrast.p_floor, contrast.leading_channel()
    row.effect = contrast.effects()
    return _Tested(
        row,
        _largest_effect(row, overall),
        UNSCORED if contrast.unscored else design_limit(*contrast.sizes, engines, alpha),
        _unchecked_facts(overall, set(panel.cells["intent_id"]), settings),
        cell_tables(contrast, row.after, draws, texts_at_hand, settings, np.arange(panel.cells.height)),
        (*overall, *by_topic),
        steps,
    )


def _described(sides: Sides) -> ComparedEngine:
    before, after = (
        side.filter(pl.col("outcome").is_in(list(OBSERVED))) for side in (sides.before, sides.after)
    )
    return ComparedEngine(
        engine=sides.name,
        before=_wave_names(sides.before),
        after=_wave_names(sides.after),
        model_before=_listed(before["model"]),
        model_after=_listed(after["model"]),
        browser_before=_listed(before["browser"]),
        browser_after=_listed(after["browser"]),
        answer_rate_before=_answer_rate(before),
        answer_rate_after=_answer_rate(after),
        coverage=after.height / max(sides.planned_after, sides.after.height, 1),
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
    if row.p_value is None or row.p_adjusted is None or effect is None:
        if row.answer_rate_before is None or row.answer_rate_after is None:
            return (
                Verdict.UNDECIDABLE,
                f"it has no answers {'before' if row.answer_rate_before is None else 'after'}",
            )
        return Verdict.UNDECIDABLE, "no question has the same wording and set-up on both sides"
    significant = row.p_adjusted <= alpha
    if significant and effect >= min_effect:
        return Verdict.CHANGED, "the two sides differ beyond noise"
    if tested.limit and not significant:
        return Verdict.UNDECIDABLE, tested.limit
    if row.coverage < LEAST_COVERAGE:
        return Verdict.UNDECIDABLE, f"only {row.coverage:.0%} of the later draws were captured"
    if row.cells < (row.cells_not_compared or 0):
        reason = f"only {row.cells} questions are on both sides, and {row.cells_not_compared} are not"
        return Verdict.UNDECIDABLE, reason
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
