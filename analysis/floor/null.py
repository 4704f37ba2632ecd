"""The permutation null of the floor method: how many cells would move if waves made no difference."""

import math
from functools import lru_cache

import numpy as np

from ..stats.arrays import TOLERANCE, Array, in_parts, median
from ..stats.splits import all_splits, quadratic, random_splits


def moves(similarity: Array, splits: Array) -> Array:
    """Per split, whether the median across the two groups lies below the median within them.

    The median of all pairs lies between those two, so it is nearly always enough to count the pairs on
    each side of it, which is a matrix product. Only the splits that this leaves open are sorted.
    """
    one, other = np.nonzero(np.tri(len(similarity), k=-1, dtype=bool))
    values = similarity[one, other]
    middle = median(values)
    # 3 x draws x draws: the pairs that have a value, those below the middle, and those not above it.
    kinds = np.stack(
        [similarity == similarity, similarity < middle - TOLERANCE, similarity <= middle + TOLERANCE]
    )
    kinds = (kinds & ~np.eye(len(similarity), dtype=bool)).astype(np.float32)
    across = kinds.sum(axis=2) @ splits.T - quadratic(splits, kinds)
    within = kinds.sum(axis=(1, 2))[:, None] / 2 - across
    sides = [_side(*counts) for counts in (across, within)]
    moved = sides[0] < sides[1]
    unsure = np.flatnonzero(np.isnan(sides[0] + sides[1]))
    for some in in_parts(unsure, len(values)) if len(unsure) else ():
        late = splits[some] > 0
        apart = late[:, one] != late[:, other]
        moved[some] = (
            median(np.where(apart, values, np.nan)) < median(np.where(apart, np.nan, values)) - TOLERANCE
        )
    return moved


def _side(pairs: Array, below: Array, not_above: Array) -> Array:
    """-1, 0 or 1 as a group's median is below, at or above the middle; NaN if it may be either side."""
    low, high = ((rank >= not_above).astype(int) - (rank < below) for rank in ((pairs - 1) // 2, pairs // 2))
    return np.where((low * high < 0) | (pairs == 0), np.nan, np.sign(low + high))


@lru_cache(maxsize=8)
def _sampled(early: int, late: int, count: int, seed: int) -> Array:
    return random_splits(early, late, count, np.random.default_rng(seed))


class Null:
    """Adds up cells, each with its wave labels dealt anew by itself."""

    def __init__(self, permutations: int, seed: int) -> None:
        self.counts = np.zeros(permutations, np.int64)
        self.expected = 0.0  # exact for each cell whose splits can be listed
        self._seed = seed

    def add(self, similarity: Array, early: int, rng: np.random.Generator) -> None:
        size, permutations = len(similarity), len(self.counts)
        if math.comb(size, early) <= permutations:
            moved = moves(similarity, all_splits(early, size - early))
            self.counts += moved[rng.integers(len(moved), size=permutations)]
        else:
            shuffled = rng.permutation(size)  # makes cells that share the sampled splits independent
            splits = _sampled(early, size - early, permutations, self._seed)
            moved = moves(similarity[np.ix_(shuffled, shuffled)], splits)
            self.counts += rng.permutation(moved)
        self.expected += float(moved.mean())
