"""Which of many tests to believe, with the false discovery rate held."""

from collections.abc import Sequence

import numpy as np

from .arrays import TOLERANCE, Array, ratio

FALSE_DISCOVERY_RATE = 0.10
_TARGET_RATE = 0.075
"""SeqStep+ assumes independent tests. Cells share sittings, which took up this margin in simulation."""
_WINNING_P = 0.025
"""A test wins at this p, or at the least that its splits allow. A lone win can then follow one loss."""
_PROMISE_DIGITS = 3
"""Promises that differ by rounding alone keep the order of their tests, on every machine."""


def benjamini_hochberg(p: Array) -> Array:
    order = np.argsort(p)[::-1]
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return adjusted


def adjusted_p_values(p_values: Sequence[float | None]) -> list[float | None]:
    """Benjamini and Hochberg's, among the tests that were made. None stands for one that was not."""
    adjusted = iter(benjamini_hochberg(np.array([p for p in p_values if p is not None])).tolist())
    return [None if p is None else next(adjusted) for p in p_values]


def winning_p(splits: int) -> float:
    return max(int(_WINNING_P * splits), 1) / splits


def seqstep(p: Array, promise: Array, splits: int) -> Array:
    """Which tests are discoveries, by Selective SeqStep+ (Barber and Candès 2015).

    It works where p cannot be small, as with few splits. Tests are taken in the order of their `promise`,
    which must not depend on the real labels. One whose p is NaN is passed over.
    """
    level = winning_p(splits)
    order = np.argsort(-np.round(promise, _PROMISE_DIGITS), kind="stable")
    order = order[~np.isnan(p[order]) & (promise[order] > 0)]
    wins = p[order] <= level + TOLERANCE
    false_share = ratio((1 + np.cumsum(~wins)) * level, np.cumsum(wins) * (1 - level), np.inf)
    stop = np.flatnonzero(false_share <= _TARGET_RATE).max(initial=-1) + 1
    discovered = np.zeros(len(p), bool)
    discovered[order[:stop][wins[:stop]]] = True
    return discovered
