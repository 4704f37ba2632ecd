"""An engine's scale scores in one wave against the wave before: did their level move, or their order?"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ...queries.outcomes import Outcome
from ...queries.settings.batteries import OWN_VOICE
from ...queries.settings.study import Settings
from ..drift.calls import Calls, call_rates
from ..drift.contrast import Contrast
from ..measure import views
from ..measure.measured import Measured
from ..measure.panel import Panel, arranged
from ..stats.arrays import Array, ratio, seeded
from ..stats.discrepancy import centred_in_groups, pairs_of, permutation_p, squared_excess, u_centred
from ..stats.intervals import Estimate, combined
from ..stats.splits import quadratic
from .figures import FEWEST_PERSONAS

_SCORE = views.View("score", views.Form.FEATURES)
LEVEL = ["battery", "scale", "group"]
_PLACE = dict.fromkeys(["engine", "wave", "against", "battery", "scale"], pl.String)
_VERDICT = {"verdict": pl.String, "p_value": pl.Float64}
_SCHEMAS = {
    "level": _PLACE
    | {"group": pl.String}
    | _VERDICT
    | dict.fromkeys(["change", "change_low", "change_high"], pl.Float64),
    "order": _PLACE | _VERDICT,
}


def condition_group() -> pl.Expr:
    own = pl.col("condition").is_in(OWN_VOICE)
    return pl.when(own).then("condition").otherwise(pl.lit("personas")).alias("group")


def steps(runs: pl.DataFrame, settings: Settings) -> dict[str, pl.DataFrame]:
    """Verdicts on each `level`, and on each `order` of the personas."""
    rows: dict[str, list[dict[str, Any]]] = {kind: [] for kind in _SCHEMAS}
    for (engine,), own in runs.group_by("engine", maintain_order=True):
        waves = own.select("order", "wave").unique().sort("order").rows()
        if len(waves) == 1:  # such as a sample of people, whose thousands of replicates no panel could hold
            continue
        panel, cells = _panel(engine, own, settings)
        for (early, against), (late, wave) in pairwise(waves):
            contrast = Contrast(
                panel, [early], [late], settings, seeded(settings.analysis.seed, engine, wave)
            )
            for kind, row in _step(contrast, cells) if contrast.cells.any() else ():
                rows[kind].append(row | {"engine": engine, "wave": wave, "against": against})
    return {kind: pl.DataFrame(rows[kind], schema).fill_nan(None) for kind, schema in _SCHEMAS.items()}


def persona_means(runs: pl.DataFrame) -> pl.DataFrame:
    """Each persona's mean in the wave `before` and `after`, over the wordings that both asked alike."""
    waves = runs.select("engine", "order", "wave").unique().sort("engine", "order")
    waves = waves.select("engine", "wave", against=pl.col("wave").shift().over("engine"))
    asked = ["battery", "engine", "scale", "condition", "wording", "version"]
    personas = runs.filter(~pl.col("condition").is_in(OWN_VOICE))
    means = personas.group_by(*asked, "wave", maintain_order=True).agg(after=pl.mean("score"))
    return (
        means.join(waves, ["engine", "wave"], maintain_order="left")
        .join(
            means.rename({"wave": "against", "after": "before"}), [*asked, "against"], maintain_order="left"
        )
        .group_by(*_PLACE, "condition", maintain_order=True)
        .agg(pl.mean("before", "after"))
    )


def _panel(engine: str, runs: pl.DataFrame, settings: Settings) -> tuple[Panel, pl.DataFrame]:
    """A run is laid out like a draw, with its condition as the intent, so that the one test applies."""
    draws = arranged(
        runs.with_columns(
            condition_group(),
            intent_id="condition",
            phrasing_id=pl.struct("battery", "scale", "wording").rank("dense"),
            question=pl.lit(""),
            topic=pl.lit(None, pl.String),
            setup="version",
            outcome=pl.lit(Outcome.ANSWERED.value),
        )
    )
    values = np.split(draws["score"].to_numpy()[:, None], np.flatnonzero(np.diff(draws["cell"])) + 1)
    measured = (Measured({}, {}, {_SCORE: own}) for own in values)
    panel = Panel(engine, draws, settings).filled(draws, measured)
    return panel, draws.unique("cell").sort("cell").select("cell", "condition", *LEVEL)


def _step(contrast: Contrast, cells: pl.DataFrame) -> Iterator[tuple[str, dict[str, Any]]]:
    values, there = contrast.features(_SCORE)
    levels = cells.filter(contrast.cells).group_by(LEVEL, maintain_order=True).agg("cell").to_dicts()
    member = np.stack([np.isin(cells["cell"], level["cell"]) for level in levels], axis=-1)
    counted = there[..., None] & member[:, None]
    calls = call_rates(contrast, values * counted, counted)
    change, low, high = combined(_before_and_after(contrast, values * counted, counted), [-1, 1])
    for i, level in enumerate(levels):
        figures = {"change": change[i], "change_low": low[i], "change_high": high[i]}
        yield "level", level | figures | {"verdict": calls.verdict[i].value, "p_value": calls.p_value[i]}

    values = values[..., 0].astype(np.float64)
    scales = [level for level in levels if level["group"] == "personas"]
    if scales:
        totals = np.array([_reordering(contrast, values[x["cell"]], there[x["cell"]]) for x in scales])
        p = np.where((contrast.p_floor < 1) & np.isfinite(totals[:, 0]), permutation_p(totals), np.nan)
        calls = Calls.of(p, np.nan_to_num(totals).max(axis=1), len(contrast.splits))
        for i, scale in enumerate(scales):
            yield "order", scale | {"verdict": calls.verdict[i].value, "p_value": p[i]}


def _reordering(contrast: Contrast, values: Array, there: Array) -> Array:
    """Per split, how far the personas' places differ. Each sitting is standardised first, which takes out
    a shift or a stretch that all personas share.
    """
    there = there & (there.sum(axis=0) >= FEWEST_PERSONAS)
    if not (there[:, contrast.late].any() and there[:, ~contrast.late].any()):
        return np.full(len(contrast.splits), np.nan)
    places = centred_in_groups(values.T[..., None], there.T)[..., 0].T
    places = ratio(places, np.sqrt(ratio((places**2).sum(axis=0), there.sum(axis=0), 0)), 0)
    centred = centred_in_groups(places[..., None], there)
    matrix = u_centred(centred @ centred.transpose(0, 2, 1) * pairs_of(there), there).sum(axis=0)
    return squared_excess(quadratic(contrast.slot_splits, matrix))


def _before_and_after(contrast: Contrast, values: Array, there: Array) -> list[Estimate]:
    """The means of cells x slots x figures on each side of a contrast."""
    sides = ~contrast.late, contrast.late
    counts = [there[:, side].sum(axis=1, keepdims=True) for side in sides]
    on_both_sides = counts[0] * counts[1] > 0
    estimates = []
    for side, count in zip(sides, counts, strict=True):
        # Cells count the same on both sides, or draws lost in some of them would pass for a change.
        weights = there[:, side] * on_both_sides / np.maximum(count, 1)
        top, bottom = np.moveaxis(values[:, side] * weights, 2, 0), np.moveaxis(weights, 2, 0)
        estimates.append(contrast.estimate(top, bottom, side))
    return estimates
