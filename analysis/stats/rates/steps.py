"""Whether rates moved from one wave to the next by more than they usually do."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array, ratio
from .difference import Change, Difference, can_stand_out
from .tally import Tally

_STEPS_KEPT = 26  # half a year of weeks
_FURTHEST_BACK = 4  # a tracker that rotates its questions comes round within so many waves
_USUAL_STEP, _USUAL_STEP_WEIGHT = 0.03, 2
"""Until its steps say otherwise, a rate of one half steps 3 points beyond luck. This weighs as two steps."""
_DF_A_STEP = 2 / 3  # neighbouring steps share a wave
_FEWEST_DF, _MOST_SITTING_DF = 4, 12
"""Sittings, however many, say nothing of what lasts a wave. So only so much of their certainty counts."""
_MOST_DF_GAIN = 3  # one that holds to the level under a strong sitting state
_JUMP, _STEPS_TO_SPARE_ONE = 3, 4
"""A real jump must not hide the next. So an earlier step counts as three usual ones at most, and among
four steps or more, the largest counts as a usual one if it goes beyond that.
"""


@dataclass(frozen=True)
class RateStep:
    start: int  # the earlier point
    change: Change
    usual: Array  # per rate: the standard deviation of a step while nothing is going on
    decidable: bool


@dataclass(frozen=True)
class _Pair:
    """Two points. The variances are those of their difference, per rate."""

    sides: Tally
    weights: Array  # questions x 2
    value: Array
    by_luck: Array
    by_sittings: Array
    by_turnover: Array  # what the questions' disagreement shows beyond luck

    @classmethod
    def of(cls, sides: Tally) -> Self:
        weights = sides.slope_weights(np.array([0.0, 1.0]))
        shares, rates = weights[:, 1], sides.rates
        moves = rates[:, 1] - rates[:, 0]
        value = shares @ moves
        by_luck = (weights**2 / np.maximum(sides.answers, 1)).sum(axis=1) @ sides.answer_variance()
        questions = np.count_nonzero(shares)
        apart = ratio(shares**2 @ (moves - value) ** 2 * questions, questions - 1, 0)
        by_turnover = apart - by_luck if questions > 1 else apart
        return cls(sides, weights, value, by_luck, sides.sitting_state.sum(axis=0), by_turnover)

    def judged(self, start: int, variance: Array, earlier_steps: int) -> RateStep:
        df = np.clip(self.sides.sittings.sum() - 2, _FEWEST_DF, _MOST_SITTING_DF) + _DF_A_STEP * earlier_steps
        if not earlier_steps:
            # Satterthwaite: the luck of the draw is as good as known, so only the rest is uncertain.
            df = df * np.minimum(ratio(variance, variance - self.by_luck, np.inf) ** 2, _MOST_DF_GAIN)
        difference = Difference.of(self.sides, self.weights, variance, df)
        decidable = can_stand_out(self.sides, self.weights)
        return RateStep(start, Change.of(self.sides, difference), difference.error, decidable)


def between(sides: Tally) -> RateStep:
    """The two points of `sides`, with no history: any difference beyond that of the sittings counts."""
    pair = _Pair.of(sides)
    return pair.judged(0, pair.by_luck + np.maximum(pair.by_sittings, 0), 0)


def wave_by_wave(tally: Tally) -> Iterator[RateStep]:
    """Each point after the first against the one before it, in the light of the steps before that."""
    earlier = deque[_Pair](maxlen=_STEPS_KEPT)
    for point in range(1, len(tally)):
        start = _partner(tally, point)
        pair = _Pair.of(tally[np.array([start, point])])
        yield pair.judged(start, _usual_variance(pair, earlier), len(earlier))
        if pair.weights.any():
            earlier.append(pair)


def _partner(tally: Tally, point: int) -> int:
    """The point before, unless one a little earlier has over twice as many of this one's questions."""
    first = max(point - _FURTHEST_BACK, 0)
    shared = np.count_nonzero(tally.answers[tally.answers[:, point] > 0, first:point], axis=0)
    return first + int(np.flatnonzero(2 * shared >= shared.max())[-1])


def _usual_variance(pair: _Pair, earlier: Sequence[_Pair]) -> Array:
    by_sittings = np.maximum(np.mean([each.by_sittings for each in (*earlier, pair)], axis=0), 0)
    beyond = _USUAL_STEP**2 * pair.sides.room
    if earlier:
        # The questions' disagreement shows turnover from the first step on, long before the totals do.
        turnover = np.maximum(np.median([each.by_turnover for each in earlier], axis=0), 0)
        expected = np.array([each.by_luck for each in earlier]) + by_sittings  # steps x rates
        squares = np.array([each.value for each in earlier]) ** 2
        excess = (_without_jumps(squares, expected.mean(axis=0) + beyond + turnover) - expected).sum(axis=0)
        total = np.maximum(excess, 0) + _USUAL_STEP_WEIGHT * (beyond + turnover)
        beyond = np.maximum(total / (len(earlier) + _USUAL_STEP_WEIGHT), turnover)
    return pair.by_luck + by_sittings + beyond


def _without_jumps(squares: Array, expected: Array) -> Array:
    """`squares` is steps x rates. A usual one is their mean, with `expected` in the place of the largest."""
    squares = np.sort(squares, axis=0)
    usual = np.maximum((squares[:-1].sum(axis=0) + expected) / len(squares), expected)
    limit = _JUMP**2 * usual
    if len(squares) >= _STEPS_TO_SPARE_ONE:
        squares[-1] = np.where(squares[-1] > limit, usual, squares[-1])
    return np.minimum(squares, limit)
