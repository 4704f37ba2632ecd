"""The gate with history, on engines made of real answers: python -m benchmarks.gate [TRIALS]"""

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from driftfloor.analysis.comparison import compare
from driftfloor.analysis.measure.answers import measure
from driftfloor.analysis.schemas import COVERAGE
from driftfloor.analysis.sides import Sides, Waves
from driftfloor.queries.settings.study import Settings

from . import worlds
from .pools import show

ENGINES = {pair.name: pair.world for pair in worlds.PAIRS} | {
    "rinna": worlds.World(worlds.RINNA, worlds.RINNA_LATER, worlds.PLAMO)
}
KINDS = ("words replaced", "reweighting", "steady")
BASELINES = ((2, 1), (6, 1), (6, 6))  # the waves in the file, and the weeks since its newest


def fails(
    world: worlds.World, pinned: int, weeks_later: int, swapped: bool, rng: np.random.Generator
) -> bool:
    weeks = pinned + weeks_later
    world = replace(world, weeks=weeks, change_week=weeks - 1, share_changed=float(swapped))
    draws = worlds.answers(world, "bot", rng).with_columns(
        phrasing_id=pl.lit("1"),
        sitting=pl.col("replicate").cast(pl.String),
        attempt=1,
        citations_unread=False,
        captured_at=pl.col("date").cast(pl.Datetime("us", "UTC")) + pl.duration(hours="replicate"),
        **dict.fromkeys(
            ["setup", "topic", "model", "browser", "battery", "battery_condition"], pl.lit(None, pl.String)
        ),
    )
    counts = dict.fromkeys(["expected", "draws", "observed"], pl.len())
    coverage = draws.group_by("wave", "date").agg(**counts, state=pl.lit("complete")).sort("date")
    waves = Waves(draws, pl.DataFrame(coverage.to_dicts(), COVERAGE))
    *earlier, newest = waves.names[:pinned]
    parts = (waves.only(names) for names in ([newest], waves.names[-1:], earlier, []))
    settings = Settings()
    return compare([Sides(("bot", "bot"), *parts)], 1, partial(measure, settings=settings), settings).changed


def main(trials: int) -> None:
    rng = np.random.default_rng(0)

    def row(kind: str, names: list[str], swapped: bool) -> dict[str, Any]:
        cycle = [
            replace(ENGINES[names[trial % len(names)]], **worlds.UNCHANGED[kind]) for trial in range(trials)
        ]
        return {"engine": kind, "new version": names[0] if swapped else "none"} | {
            f"{pinned} pinned, {later} weeks on": np.mean(
                [fails(each, pinned, later, swapped, rng) for each in cycle]
            )
            for pinned, later in BASELINES
        }

    cases = [(kind, list(ENGINES), False) for kind in KINDS]
    cases += [("reweighting", [name], True) for name in ENGINES]
    show(f"The gate fails ({trials} trials)", (row(*case) for case in cases))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 21)
