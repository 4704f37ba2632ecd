"""The table behind `plan`: what each design can find, how soon, and what it costs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from .. import schemas
from ..rows import table_of
from .curve import Candidate, PowerCurve
from .pilot import Pilot
from .reach import HORIZON, MOST_REPLICATES, Situation

ENOUGH_POWER = 0.8
"""The usual convention."""
SHARES = (0.1, 0.2, 1 / 3, 0.5, 0.75, 1.0)
"""Among which the smallest change that a design finds is sought."""
_REPLICATES = (2, 3, 4, 5, 6, 8)  # the study's own number joins these


@dataclass(frozen=True)
class Costs:
    intents: int
    questions: int
    seconds_per_draw: float  # of the slowest engine, since engines run side by side
    dollars_per_question: float | None = None  # for one draw of it on each engine whose price is known


@dataclass(frozen=True)
class PlannedDesign:
    """A row of a forecast. The powers are None without pilot answers."""

    replicates: int
    intents: int
    draws: int
    hours: float
    dollars: float | None
    p_floor: float
    can_decide: bool
    waves_to_decide: int | None
    power: float | None
    power_2_waves: float | None
    power_4_waves: float | None
    smallest_share: float | None


@dataclass(frozen=True)
class Forecast:
    designs: pl.DataFrame
    change: str | None  # what the power is the power to find
    recommendation: str
    false_alerts_per_year: float
    waves_held: int
    fewest_replicates: int | None  # that will do for the study's own intents
    own_design: str  # what the study can expect as it is set up


def forecast(
    pilots: Sequence[Pilot], change: str | None, share: float, situation: Situation, costs: Costs
) -> Forecast:
    """For a change of one engine that comes with the next wave, while the others stay as they are."""
    replicates = sorted({*_REPLICATES, min(situation.settings.study.replicates, MOST_REPLICATES)})
    sizes = (
        sorted({max(costs.intents // 2, 1), costs.intents, 2 * costs.intents}) if pilots else [costs.intents]
    )
    designs = [Candidate(count, intents, share) for count in replicates for intents in sizes]
    # The study's own size is the one that people act on, so it gets more of the trials, at other shares too.
    own_size = [Candidate(count, costs.intents, each) for count in replicates for each in (share, 0.5, 1.0)]
    curve = PowerCurve.fitted(pilots, situation, [*designs, *own_size]) if pilots else None
    rows = [_planned(design, situation, costs, curve) for design in designs]
    own = _planned(
        Candidate(situation.settings.study.replicates, costs.intents, share), situation, costs, curve
    )
    fewest = _fewest([row for row in rows if row.intents == costs.intents])
    recommendation = _recommendation(rows, fewest, costs)
    wholly = (_planned(Candidate(count, costs.intents, 1.0), situation, costs, curve) for count in replicates)
    if curve and not fewest and (for_whole := _fewest(wholly)):
        recommendation += (
            f" For the same change in all answers, {for_whole.replicates} replicates of today's intents will "
            f"do: {_outlook(for_whole)}."
        )
    return Forecast(
        table_of(rows, schemas.DESIGNS),
        change,
        recommendation,
        situation.settings.analysis.false_alerts_per_year,
        len(situation.held),
        fewest.replicates if fewest else None,
        _own_design(own, situation),
    )


def _planned(
    design: Candidate, situation: Situation, costs: Costs, curve: PowerCurve | None
) -> PlannedDesign:
    first_look = situation.looks(design.replicates)[0]
    each_engine = round(design.replicates * design.intents * costs.questions / costs.intents)
    power = curve.power(design) if curve else [None] * HORIZON
    found = [
        share for share in SHARES if curve and curve.power(design._replace(share=share))[0] >= ENOUGH_POWER
    ]
    return PlannedDesign(
        replicates=design.replicates,
        intents=design.intents,
        draws=each_engine * situation.engines,
        hours=each_engine * costs.seconds_per_draw / 3600,
        dollars=None if costs.dollars_per_question is None else each_engine * costs.dollars_per_question,
        p_floor=first_look.p_floor,
        can_decide=first_look.can_alert,
        waves_to_decide=situation.waves_to_alert(design.replicates),
        power=power[0],
        power_2_waves=power[1],
        power_4_waves=power[3],
        smallest_share=min(found, default=None),
    )


def _fewest(rows: Iterable[PlannedDesign]) -> PlannedDesign | None:
    """The first that finds the change within four waves or, with no pilot, can alert at once."""
    for row in rows:
        if row.can_decide if row.power_4_waves is None else row.power_4_waves >= ENOUGH_POWER:
            return row
    return None


def _recommendation(rows: list[PlannedDesign], fewest: PlannedDesign | None, costs: Costs) -> str:
    if rows[0].power is None:
        if fewest is None:
            return "None of these designs can alert in the wave of a change. Split the study's engines."
        return (
            f"Use at least {fewest.replicates} replicates for an alert in the very wave of a change; "
            "fewer take longer. Capture or import one wave, and `plan` will add the chance of finding a "
            "subtle change."
        )
    if fewest:
        return f"The fewest replicates that will do are {fewest.replicates}: {_outlook(fewest)}."
    larger = sorted((row for row in rows if row.intents >= costs.intents), key=lambda row: row.draws)
    if enough := _fewest(larger):
        return f"Add intents. {enough.replicates} replicates of {enough.intents} will do: {_outlook(enough)}."
    best = max(larger, key=lambda row: row.power_4_waves or 0)
    return (
        f"No design here finds this change {ENOUGH_POWER:.0%} of the time within four waves. The best is "
        f"{best.replicates} replicates of {best.intents} intents: {_outlook(best)}."
    )


def _own_design(own: PlannedDesign, situation: Situation) -> str:
    if own.power is not None:
        return f"This study has {own.replicates} replicates: {_outlook(own)}."
    return f"In this study, {situation.delay() or 'a plain change can raise an alert in its very wave'}."


def _outlook(row: PlannedDesign) -> str:
    return (
        f"{row.draws:,} draws a wave, and an alert {row.power:.0%} of the time in the first wave, "
        f"{row.power_2_waves:.0%} within two and {row.power_4_waves:.0%} within four"
    )
