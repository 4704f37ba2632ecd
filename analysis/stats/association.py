"""How two sets of scores or of categories go together. Each figure is along the last axis."""

from collections.abc import Callable

import numpy as np

from .arrays import TOLERANCE, Array, in_parts, ratio, seeded
from .bootstrap import FEWEST_CLUSTERS
from .student import NORMAL_95

FEWEST_PAIRS = 3
"""Two points always lie on a line."""


def _moments(x: Array, y: Array) -> tuple[Array, Array, Array, Array]:
    """Both variances, the covariance and the gap of the means, over the places where both have a value."""
    there = ~(np.isnan(x) | np.isnan(y))
    count = there.sum(axis=-1)
    count = np.where(count >= FEWEST_PAIRS, count, 0)

    def mean(values: Array) -> Array:
        return ratio(np.where(there, values, 0).sum(axis=-1), count)

    dx, dy = x - mean(x)[..., None], y - mean(y)[..., None]
    of_x, of_y = (np.where(spread < TOLERANCE, 0, spread) for spread in (mean(dx**2), mean(dy**2)))
    return of_x, of_y, mean(dx * dy), mean(x - y)


def pearson(x: Array, y: Array) -> Array:
    of_x, of_y, shared, _ = _moments(x, y)
    return np.clip(ratio(shared, np.sqrt(of_x * of_y)), -1, 1)


def concordance(x: Array, y: Array) -> Array:
    """Lin's (1989): 1 only if the scores are equal, so a shifted level lowers it."""
    of_x, of_y, shared, gap = _moments(x, y)
    return ratio(2 * shared, of_x + of_y + gap**2)


def gain(x: Array, y: Array) -> Array:
    """The least-squares slope of x on y."""
    _, of_y, shared, _ = _moments(x, y)
    return ratio(shared, of_y)


def split_half(x: Array, y: Array) -> Array:
    """The correlation of two halves, stepped up to the whole by Spearman and Brown's formula."""
    r = pearson(x, y)
    return 2 * r / (1 + np.abs(r))  # the textbook's 1 + r would send a negative r below -1


def cohen_kappa(x: Array, y: Array) -> Array:
    """Of categories that are numbered from 0."""
    chance = sum((x == k).mean(axis=-1) * (y == k).mean(axis=-1) for k in range(x.max() + 1))
    return ratio((x == y).mean(axis=-1) - chance, 1 - chance)


def fleiss_kappa(votes: Array) -> Array:
    """`votes` is categories x ... x subjects, and every subject has the same number of raters."""
    raters = votes.sum(axis=0)
    agreeing = ratio((votes * (votes - 1)).sum(axis=0), raters * (raters - 1)).mean(axis=-1)
    chance = ((votes.sum(axis=-1) / raters.sum(axis=-1)) ** 2).sum(axis=0)
    return ratio(agreeing - chance, 1 - chance)


def bootstrapped(
    statistic: Callable[..., Array], arrays: list[Array], resamples: int, seed: int
) -> tuple[float, float, float]:
    """The figure and its 95% percentile interval, from resampling the last axis. NaN if that is too short."""
    value, count = float(statistic(*arrays)), arrays[0].shape[-1]
    if count < FEWEST_CLUSTERS or np.isnan(value):
        return value, np.nan, np.nan
    rng, resampled = seeded(seed), []
    for some in in_parts(np.arange(resamples), arrays[0].size):
        picks = rng.integers(count, size=(len(some), count))
        resampled.append(statistic(*(array[..., picks] for array in arrays)))
    low, high = np.nanpercentile(np.concatenate(resampled), [2.5, 97.5]).tolist()
    if statistic is pearson:  # of six unrelated pairs, the bootstrap alone would link 9%
        fisher_z = np.arctanh(np.clip(value, -1 + TOLERANCE, 1 - TOLERANCE))
        margin = NORMAL_95 / (count - 3) ** 0.5
        low, high = min(low, float(np.tanh(fisher_z - margin))), max(high, float(np.tanh(fisher_z + margin)))
    return value, low, high
