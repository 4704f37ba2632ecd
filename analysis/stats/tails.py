"""How unlikely a figure is, where no permutation can say. Each p is an approximation that errs upwards."""

from typing import NamedTuple, Self

import numpy as np

from .arrays import TOLERANCE, Array, ratio
from .student import two_sided_p


def upper_p(t: float, df: float) -> float:
    half = float(two_sided_p(t, round(df))) / 2
    return half if t > 0 else 1 - half


class Yardstick(NamedTuple):
    """How far a vector would lie from zero by chance, from its covariance S and the observed vector v."""

    expected: float  # trace(S), which is the mean of its squared length
    along: float  # v'Sv, which is large if chance often moves it this very way
    across: float  # trace(SS), which is half the variance of its squared length

    @classmethod
    def of(cls, vector: Array, residuals: Array, df: int) -> Self:
        """`residuals` is rows x features, and each row varies as the vector would by chance."""
        products = residuals @ residuals.T / df
        trace = float(np.trace(products))
        # Unbiased for normal rows (Bai and Saranadasa 1996).
        across = df**2 / ((df + 2) * (df - 1)) * (float(np.sum(products**2)) - trace**2 / df)
        return cls(trace, float(np.sum((residuals @ vector) ** 2)) / df, max(across, 0))

    def p_value(self, squared_length: float, df: float) -> float:
        """For one feature this is close to Student's test, and for many to a normal one of the length.

        Dividing by the spread along the observed vector keeps the tail light in between, where one direction
        varies far more than the rest.
        """
        if squared_length < TOLERANCE:
            return 1.0
        return upper_p((squared_length - self.expected) / np.sqrt(self.along + self.across / 2 + 1e-30), df)


def surprise(excess: Array, scale: Array) -> Array:
    """Minus the logarithm of Laplace's upper tail. It is heavier than the normal one, and averages 1."""
    distance = ratio(np.abs(excess), scale, 0)
    return np.where(excess > 0, np.log(2) + distance, -np.log1p(-np.exp(-distance) / 2))


def summed_surprise_p(total: float, count: float, df: float) -> float:
    """Fisher's combination of `count` surprises, by Wilson and Hilferty's cube root.

    Student's t takes the place of the normal distribution, since the scales were estimated.
    """
    variance = 1 / (9 * count)
    return upper_p((np.cbrt(total / count) - 1 + variance) / np.sqrt(variance), df)
