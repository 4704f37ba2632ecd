"""A symmetric matrix as one vector: its lower triangle, row by row, with the diagonal."""

from functools import lru_cache

import numpy as np

from .arrays import Array


def entries(size: int) -> int:
    return size * (size + 1) // 2


def place(one: Array, other: Array) -> Array:
    """Where the entries at these rows and columns lie."""
    high, low = np.maximum(one, other, dtype=np.int64), np.minimum(one, other)
    return high * (high + 1) // 2 + low


def square(rows: Array) -> Array:
    """The places that give the whole matrix of these rows."""
    return place(rows[:, None], rows)


@lru_cache(maxsize=8)
def _ends(size: int) -> tuple[Array, Array]:
    """The row and the column of each place."""
    return np.tril_indices(size)


def packed(matrix: Array) -> Array:
    return matrix[np.tri(len(matrix), dtype=bool)]


def diagonal(vector: Array) -> Array:
    size = int((2 * vector.shape[-1]) ** 0.5)
    return vector.take(np.cumsum(np.arange(size) + 1) - 1, axis=-1)


def of_both(values: Array) -> tuple[Array, Array]:
    """Per place, the value of its row and of its column."""
    rows, columns = _ends(values.shape[-1])
    return values.take(rows, axis=-1), values.take(columns, axis=-1)
