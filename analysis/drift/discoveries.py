"""Which cells, brands or facts changed, with the false discovery rate held."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..measure.panel import pairs_of
from ..stats.arrays import Array, ratio
from ..stats.splits import quadratic
from .contrast import Contrast, centred_in_cells, channel_of, p_values, pooled, scores, u_centred

FALSE_DISCOVERY_RATE = 0.10
_TARGET = 0.075
"""SeqStep+ assumes independent tests. Cells share sittings, which took up this margin in simulation."""


def benjamini_hochberg(p: Array) -> Array:
    order = np.argsort(p)[::-1]
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return adjusted


def adjust(rows: Sequence[dict[str, Any]], prefix: str = "") -> None:
    """Gives each row that has a p-value its adjusted one."""
    tested = [row for row in rows if f"{prefix}p_value" in row]
    adjusted = benjamini_hochberg(np.array([row[f"{prefix}p_value"] for row in tested]))
    for row, p in zip(tested, adjusted.tolist(), strict=True):
        row[f"{prefix}p_adjusted"] = p


@dataclass(frozen=True)
class Calls:
    p_value: Array  # NaN where there were too few draws to test
    verdict: list[str]


def call(p: Array, promise: Array, splits: int) -> Calls:
    """Selective SeqStep+ (Barber and Candès 2015), which finds changes where p cannot be small.

    Tests are taken in the order of their `promise`, which must not depend on the real labels.
    """
    level = max(int(0.025 * splits), 1) / splits
    order = np.argsort(-np.round(promise, 3), kind="stable")
    order = order[~np.isnan(p[order]) & (promise[order] > 0)]
    wins = p[order] <= level + 1e-12
    false_share = ratio((1 + np.cumsum(~wins)) * level, np.cumsum(wins) * (1 - level), np.inf)
    stop = np.flatnonzero(false_share <= _TARGET).max(initial=-1) + 1
    changed = set(order[:stop][wins[:stop]].tolist())
    hopeless = np.isnan(p) | (level > FALSE_DISCOVERY_RATE)
    verdicts = [
        "changed" if i in changed else "undecidable" if hopeless[i] else "no_change_found"
        for i in range(len(p))
    ]
    return Calls(p, verdicts)


def _enough(contrast: Contrast, there: Array) -> Array:
    return np.minimum(there[..., contrast.late].sum(axis=-1), there[..., ~contrast.late].sum(axis=-1)) >= 2


def call_cells(contrast: Contrast) -> tuple[Calls, list[str | None]]:
    """Also gives the channel in which each cell moved most."""
    count = len(contrast.use)
    if contrast.p_floor == 1:
        return Calls(np.full(count, np.nan), ["undecidable"] * count), [None] * count
    views = dict(contrast.likeness)
    for view in contrast.views:
        if view in ("length", "presence") or ":" in view:
            values, there = contrast.features(view)
            centred = centred_in_cells(values, there).astype(np.float32)
            views[view] = centred @ centred.transpose(0, 2, 1) * pairs_of(there), there
    splits = contrast.slot_splits
    total, leads = np.zeros((count, len(splits)), np.float32), np.zeros((count, len(views) + 1))
    for index, (values, there) in enumerate(views.values(), 1):
        centred = u_centred(values, there)
        varied = np.flatnonzero(centred.any(axis=(1, 2)))
        for some in np.array_split(varied, 1 + len(varied) * splits.size // 4_000_000):
            late = there[some].astype(np.float32) @ splits.T
            early = there[some].sum(axis=1, keepdims=True) - late
            # Equal variance under every split, however the missing draws fall.
            statistics = ratio(
                quadratic(splits, centred[some]), np.sqrt(late * (late - 1) * early * (early - 1)), 0
            )
            score = scores(statistics)
            total[some] += score
            leads[some, index] = score[:, 0]
    names = [None, *map(channel_of, views)]
    p = np.where(_enough(contrast, contrast.use), p_values(total), np.nan)
    return call(p, total.max(axis=1), len(splits)), [names[index] for index in leads.argmax(axis=1)]


def call_rates(contrast: Contrast, values: Array, there: Array) -> Calls:
    """`values` is cells x slots x rates; `there` is the same, as rates may cover different cells."""
    count = values.shape[2]
    if contrast.p_floor == 1:
        return Calls(np.full(count, np.nan), ["undecidable"] * count)
    sums = np.hstack([pooled(values[..., [i]] * there[..., [i]], there[..., i]) for i in range(count)])
    splits, draws = contrast.slot_splits, there.sum(axis=0)
    late = splits @ draws
    shift = ratio((splits @ sums) ** 2, late * (draws.sum(axis=0) - late), 0).T
    total = ratio(shift, shift.mean(axis=1, keepdims=True), 0)
    p = np.where(_enough(contrast, draws.T > 0), p_values(total), np.nan)
    # The largest shift that any split gives, against the scatter of single draws within their cells.
    kept = (values * there).astype(np.float64)
    scatter = (kept**2).sum(axis=(0, 1)) - ratio(kept.sum(axis=1) ** 2, there.sum(axis=1), 0).sum(axis=0)
    return call(p, ratio(shift.max(axis=1) * draws.sum(axis=0) ** 2, scatter, 0), len(splits))
