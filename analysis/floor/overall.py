"""The floor method's figures over all cells of one channel, under their keys in summary.json.

The cuts by size of move and by gap are the method's own, and part of those keys.
"""

from itertools import pairwise
from typing import Any, get_args

import numpy as np
import polars as pl

from ...queries.settings.study import Analysis, Channel, TieRule
from ..stats.arrays import TOLERANCE
from ..stats.bootstrap import FEWEST_CLUSTERS, median_interval
from .tables import FloorTables, column


def overall(tables: FloorTables, channel: Channel, settings: Analysis) -> dict[str, Any]:
    named = {"floor": "noise_sim", "across": "across_wave_sim", "delta": "delta", "pairs": "within_pairs"}
    cells = tables.cells.select(
        "intent_id",
        "engine",
        "gap_days",
        thick=pl.min_horizontal("draws_early", "draws_late") >= 2,
        **{short: column(name, channel) for short, name in named.items()},
    ).drop_nulls("delta")
    figures: dict[str, Any] = {"cells_with_floor": cells.height} | _moved(cells)
    del figures["cells"]
    for name in ("floor", "across", "delta"):
        spread = (
            np.percentile(cells[name].to_numpy(), [0, 25, 50, 75, 100]).tolist()
            if cells.height
            else [None] * 5
        )
        figures |= {
            f"{name}_{key}": x for key, x in zip(["min", "q1", "median", "q3", "max"], spread, strict=True)
        }
    figures["delta_ci"], figures["delta_ci_reason"] = _interval(cells, "delta", settings)

    null = tables.nulls[channel]
    hits = int(np.count_nonzero(null.counts >= figures["moved"]))
    figures |= {
        "null_moved_share": null.expected / cells.height if cells.height else None,
        "null_p_value": (1 + hits) / (1 + len(null.counts)) if cells.height else None,
        "null_p_is_lower_bound": hits == 0,
        "null_counts": {str(n): int(times) for n, times in enumerate(np.bincount(null.counts)) if times},
    }

    ranked = cells.sort(pl.col("floor").round(12), maintain_order=True)
    cuts = [round(quarter * cells.height / 4) for quarter in range(5)]
    quarters = [ranked[start:stop] for start, stop in pairwise(cuts)]
    gap, size = pl.col("gap_days"), -cells.filter(pl.col("delta") < 0)["delta"]
    gaps = {
        "up_to_14": gap <= 14,
        "15_to_40": gap.is_between(15, 40),
        "over_40": gap > 40,
        "undated": gap.is_null(),
    }
    return figures | {
        "by_engine": {
            name: _moved(some) for (name,), some in sorted(cells.partition_by("engine", as_dict=True).items())
        },
        "by_floor_height": [
            {"floor_min": some["floor"].min(), "floor_max": some["floor"].max()} | _moved(some)
            for some in quarters
        ],
        "moved_sizes": {
            "up_to_0.01": (size <= 0.01 + TOLERANCE).sum(),
            "up_to_0.02": (size <= 0.02 + TOLERANCE).sum(),
            "median": size.median(),
            "max": size.max(),
        },
        "by_gap_days": {name: _moved(cells.filter(test)) for name, test in gaps.items()},
        "thin_floors": {
            "on_one_pair": (cells["pairs"] == 1).sum(),
            "two_draws_in_both_waves": _moved(cells.filter("thick")),
            "others": _moved(cells.filter(~pl.col("thick"))),
        },
        "gap_test": {rule: _gap_test(tables.gaps[channel], rule, settings) for rule in get_args(TieRule)},
        "gap_tied_cells": int(tables.gaps[channel].get_column("tied", default=pl.Series([0])).sum()),
    }


def _moved(cells: pl.DataFrame) -> dict[str, Any]:
    moved = cells["delta"] < 0
    return {
        "cells": cells.height,
        "moved": moved.sum(),
        "moved_share": moved.mean(),
        "delta_median": cells["delta"].median(),
    }


def _interval(cells: pl.DataFrame, name: str, settings: Analysis) -> tuple[list[float] | None, str | None]:
    interval = None
    if cells.height:
        intents = cells["intent_id"].rank("dense").to_numpy()
        interval = median_interval(cells[name].to_numpy(), intents, settings.resamples, settings.seed)
    return interval, None if interval else f"an interval needs at least {FEWEST_CLUSTERS} intents"


def _gap_test(cells: pl.DataFrame, rule: str, settings: Analysis) -> dict[str, Any]:
    values = cells.get_column(rule, default=pl.Series(dtype=pl.Float64))
    interval, reason = _interval(cells, rule, settings)
    return {
        "cells": len(values),
        "median": values.median(),
        "negative": (values < -TOLERANCE).sum(),
        "positive": (values > TOLERANCE).sum(),
        "ci": interval,
        "ci_reason": reason,
    }
