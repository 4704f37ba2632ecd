"""The parts of a permutation test by maximum mean discrepancy.

Throughout, `there` says which observations exist, and an absent one has the value 0.
"""

import numpy as np

from .arrays import Array, ratio

FEWEST_TO_CENTRE = 4
"""U-centring fits a mean to each row, which leaves nothing of a matrix of three."""

# What is left of equal values after centring is rounding error, which standardising would turn into a
# signal. Each limit is some way above the error of its own sum.
_ROUNDING_IN_EPSILONS = 100
_ROUNDING_OF_A_MEAN = 1e-6
_ROUNDING_OF_A_SUM = 1e-5  # relative to what was summed
_TIE_RELATIVE, _TIE_ABSOLUTE = 1e-4, 1e-9


def pairs_of(there: Array) -> Array:
    """From (..., n), which of the (..., n, n) pairs of two different observations exist."""
    return there[..., :, None] & there[..., None, :] & ~np.eye(there.shape[-1], dtype=bool)


def u_centred(matrices: Array, there: Array) -> Array:
    """Makes each row of (..., n, n) sum to 0 off the diagonal (Székely and Rizzo 2014).

    The sum within one group is then an unbiased discrepancy between the groups, at any group sizes.
    """
    count = there.sum(axis=-1, keepdims=True)
    row_sums = matrices.sum(axis=-1)
    share_of_total = ratio(row_sums.sum(axis=-1, keepdims=True), 2 * (count - 1), 0)
    means = ratio(row_sums - share_of_total, count - 2, 0).astype(matrices.dtype)
    centred = matrices - means[..., :, None]
    centred -= means[..., None, :]
    largest = np.abs(means).max(axis=-1, initial=0)[..., None, None]
    rounding = _ROUNDING_IN_EPSILONS * np.finfo(matrices.dtype).eps * largest
    return centred * (pairs_of(there & (count >= FEWEST_TO_CENTRE)) & (np.abs(centred) > rounding))


def centred_in_groups(values: Array, there: Array) -> Array:
    """Groups x observations x features, each less its group's mean."""
    sums = values.sum(axis=1, keepdims=True, dtype=np.float64)
    centred = (values - ratio(sums, there.sum(axis=1)[:, None, None], 0)) * there[..., None]
    return np.where(np.abs(centred) > _ROUNDING_OF_A_MEAN, centred, 0)


def pooled_over_groups(values: Array, there: Array) -> Array:
    """Observations x features: the same as `centred_in_groups`, summed over the groups."""
    means = ratio(values.sum(axis=1), there.sum(axis=1, keepdims=True), 0)
    sums = values.sum(axis=0) - there.T @ means
    return np.where(np.abs(sums) > _ROUNDING_OF_A_SUM * np.abs(means).sum(axis=0), sums, 0)


def squared_excess(statistics: Array) -> Array:
    """Along the last axis, which has the splits: standardised, with only the excess counting, and squared."""
    centred = statistics - statistics.mean(axis=-1, keepdims=True)
    return np.maximum(ratio(centred, centred.std(axis=-1, keepdims=True), 0), 0) ** 2


def permutation_p(statistics: Array) -> Array:
    """Along the last axis, the share of splits that reach the first, which is the real one."""
    return np.mean(statistics >= statistics[..., :1] * (1 - _TIE_RELATIVE) - _TIE_ABSOLUTE, axis=-1)
