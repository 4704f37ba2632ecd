"""Small numpy helpers that the statistics share."""

import zlib
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Array = NDArray[Any]
P = ParamSpec("P")
R = TypeVar("R")
TOLERANCE = 1e-12
"""Values this close are equal. Absolute, because differences of similarities often sit at zero."""
_NUMBERS_AT_ONCE = 2_000_000
"""Work is cut into arrays of about this size: numpy's overhead is then negligible, and so is the memory."""


def in_parts(indices: Array, numbers_each: int) -> list[Array]:
    """Cuts up indices, each of which makes this many numbers, so that no part takes much memory."""
    return np.array_split(indices, 1 + len(indices) * numbers_each // _NUMBERS_AT_ONCE)


def one_thread(function: Callable[P, R]) -> Callable[P, R]:
    """Our matrices are small: more BLAS threads only spin, and can change the last digits of a sum."""

    @wraps(function)
    def limited(*arguments: P.args, **options: P.kwargs) -> R:
        with threadpool_limits(1, "blas"):
            return function(*arguments, **options)

    return limited


def median(values: Array) -> Array:
    """Along the last axis, without NaN; NaN where nothing is left. Far quicker than np.nanmedian."""
    if values.shape[-1] == 0:
        return np.full(values.shape[:-1], np.nan)
    ordered = np.sort(values, axis=-1)
    count = np.count_nonzero(ordered == ordered, axis=-1, keepdims=True)
    middle = np.take_along_axis(ordered, np.concatenate([(count - 1) // 2, count // 2], axis=-1), axis=-1)
    return (middle[..., 0] + middle[..., 1]) / 2


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Array:
    """top / bottom, and `otherwise` where bottom is not positive."""
    positive = np.greater(bottom, 0)
    if positive.all():
        return np.asarray(np.divide(top, bottom))
    return np.where(positive, np.divide(top, np.where(positive, bottom, 1)), otherwise)


def seeded(seed: int, *names: object) -> np.random.Generator:
    """A generator of its own for each named thing, so that one result never depends on another."""
    return np.random.default_rng([seed, *(zlib.crc32(str(name).encode()) for name in names)])
