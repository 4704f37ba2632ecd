"""What `plan` forecasts, against what real version changes give: python -m benchmarks.planning [TRIALS]"""

import sys
from collections.abc import Iterator

import numpy as np
import polars as pl
from driftfloor.analysis.drift.monitoring.monitor import Conclusion, Monitor
from driftfloor.analysis.measure.answers import measure
from driftfloor.analysis.measure.panel import Panel, arranged
from driftfloor.analysis.power.designs import Costs, forecast
from driftfloor.analysis.power.pilot import Pilot
from driftfloor.analysis.power.reach import HORIZON, Situation
from driftfloor.analysis.stats.arrays import Array, one_thread
from driftfloor.queries.settings.study import Settings

from .pools import RINNA, RINNA_LATER, answers, pool, show, simulated

SETTINGS, ENGINES, POOL = Settings(), 4, 40
REPLICATES, INTENTS = 5, 20
CASES = [(1, 1 / 3), (4, 1 / 3), (1, 1.0), (4, 1.0)]  # waves held, and the share that changes
REPORTED = [0, 1, 3]  # within one wave, two and four
PAIRS = {
    "Mistral 7B (tuned on)": ("mistral", "v0.1", "v0.2"),
    "llm-jp 13B": ("llm-jp", "instruct2", "instruct3"),
    "rinna": ("pfgen_ja", RINNA, RINNA_LATER),
}


@one_thread
def real_power(source: Panel, held: int, share: float, trials: int) -> Array:
    """The monitor on engines whose every answer is a real one, and none is used twice."""
    rng, found = np.random.default_rng(8), np.zeros((trials, HORIZON), bool)
    wave = np.repeat(np.arange(held + HORIZON), REPLICATES)
    for trial in range(trials):
        cells = rng.permutation(source.cells.height)[:INTENTS]
        is_changed = (wave >= held) & (rng.random((len(cells), len(wave))) < share)
        monitor = Monitor(simulated(source, cells, is_changed.astype(int), wave, rng), SETTINGS)
        for earlier in range(held):
            monitor.add(earlier)
        for later in range(HORIZON):
            if monitor.look(held + later, ENGINES).conclusion is Conclusion.CHANGED:
                found[trial, later:] = True
                break
    return found.mean(axis=0)[REPORTED]


def planned_power(before: pl.DataFrame, after: pl.DataFrame | None, held: int, share: float) -> Array:
    """From as many answers as the study would have."""

    def pilot_of(draws: pl.DataFrame, waves: int) -> pl.DataFrame:
        order = (pl.col("replicate") // REPLICATES).cast(pl.Int32)
        return arranged(draws.with_columns(order=order).filter(order < waves))

    changed = None if after is None else pilot_of(after, 1)
    pilot = Pilot.of(pilot_of(before, held), changed, lambda draws: measure(draws, SETTINGS, None), SETTINGS)
    situation = Situation(SETTINGS, ENGINES, 7, (REPLICATES,) * held)
    designs = forecast([pilot], None, share, situation, Costs(INTENTS, INTENTS, 1)).designs
    own = designs.filter(replicates=REPLICATES, intents=INTENTS)
    return own.select("power", "power_2_waves", "power_4_waves").to_numpy()[0]


def rows(trials: int) -> Iterator[dict[str, object]]:
    for name, (answer_set, *waves) in PAIRS.items():
        before, after = (answers(answer_set, wave, most=POOL) for wave in waves)
        source = pool(SETTINGS, before, after)
        for held, share in CASES:
            powers = {
                "real": real_power(source, held, share, trials),
                "plan": planned_power(before, None, held, share),
                "plan --like": planned_power(before, after, held, share),
            }
            figures = {key: " / ".join(f"{p:.0%}" for p in power) for key, power in powers.items()}
            yield {"pair": name, "waves held": held, "share": f"{share:.0%}", **figures}


if __name__ == "__main__":
    show("The chance of an alert within 1 / 2 / 4 waves", rows(int(sys.argv[1]) if sys.argv[1:] else 100))
