"""The ways to deal two labels over a set of units."""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np

from .arrays import Array


@lru_cache(maxsize=64)
def all_splits(early: int, late: int) -> Array:
    """One row per split, 1 for late. The first row is the real one: `early` units, then `late`."""
    size = early + late
    splits = np.ones((math.comb(size, early), size), np.float32)
    np.put_along_axis(splits, np.array(list(combinations(range(size), early)), int), 0, axis=1)
    return splits


def random_splits(early: int, late: int, count: int, rng: np.random.Generator) -> Array:
    keys = rng.random((count, early + late))
    return (keys >= np.sort(keys, axis=1)[:, [early]]).astype(np.float32)


def distinct_splits(early: int, late: int) -> int:
    """With equal groups, a split and its mirror image give the same statistic."""
    return math.comb(early + late, early) // (2 if early == late else 1)


def quadratic(splits: Array, matrices: Array) -> Array:
    """Per matrix and split, the sum of the entries whose row and column are both late."""
    across = np.ascontiguousarray(splits.T, matrices.dtype)
    sums = (matrices.reshape(-1, len(across)) @ across).reshape(*matrices.shape[:-1], len(splits))
    return np.einsum("...is,is->...s", sums, across)
