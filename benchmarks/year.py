"""A simulated year of weekly waves on eight engines: python -m benchmarks.year [YEARS]"""

import sys

import numpy as np
import polars as pl
from driftfloor.analysis.drift.engines import judge
from driftfloor.analysis.measure.panel import Panel
from driftfloor.queries.settings.study import Settings

from .pools import PLAMO, RINNA, RINNA_LATER, answers, pool, show

WORLDS = (
    "no state",
    "steady turnover",
    "a state that lasts a wave",
    "the same, on or off",
    "a state that carries over",
)
REPLICATES = 5


def engine(source: Panel, world: str, moved: np.ndarray, rng: np.random.Generator, cells: int = 20) -> Panel:
    """Answers come from the pool's wave 0, from 1 under the state, and from 2 in each wave's `moved`."""
    wave = np.repeat(np.arange(len(moved)), REPLICATES)
    size, shape = len(source.slots([0])), (cells, len(wave))
    state, place = np.zeros(len(wave)), rng.integers(size, size=shape)
    if world == "steady turnover":  # a window of eight answers, two of which are replaced each week
        place = (2 * wave + rng.integers(8, size=shape)) % size
    elif world == "a state that lasts a wave":
        state = 0.4 * rng.random(len(moved))[wave]
    elif world == "the same, on or off":
        state = 0.3 * (rng.random(len(moved)) < 0.5)[wave]
    elif world == "a state that carries over":
        state = 0.3 * (np.cumsum(rng.random(len(wave)) < 0.15) % 2)
    origin = np.where(rng.random(shape) < state, 1, np.where(rng.random(shape) < moved[wave], 2, 0))
    return source.resampled(
        rng.permutation(source.cells.height)[:cells], np.arange(cells), origin * size + place, wave
    )


def verdicts(panels: list[Panel]) -> pl.DataFrame:
    for number, panel in enumerate(panels):
        panel.engine = str(number)
    facts = {"state": "complete", "coverage": 1.0, "answer_rate": 1.0, "span_hours": 24.0, "provisional": 0}
    facts |= dict.fromkeys(["expected", "draws", "shortfall", "shortfall_reason"])
    facts |= dict.fromkeys(
        ["date", "planned", "observed", "answered", "citations_unread", "one_sitting", "models"]
    )
    waves = [
        {"order": order, "wave": str(order), "engine": panel.engine, **facts}
        for order in range(panels[0].wave.max() + 1)
        for panel in panels
    ]
    rows = [
        (int(j.verdict.engine), j.order, j.verdict.verdict.value)
        for j in judge(panels, pl.DataFrame(waves), Settings())
    ]
    return pl.DataFrame(rows, ["engine", "order", "verdict"], orient="row")


def year(source: Panel, world: str, rng: np.random.Generator) -> dict[str, list[bool]]:
    """Three engines stay put, two jump wholly and back, two jump in half their answers, and one drifts."""
    weeks, jumps, moved = np.arange(52), {}, [np.zeros(52)] * 3
    for number, share in enumerate((1, 1, 0.5, 0.5), 3):
        jumps[number] = rng.integers(6, 24), rng.integers(28, 50)
        moved.append(share * ((weeks >= jumps[number][0]) & (weeks < jumps[number][1])))
    found = verdicts([engine(source, world, each, rng) for each in [*moved, 0.015 * weeks]])
    result: dict[str, list[bool]] = {
        name: [] for name in ("false changed", "whole jumps", "half jumps", "drift")
    }
    for number, order, verdict in found.filter(pl.col("order") >= 4).rows():
        if order in jumps.get(number, ()):
            result["whole jumps" if number < 5 else "half jumps"].append(verdict == "changed")
        else:
            result["false changed"].append(verdict == "changed")
        if number == 7 and order >= 42:
            result["drift"].append(verdict == "drifting")
    return result


def main(years: int) -> None:
    source = pool(Settings(), *(answers("pfgen_ja", wave, most=60) for wave in (RINNA, PLAMO, RINNA_LATER)))
    rng, rows = np.random.default_rng(4), []
    for world in WORLDS:
        results = [year(source, world, rng) for _ in range(years)]
        rows.append(
            {"world": world}
            | {name: np.concatenate([r[name] for r in results]).mean() for name in results[0]}
        )
    show(f"After wave 4, over {years} years; drift is the share of its last ten waves called drifting", rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
