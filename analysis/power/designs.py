"""The table behind `plan`: what each design can decide, and what it costs."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ...queries.settings.study import Settings
from ..drift.contrast import smallest_p
from ..measure.panel import Panel
from .simulation import ENOUGH_POWER, SHARES, power

_TRIALS, _SCAN_TRIALS = 200, 50
"""A power is then right to about three points. The search for the smallest change needs less."""
_REPLICATES, _MOST_REPLICATES = (3, 4, 5, 6, 8), 20  # the study's own number joins these
_SCHEMA = dict.fromkeys(["replicates", "intents", "draws"], pl.Int64) | dict.fromkeys(
    ["hours", "p_floor", "can_decide", "power", "smallest_share"], pl.Float64
)


@dataclass(frozen=True)
class Costs:
    engines: int
    intents: int
    questions: int
    seconds_per_draw: float  # of the slowest engine, since engines run side by side


@dataclass(frozen=True)
class Forecast:
    designs: pl.DataFrame
    change: str | None  # what the power is the power to find
    recommendation: str


def forecast(
    pools: Sequence[Panel], change: str | None, share: float, costs: Costs, settings: Settings, *, twins: bool
) -> Forecast:
    """One engine changes among steady ones, so it must reach alpha divided by their number."""
    level, rows = settings.analysis.alpha / costs.engines, []
    sizes = (
        sorted({max(costs.intents // 2, 1), costs.intents, 2 * costs.intents}) if pools else [costs.intents]
    )
    for replicates in sorted({*_REPLICATES, min(settings.study.replicates, _MOST_REPLICATES)}):
        floor, shares = smallest_p(replicates, replicates), list(SHARES)
        for intents in sizes:
            each = round(replicates * intents * costs.questions / costs.intents)
            row = {"replicates": replicates, "intents": intents, "draws": each * costs.engines}
            row |= {
                "hours": each * costs.seconds_per_draw / 3600,
                "p_floor": floor,
                "can_decide": int(floor <= level),
            }
            rows.append(row | {"power": 0 if pools else None})
            if pools and floor <= level:
                rows[-1]["power"] = power(
                    pools, (replicates, intents, share), level, _TRIALS, settings, twins=twins
                )
                # More intents find at least as much, so the search goes on from where it stopped.
                while (
                    shares
                    and power(
                        pools, (replicates, intents, shares[-1]), level, _SCAN_TRIALS, settings, twins=twins
                    )
                    >= ENOUGH_POWER
                ):
                    shares.pop()
                rows[-1]["smallest_share"] = SHARES[len(shares)] if len(shares) < len(SHARES) else None
    designs = pl.DataFrame(rows, _SCHEMA).with_columns(pl.col("can_decide").cast(pl.Int8))
    return Forecast(designs, change, _recommend(designs, bool(pools), costs))


def _recommend(designs: pl.DataFrame, piloted: bool, costs: Costs) -> str:
    able = designs.filter(pl.col("intents") >= costs.intents, can_decide=1).sort("draws", "replicates")
    if able.is_empty():
        return f"None of these designs can reach alpha among {costs.engines} engines. Split the study."
    if not piloted:
        return (
            f"Use at least {able['replicates'][0]} replicates: fewer cannot call a change between two waves, "
            "however large. Capture or import one wave, and `plan` will add the power."
        )
    enough = able.filter(pl.col("power") >= ENOUGH_POWER)
    row = (enough if enough.height else able.sort("power", descending=True, maintain_order=True)).row(
        0, named=True
    )
    design = (
        "{replicates} replicates of {intents} intents ({draws:,} draws a wave, power {power:.0%})".format(
            **row
        )
    )
    if enough.height:
        return f"Use {design}: the cheapest with {ENOUGH_POWER:.0%} power or more."
    return f"No design here reaches {ENOUGH_POWER:.0%} power. The best is {design}; add intents."
