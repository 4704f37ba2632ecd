"""False alerts a year, and changes found, on simulated engines.

python -m benchmarks.year alerts [STUDY_YEARS [WORLD...]]
python -m benchmarks.year changes [TRIALS [CHANGE...]]

The monitor was tuned on pfgen_ja alone, and none of its models is used here.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from driftfloor.analysis.drift.monitoring.monitor import Conclusion, Look, Monitor
from driftfloor.analysis.measure.answers import measure
from driftfloor.analysis.measure.panel import Panel, arranged
from driftfloor.analysis.stats.arrays import one_thread, seeded
from driftfloor.queries.settings.study import Settings

from .pools import show
from .worlds import CHANGES, PAIRS, UNCHANGED, World, answers

ENGINES = 8
SETTINGS = Settings()


@one_thread
def looks(world: World, rng: np.random.Generator, start: int = 1) -> dict[int, Look]:
    """At each wave of one engine among eight, from `start` on."""
    rows = answers(world, "engine", rng)
    draws = arranged(
        rows.with_columns(
            phrasing_id=pl.lit("1"),
            topic=pl.lit(None, pl.String),
            setup=pl.lit(""),
            sitting=pl.col("replicate").cast(pl.String),
        )
    )
    panel = Panel("engine", draws, SETTINGS).filled(draws, measure(draws, SETTINGS))
    days = dict(rows.group_by("order").agg(pl.min("date").cast(pl.Int32)).sort("order").rows())
    monitor = Monitor(panel, SETTINGS, days)
    for wave in range(start):
        monitor.add(wave)
    return {wave: monitor.look(wave, ENGINES) for wave in range(start, len(days))}


def alerts_in(found: dict[int, Look]) -> list[int]:
    return [wave for wave, look in found.items() if look.conclusion is Conclusion.CHANGED]


def false_alerts(name: str, years: int) -> dict[str, object]:
    """Each pair of models makes up half of the engines."""
    alerts, possible = [], []
    for number in range(years * ENGINES):
        found = looks(replace(PAIRS[number % len(PAIRS)].world, **UNCHANGED[name]), seeded(1, name, number))
        alerts += alerts_in(found)
        possible += [look.conclusion is Conclusion.POSSIBLE for look in found.values()]
    return {
        "world": name,
        "false alerts a year": f"{len(alerts) / years:.2f}",
        "of those, in waves 2 to 5": f"{sum(wave <= 4 for wave in alerts) / years:.2f}",
        "waves called possible": float(np.mean(possible)),
    }


def changes_found(name: str, trials: int) -> Iterator[dict[str, object]]:
    for pair in PAIRS:
        world = replace(pair.world, **CHANGES[name])
        start = world.change_week or 0
        delays, dated, twice = [], [], 0
        for trial in range(trials):
            found = looks(world, seeded(2, name, pair.name, trial), start)
            alerts = alerts_in(found)
            delays.append(alerts[0] - start if alerts else np.inf)
            twice += len(alerts) > 1
            if alerts and (evidence := found[alerts[0]].evidence):
                dated.append(evidence.after[0] == start)
        within = {f"within {waves}": float(np.mean(np.array(delays) < waves)) for waves in (1, 2, 4)}
        rest = {"onset exact": float(np.mean(dated)) if dated else "", "alerted twice": twice}
        yield {"change": name, "models": pair.name} | within | rest


def main(part: str, count: str = "", *names: str) -> None:
    if part == "alerts":
        years = int(count or 15)
        show(
            f"Eight engines, {years} study-years", (false_alerts(name, years) for name in names or UNCHANGED)
        )
    else:
        trials = int(count or 60)
        rows = (row for name in names or CHANGES for row in changes_found(name, trials))
        show(f"Found within so many waves, of {trials} trials", rows)


if __name__ == "__main__":
    main(*sys.argv[1:] or ["alerts"])
