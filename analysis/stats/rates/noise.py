"""How much a rate moves while nothing is going on. There are four parts to that.

- The luck of the draw, which the answers to one question at one point show.
- A state that the answers of a sitting share.
- Turnover: each question wanders on its own, and takes weeks to come back.
- A state that all questions share for a wave, or for a week if waves come faster than that.

The last two come from what a fit leaves unexplained, by the method of moments. A short history says
little about the last, so it starts from a usual value, as in a moderated t-test (Smyth 2004).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array, ratio
from .difference import Difference
from .tally import Tally

_TURNOVER_WEEKS = 4
"""The memory of turnover. That of real search engines is about three weeks, and more is the safe side."""
_USUAL_STATE, _USUAL_STATE_DF = 0.05, 6
"""Until the waves say otherwise, a week moves a rate of one half by 5 points. This weighs as six waves."""


@dataclass(frozen=True)
class Unexplained:
    """The sums of squares that a fit leaves."""

    design: Array  # points x terms
    common: Array  # per rate: of the course that the questions share
    own: Array  # questions x rates: of each question's departures from that course
    own_df: Array  # questions


@dataclass(frozen=True)
class Caution:
    """Where a test sits between calling too much and too little."""

    carry: float  # the correlation that is assumed between one week's state and the next
    doubt: float  # turnover counts from this many of its standard errors up


@dataclass(frozen=True)
class Noise:
    """The variances of the four parts, in a tally."""

    tally: Tally
    answer: Array  # questions x rates
    sitting: Array  # per rate, for one wave
    turnover: Array  # per rate, for one question
    state: Array  # per rate
    turnover_memory: Array  # points x points
    state_memory: Array  # points x points
    df: float

    @classmethod
    def of(cls, tally: Tally, left: Unexplained, week: int, caution: Caution) -> Self:
        """`week` is the number of waves in a week."""
        turnover_memory, state_memory = _memories(tally, week, caution.carry)
        answer = tally.answer_variance()
        sitting = np.maximum((tally.sitting_state * tally.waves[:, None]).mean(axis=0), 0)
        # A fit absorbs some of any noise, and more of a slow one. These say how many variances it leaves.
        unfitted = np.eye(len(tally)) - left.design @ np.linalg.pinv(left.design)
        df = round(np.trace(unfitted))
        turnover_left = float(np.sum(unfitted * turnover_memory)) if df else 0
        state_left = min(float(np.sum(unfitted * state_memory)), df)

        turnover = ratio(_beyond_luck(tally, left, answer, caution.doubt) * df, turnover_left, 0)
        shares = ratio(tally.answers, tally.answers.sum(axis=0), 0)  # questions x points
        by_sampling = (shares**2 / np.maximum(tally.answers, 1)).T @ answer + sitting / tally.waves[:, None]
        by_turnover = turnover * turnover_left * (shares**2).sum(axis=0).mean()
        by_state = left.common - np.diag(unfitted) @ by_sampling - by_turnover
        state_df = state_left + _USUAL_STATE_DF
        state = np.maximum((by_state + _USUAL_STATE_DF * _USUAL_STATE**2 * tally.room) / state_df, 0)
        return cls(tally, answer, sitting, turnover, state, turnover_memory, state_memory, state_df)

    def slope(self, x: Array, among: Array | bool = True) -> Difference:
        """The rates' slope on `x`, within questions and `among` some points."""
        tally = self.tally
        weights = tally.slope_weights(x, among)
        common = weights.sum(axis=0)
        variance = (
            (weights**2 / np.maximum(tally.answers, 1)).sum(axis=1) @ self.answer
            + self.sitting * np.sum(common**2 / tally.waves)
            + self.turnover * np.sum(weights @ self.turnover_memory * weights)
            + self.state * max(common @ self.state_memory @ common, 0)
        )
        return Difference.of(tally, weights, variance, self.df)


def _beyond_luck(tally: Tally, left: Unexplained, answer: Array, doubt: float) -> Array:
    """Per rate: the mean square of the questions' own departures, less what the luck of the draw gives."""
    points = np.count_nonzero(tally.answers, axis=1)
    luck = ratio(ratio(1, tally.answers, 0).sum(axis=1), points, 0)[:, None] * answer
    expected = ratio(left.own_df @ luck, left.own_df.sum(), 0)
    df = left.own_df.sum() * (1 - len(tally) / points.sum())  # the common course took one from each point
    expected_error = expected * np.sqrt(2 / max(df, 1))
    return np.maximum(ratio(left.own.sum(axis=0), df, 0) - expected - doubt * expected_error, 0)


def _memories(tally: Tally, week: int, carry: float) -> tuple[Array, Array]:
    """Points x points: how turnover, and how the state, goes together between two points."""
    middles = np.cumsum(tally.waves) - tally.waves / 2
    weeks_apart = np.abs(middles[:, None] - middles) / week
    # A point of fewer waves than the others averages over fewer states.
    brevity = np.sqrt(np.maximum(np.median(tally.waves) / tally.waves, 1))
    state = np.maximum(1 - weeks_apart, carry**weeks_apart) * np.outer(brevity, brevity)
    return np.exp(-weeks_apart / _TURNOVER_WEEKS), state
