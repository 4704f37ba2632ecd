"""95% intervals that allow for both the choice of intents and the state of each sitting.

The variance is that of leaving out one intent, plus that of leaving out one sitting, less the noise of
single draws, which both hold (two-way clustering: Cameron, Gelbach and Miller 2011). A bootstrap of
five sittings would be too narrow, so the multiplier is Student's t with Satterthwaite's degrees of freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .arrays import Array, ratio
from .student import NORMAL_95, critical

_NO_VARIANCE = 1e-15
"""Below this it is rounding error, as when every answer names a brand."""


def summed_by(values: Array, labels: Array, axis: int) -> Array:
    """Sums the entries that share a label. The labels must be sorted."""
    if (labels[1:] == labels[:-1]).any():
        starts = np.flatnonzero(np.diff(labels.astype(np.int64), prepend=-1))
        return np.add.reduceat(values, starts, axis=axis, dtype=np.float64)
    return values.astype(np.float64)


def tabulated(values: Array, intent: Array, sitting: Array) -> Array:
    """Sums (..., cells, slots) into (..., intents, sittings). Both labels must be sorted."""
    return summed_by(summed_by(values, intent, -2), sitting, -1)


@dataclass(frozen=True)
class Estimate:
    """Ratios of sums over (..., intents, sittings), with each entry's influence on them."""

    value: Array  # (...)
    influence: Array  # (..., intents, sittings), as is the weight
    weight: Array

    @classmethod
    def of(cls, top: Array, bottom: Array) -> Self:
        bottom = np.broadcast_to(bottom, top.shape)
        total = bottom.sum(axis=(-2, -1), keepdims=True)
        value = ratio(top.sum(axis=(-2, -1), keepdims=True), total)
        return cls(value[..., 0, 0], ratio(top - value * bottom, total, 0), bottom)

    def interval(self) -> tuple[Array, Array]:
        return combined([self], [1])[1:]

    def share_interval(self) -> tuple[Array, Array]:
        """Wilson's, at the effective sample size, so that 0% and 100% keep a width."""
        variance, multiplier = _spread([self], [1])
        share, size = self.value, self.weight.sum(axis=(-2, -1))
        clusters = np.maximum(*(np.count_nonzero(self.weight.sum(axis=axis), axis=-1) for axis in (-1, -2)))
        effective = np.where(
            variance > _NO_VARIANCE, np.fmin(size, ratio(share * (1 - share), variance)), clusters
        )
        z2 = ratio(np.where(variance > _NO_VARIANCE, multiplier, NORMAL_95) ** 2, effective)
        centre, half = share + z2 / 2, np.sqrt(z2 * share * (1 - share) + z2**2 / 4)
        return np.clip((centre - half) / (1 + z2), 0, share), np.clip((centre + half) / (1 + z2), share, 1)


def combined(
    parts: Sequence[Estimate], weights: Sequence[float], reach: int = 1
) -> tuple[Array, Array, Array]:
    """A weighted sum of estimates from the same intents and different sittings, and its interval.

    `reach` is 2 for a mean over pairs, which a sitting enters through both ends.
    """
    value = np.sum([weight * part.value for part, weight in zip(parts, weights, strict=True)], axis=0)
    variance, multiplier = _spread(parts, weights, reach)
    half = multiplier * np.sqrt(variance)
    return value, value - half, value + half


def _spread(parts: Sequence[Estimate], weights: Sequence[float], reach: int = 1) -> tuple[Array, Array]:
    """The variance of the weighted sum, and the multiplier of its interval."""
    intents = np.count_nonzero(sum(part.weight.sum(axis=-1) for part in parts), axis=-1)
    correction = ratio(intents, intents - 1, 0)
    by_intent = by_sitting = by_draw = sitting_df = 0
    for part, weight in zip(parts, weights, strict=True):
        influence = weight * part.influence
        rows, columns = influence.sum(axis=-1, keepdims=True), influence.sum(axis=-2, keepdims=True)
        sittings = np.count_nonzero(part.weight.sum(axis=-2), axis=-1)
        rest = influence - sum(
            total * ratio(part.weight, part.weight.sum(axis=axis, keepdims=True), 0)
            for total, axis in ((rows, -1), (columns, -2))
        )
        by_intent = by_intent + rows[..., 0]
        by_sitting = by_sitting + ratio(sittings, sittings - 1, 0) * (columns**2).sum(axis=(-2, -1))
        by_draw = by_draw + ratio(sittings, sittings - 1, 0) * correction * (rest**2).sum(axis=(-2, -1))
        sitting_df = sitting_df + np.maximum(sittings - 1, 0)
    by_intent = correction * np.sum(np.square(by_intent), axis=-1)
    variance = np.maximum(by_intent + reach**2 * np.maximum(by_sitting - by_draw, 0), by_sitting)
    df = ratio(
        variance**2, ratio(by_intent**2, intents - 1, 0) + ratio(np.square(by_sitting), sitting_df, 0), 1
    )
    return np.where(intents - 1 + sitting_df > 0, variance, np.nan), critical(df)
