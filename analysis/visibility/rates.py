"""Whether the rates of brands and facts differ between the two sides of a contrast."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from ...queries.settings.study import Settings
from ..drift.contrast import Contrast
from ..drift.discoveries import call_rates
from ..measure.panel import Panel
from ..stats.arrays import Array
from ..stats.intervals import Estimate, combined


def with_ends(*names: str) -> dict[str, Any]:
    return {name + end: pl.Float64 for name in names for end in ("", "_low", "_high")}


CHANGE = {"verdict": pl.String, "p_value": pl.Float64, "rate_before": pl.Float64, "rate_after": pl.Float64}
CHANGE |= with_ends("change")


def tracked(
    panel: Panel, kind: str, slots: Array, use: Array | bool, settings: Settings
) -> tuple[Array, Array]:
    """Cells x slots x brands (or facts): 1 where an answer has it, and which answers count."""
    if kind == "brand":
        values, there = panel.features("mentions", slots, use & ~panel.branded[:, slots])
        return values, np.broadcast_to(there[..., None], values.shape)
    values, there = zip(*(panel.features(f"fact:{name}", slots, use) for name in settings.facts), strict=True)
    return np.concatenate(values, axis=2), np.stack(there, axis=2)


def before_and_after(contrast: Contrast, values: Array, there: Array) -> list[Estimate]:
    """The means of cells x slots x figures on each side of a contrast."""
    sides = ~contrast.late, contrast.late
    counts = [there[:, side].sum(axis=1, keepdims=True) for side in sides]
    parts = []
    for side, count in zip(sides, counts, strict=True):
        # Cells count the same on both sides, or draws lost in some of them would pass for a change.
        weights = there[:, side] * (counts[0] * counts[1] > 0) / np.maximum(count, 1)
        top, bottom = np.moveaxis(values[:, side] * weights, 2, 0), np.moveaxis(weights, 2, 0)
        parts.append(contrast.estimate(top, bottom, side))
    return parts


def rate_changes(
    contrast: Contrast, settings: Settings, cells: Array | None = None
) -> Iterator[dict[str, Any]]:
    """Each brand's and fact's rate before and after, on the cells that both sides have, with its verdict."""
    use = contrast.use if cells is None else contrast.use & cells[:, None]
    for kind, names in (("brand", settings.brands), ("fact", settings.facts)):
        if not names or not contrast.cells.any():
            continue
        values, there = tracked(contrast.panel, kind, contrast.slots, use, settings)
        parts = before_and_after(contrast, values, there)
        change, low, high = combined(parts, [-1, 1])
        calls = call_rates(contrast, values, there)
        columns = {"verdict": calls.verdict, "p_value": calls.p_value}
        columns |= {"rate_before": parts[0].value, "rate_after": parts[1].value}
        columns |= {"change": change, "change_low": np.maximum(low, -1), "change_high": np.minimum(high, 1)}
        for name, *row in zip(names, *(np.asarray(x).tolist() for x in columns.values()), strict=True):
            yield {"kind": kind, "name": name} | {
                key: x if x == x else None for key, x in zip(columns, row, strict=True)
            }
