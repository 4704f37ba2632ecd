"""Student's t, which saves importing SciPy. With x = sqrt(df) tan(a), its density is cos(a) ** (df - 1)."""

from functools import cache

import numpy as np

from .arrays import Array

NORMAL_95 = 1.96
"""The multiplier of a 95% interval when the variance is known."""
_ANGLES = np.linspace(0, np.pi / 2, 4001)
"""So many that p is right to four digits."""


@cache
def _tails(df: float) -> Array:
    heights = np.cos((_ANGLES[1:] + _ANGLES[:-1]) / 2) ** (df - 1)
    return np.append(np.cumsum(heights[::-1])[::-1], 0) / heights.sum()


def two_sided_p(t: Array | float, df: float) -> Array:
    return np.asarray(np.interp(np.arctan(np.abs(t) / np.sqrt(df)), _ANGLES, _tails(df)))


@cache
def _critical_values() -> tuple[Array, Array]:
    dfs = np.geomspace(1, 1000, 80)  # interpolating between these is right to half a percent
    return dfs, np.array([np.sqrt(df) * np.tan(np.interp(-0.05, -_tails(df), _ANGLES)) for df in dfs])


def critical(df: Array | float) -> Array:
    """The multiplier of a 95% interval."""
    return np.asarray(np.interp(df, *_critical_values()))
