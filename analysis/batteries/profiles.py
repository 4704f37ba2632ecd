"""Profiles: how a scale places the personas, in two waves, on two engines or in two replicates."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import polars as pl

from ...queries.settings.batteries import OWN_VOICE
from ..stats.arrays import Array, median, ratio
from ..stats.association import concordance, gain, pearson
from ..verdict import Verdict
from .figures import FEWEST_PERSONAS

MEDIAN = "(median)"
ORDER_KEPT = 0.9
"""A level that shifts into the end of its range bends a profile, which is no new order."""
_KEY = ["battery", "engine", "wave", "comparison", "against", "scale"]
_FIGURES = {"pearson": pearson, "concordance": concordance, "gain": gain}
_PROFILES = dict.fromkeys(_KEY, pl.String) | {"personas": pl.Int64} | dict.fromkeys(_FIGURES, pl.Float64)


def profiles(runs: pl.DataFrame, means: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    """`means` are from `levels.persona_means`, and `tests` are the `order` of `levels.steps`."""
    rows = []
    for key, own in means.group_by(place := ["battery", "engine", "wave", "against"], maintain_order=True):
        scales, (after, before) = _grids(own, "after", "before")
        rows += _compared(
            dict(zip(place, key, strict=True)) | {"comparison": "waves"}, scales, after[0], before[0]
        )
    personas = runs.filter(~pl.col("condition").is_in(OWN_VOICE))
    for (battery, wave), own in personas.group_by("battery", "wave", maintain_order=True):
        rows += [row | {"battery": battery, "wave": wave} for row in _within_wave(own)]
    table = pl.DataFrame(rows, _PROFILES).fill_nan(None).filter(pl.col("personas") >= FEWEST_PERSONAS)
    table = table.join(tests.with_columns(comparison=pl.lit("waves")), _KEY, "left", maintain_order="left")
    kept, changed = pl.col("pearson") >= ORDER_KEPT, pl.col("verdict") == Verdict.CHANGED
    order = pl.when(kept).then(pl.lit("kept")).when(changed & ~kept).then(pl.lit("reordered"))
    order = order.when(changed).then(pl.lit("flat")).otherwise(pl.lit("unclear"))
    return table.with_columns(persona_order=pl.when(pl.col("verdict").is_not_null()).then(order))


def _within_wave(runs: pl.DataFrame) -> Iterator[dict[str, Any]]:
    engines = runs["engine"].unique().sort().to_list()
    scales, (grid,) = _grids(runs, "score", by="engine")
    for (i, engine), (j, other) in combinations(enumerate(engines), 2):
        yield from _compared(
            {"engine": engine, "comparison": "engines", "against": other}, scales, grid[i], grid[j]
        )
    for i, engine in enumerate(engines):
        others = np.delete(grid, i, axis=0)
        panel = ratio(np.nansum(others, axis=0), (others == others).sum(axis=0))
        yield from _compared(
            {"engine": engine, "comparison": "panel", "against": "others"}, scales, grid[i], panel
        )
        own = runs.filter(engine=engine)
        names, (each,) = _grids(own, "score", by="replicate")
        for (k, first), (_, second) in pairwise(enumerate(own["replicate"].unique().sort())):
            place = {"engine": engine, "comparison": "replicates", "against": f"{second} against {first}"}
            yield from _compared(place, names, each[k + 1], each[k])


def _grids(frame: pl.DataFrame, *columns: str, by: str = "engine") -> tuple[list[str], list[Array]]:
    """The sorted scales, and for each column its means as `by` x scales x personas."""
    means = frame.group_by(axes := [by, "scale", "condition"]).agg(pl.mean(*columns))
    index = means.select(pl.col(axes).rank("dense") - 1).to_numpy().T
    grids = [np.full(index.max(axis=1) + 1, np.nan) for _ in columns]
    for grid, column in zip(grids, columns, strict=True):
        grid[tuple(index)] = means[column].to_numpy()
    return means["scale"].unique().sort().to_list(), grids


def _compared(place: dict[str, Any], scales: list[str], x: Array, y: Array) -> list[dict[str, Any]]:
    figures = {name: figure(x, y) for name, figure in _FIGURES.items()}
    columns = {name: np.append(values, median(values)).tolist() for name, values in figures.items()}
    personas = (~np.isnan(x + y)).sum(axis=1).tolist()
    columns |= {"scale": [*scales, MEDIAN], "personas": [*personas, max(personas)]}
    return [place | dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
