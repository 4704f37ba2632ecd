"""A move in some rates, with its p-values and 95% intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import TOLERANCE, Array, ratio
from ..student import critical, two_sided_p
from .tally import Tally

INTERVAL_LEVEL = 0.05
_LEAST_MARGIN = 3  # answers: the rule of three, for a rate of none or all
NORMAL_DF = 1000  # degrees of freedom at which Student's t is the normal distribution


@dataclass(frozen=True)
class Difference:
    """It has to stand out twice: from the noise that was seen, and from the luck of the draw.

    A few answers can agree by luck, and then show no noise at all. So the second guard takes each
    question's binomial variance midway between its two rates, with a correction for continuity.
    """

    value: Array  # per rate
    error: Array  # the standard error, from the noise that was seen
    df: Array  # of that error
    luck: Array  # the standard error, from the luck of the draw
    grain: float  # half of the most that one answer moves the value by

    @classmethod
    def of(cls, tally: Tally, weights: Array, variance: Array, df: Array | float) -> Self:
        """`weights` are as `Tally.slope_weights` gives them."""
        rates, pull = tally.rates, np.abs(weights)
        per_answer = weights / np.maximum(tally.answers, 1)
        midway = ratio(np.einsum("qp,qpr->qr", pull, rates), pull.sum(axis=1, keepdims=True), 0)
        luck = np.sum(weights * per_answer, axis=1) @ np.maximum(midway * (1 - midway), 0)
        grain = float(np.abs(per_answer).max(initial=0)) / 2
        df = np.broadcast_to(np.round(df), variance.shape)
        return cls(np.tensordot(weights, rates, 2), np.sqrt(variance), df, np.sqrt(luck), grain)

    def p_value(self, size: Array | None = None) -> Array:
        """Two-sided, of the value or of another size."""
        size = np.abs(self.value) if size is None else size
        scores = size / (self.error + TOLERANCE)
        by_noise = np.empty(len(scores))
        for df in np.unique(self.df):
            by_noise[self.df == df] = two_sided_p(scores[self.df == df], float(df))
        by_luck = two_sided_p(np.maximum(size - self.grain, 0) / (self.luck + TOLERANCE), NORMAL_DF)
        return np.maximum(by_noise, by_luck)

    @property
    def margin(self) -> Array:
        """Half of the interval's width."""
        return np.maximum(critical(self.df) * self.error, _luck_margin(self.luck, self.grain))


@dataclass(frozen=True)
class Change:
    """Two rates as a reader would count them, on the questions that both sides have. Arrays are per rate."""

    answers_before: int
    answers_after: int
    before: Array
    after: Array
    low: Array
    high: Array
    p_value: Array

    @classmethod
    def of(cls, sides: Tally, difference: Difference) -> Self:
        """`sides` has two points, and `difference` is that between them, question by question.

        If answers were lost unevenly, the plain count gives another difference, and may owe it to the loss.
        The interval then covers both, and the p-value is that of the smaller.
        """
        shared = sides.answers.all(axis=1)
        answers = sides.answers[shared].sum(axis=0)
        before, after = ratio(sides.hits[shared].sum(axis=0), answers[:, None])
        least, most = np.sort([after - before, difference.value], axis=0)
        size = np.maximum(np.maximum(least, -most), 0)
        low, high = np.clip([least - difference.margin, most + difference.margin], -1, 1)
        return cls(int(answers[0]), int(answers[1]), before, after, low, high, difference.p_value(size))

    @property
    def value(self) -> Array:
        return self.after - self.before

    @property
    def excludes_zero(self) -> Array:
        return (self.low > 0) | (self.high < 0)


def can_stand_out(tally: Tally, weights: Array) -> bool:
    """Whether there are answers enough for a move from none to all to be more than luck."""
    per_answer = weights / np.maximum(tally.answers, 1)
    margin = _luck_margin(np.sqrt(np.sum(weights * per_answer)) / 2, np.abs(per_answer).max(initial=0) / 2)
    return bool(0 < margin < 1)


def _luck_margin(error: Array, grain: float) -> Array:
    return np.maximum(critical(NORMAL_DF) * error + grain, _LEAST_MARGIN * 2 * grain)
