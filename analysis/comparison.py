"""One comparison of the user's choosing, with the test and tables of the verdicts."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ..queries.outcomes import OBSERVED, Outcome
from ..queries.settings.study import Channel, Settings
from . import schemas
from .drift.cells import CellTables, cell_tables
from .drift.contrast import Contrast
from .drift.engines import BASELINE_WAVES
from .drift.enough import Lack, answer_alike, lost_selectively, nothing_to_compare
from .drift.loss import Losses, evened
from .drift.monitoring.size import Unit, size_of
from .drift.pace import History, Pace
from .drift.reasons import design_limit, presence_change
from .inputs import cell_by_cell, texts_at_hand
from .measure.measured import Measure
from .measure.panel import NO_DRAW, Panel, arranged
from .rows import Interval, table_of
from .sides import Renumbered, Sides
from .stats.arrays import one_thread, seeded
from .stats.discoveries import adjusted_p_values
from .verdict import Verdict
from .visibility.events import EventStep, around_event, credited
from .visibility.rates import RateChange, rate_changes
from .visibility.tracked import Tracked

_PACE_NOTES = {
    Pace.UNKNOWN: "There is no history to show the engine's usual pace, so any real difference counts.",
    Pace.STEADY: "The engine's other waves show no turnover, so any real difference counts.",
    Pace.TURNING_OVER: "The engine's other waves show turnover, so only a difference beyond that counts.",
}
_MORE_WAVES = "more waves on a side, such as --after w1..w4"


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
    evidence_p: float | None = None  # allowing for turnover, where the history shows some
    size: Interval | None = None
    size_unit: Unit | None = None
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
    deciding = [each.row.evidence_p or each.row.p_value for each in tested]
    for each, adjusted in zip(tested, adjusted_p_values(deciding), strict=True):
        each.row.p_adjusted = adjusted
        each.row.verdict, each.row.reason = _verdict(each, alpha, min_effect)
    tested = [_in_agreement(each) for each in tested]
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
    waves = Renumbered.of(sides)
    all_draws, _, others, earlier, before, after = waves
    if not before or not after:
        return _Tested(
            row, sides.after.why_none_will_do("after") if before else sides.before.why_none_will_do("before")
        )
    if not event and set(sides.before.draws["setup"]).isdisjoint(sides.after.draws["setup"]):
        all_draws = all_draws.with_columns(setup=pl.lit(None, pl.String))
        row.note = "The set-up differs between the two sides, and was compared on purpose."
    draws = arranged(all_draws)
    panel = Panel(sides.name, draws, settings).filled(draws, cell_by_cell([draws], measure))

    steps: tuple[EventStep, ...] = ()
    if event:
        dates = dict(draws.select("order", "date").unique().rows())
        steps = tuple(around_event(panel, dates, settings.events[event], settings))
        earlier, before, after = before[:-BASELINE_WAVES], before[-BASELINE_WAVES:], after[:BASELINE_WAVES]
    row.before, row.after = waves.names(before), waves.names(after)

    def contrasted(panel: Panel) -> Contrast:
        return Contrast(panel, before, after, settings, seeded(settings.analysis.seed, sides.name))

    contrast = contrasted(panel)
    asked = (panel.version[:, panel.slots(before + after)] != NO_DRAW).any(axis=1)
    row.cells, row.cells_not_compared = int(contrast.cells.sum()), int((asked & ~contrast.cells).sum())
    if lack := nothing_to_compare(panel, before, after, settings):
        return _Tested(row, lack, event=steps)
    losses = Losses.of(panel, all_draws, {order: wave.due for order, wave in enumerate(waves.waves)})
    trimmed = evened(panel, before, after, losses)
    if trimmed and contrast.p_value <= alpha < contrasted(trimmed).p_value:
        contrast, lack = contrasted(trimmed), lost_selectively(losses, before, after)
    row.p_value, row.p_floor, row.channel = contrast.p_value, contrast.p_floor, contrast.leading_channel()
    row.effect = contrast.effects()
    view = contrast.leading_view if contrast.p_value <= alpha else None
    if view and (size := size_of(contrast, view, np.flatnonzero(contrast.cells))):
        row.size, row.size_unit = size

    if row.is_of_two_engines:
        row.note = "Two engines were compared, on purpose."
    else:
        history = History(panel, settings, waves.days, (before, after), earlier=earlier, others=others)
        pace = history.pace()
        row.note = " ".join(filter(None, [row.note, _PACE_NOTES[pace]]))
        if pace is Pace.TURNING_OVER and contrast.p_value <= alpha:
            beyond_turnover = history.beyond_turnover_p(trimmed or panel, alpha / engines)
            row.evidence_p = max(beyond_turnover, contrast.p_value)

    overall = list(rate_changes(contrast, settings))
    by_topic = [rate for topic in panel.topics() for rate in rate_changes(contrast, settings, topic=topic)]
    return _Tested(
        row,
        lack,
        _largest_effect(row, overall),
        design_limit(*contrast.sizes, engines, alpha, more_waves=_MORE_WAVES),
        cell_tables(contrast, row.after, draws, texts_at_hand, settings, np.flatnonzero(asked)),
        tuple(_in_view_of_answers(rate, row) for rate in (*overall, *by_topic)),
        steps,
        _unchecked_facts(overall, set(panel.cells["intent_id"]), settings),
    )


def _in_view_of_answers(rate: RateChange, row: ComparedEngine) -> RateChange:
    if rate.verdict is Verdict.CHANGED or answer_alike(row.answer_rate_before, row.answer_rate_after):
        return rate
    return replace(rate, verdict=Verdict.UNDECIDABLE)


def _in_agreement(tested: _Tested) -> _Tested:
    """No cell or rate is called changed where the whole cannot be decided, or is put down to turnover."""
    verdict = tested.row.verdict
    if (
        verdict not in (Verdict.UNDECIDABLE, Verdict.DRIFTING)
        or tested.cells is None
        or tested.unchecked_facts
    ):
        return tested
    replaced = list(Verdict) if verdict is Verdict.UNDECIDABLE else [Verdict.CHANGED]
    rates = tuple(
        replace(rate, verdict=verdict) if rate.verdict in replaced else rate for rate in tested.rates
    )
    verdicts = tested.cells.verdicts.with_columns(
        pl.col("verdict").replace(dict.fromkeys(replaced, verdict)), channel=pl.lit(None, pl.String)
    )
    return tested._replace(rates=rates, cells=tested.cells._replace(verdicts=verdicts))


def _described(sides: Sides) -> ComparedEngine:
    before, after = (
        side.filter(pl.col("outcome").is_in(list(OBSERVED)))
        for side in (sides.before.draws, sides.after.draws)
    )
    return ComparedEngine(
        engine=sides.name,
        engine_before=sides.engines[0],
        engine_after=sides.engines[1],
        before="; ".join(sides.before.names),
        after="; ".join(sides.after.names),
        model_before=_listed(before["model"]),
        model_after=_listed(after["model"]),
        browser_before=_listed(before["browser"]),
        browser_after=_listed(after["browser"]),
        answer_rate_before=_answer_rate(before),
        answer_rate_after=_answer_rate(after),
        coverage=after.height / max(sum(sides.after.coverage["expected"]), 1),
    )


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


def _how_they_differ(row: ComparedEngine) -> str:
    if row.is_of_two_engines:
        return "the two engines differ beyond noise"
    if row.channel == Channel.PRESENCE and row.size and row.size_unit is Unit.SHARE:
        return presence_change(row.size.value)
    return f"the two sides differ beyond noise{' and turnover' if row.evidence_p else ''}"


def _verdict(tested: _Tested, alpha: float, min_effect: float) -> tuple[Verdict, str]:
    row, effect = tested.row, tested.largest_effect
    if tested.lack:
        return tested.lack.shortfall.verdict, tested.lack.reason
    assert row.p_value is not None and row.p_adjusted is not None and effect is not None
    significant = row.p_adjusted <= alpha
    if significant and effect >= min_effect:
        return Verdict.CHANGED, _how_they_differ(row)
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
    if row.evidence_p is not None and row.evidence_p > alpha:
        return (
            Verdict.DRIFTING,
            "the sides differ, but no more than the engine's ordinary turnover would make them",
        )
    if row.p_value <= alpha:
        return Verdict.POSSIBLE, "significant alone, but not among all of the engines"
    return Verdict.NO_CHANGE_FOUND, "within its own noise, which is no proof of stability"
