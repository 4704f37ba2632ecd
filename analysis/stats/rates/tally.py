"""The counts that every test of a rate starts from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array, ratio

_DAYS_A_WEEK = 7
_WAVES_FOR_PACE = 28  # the latest, since a study can change its calendar
_ROUNDS = 4
"""Of alternating means. One round is exact if no answer is missing, and a few come close otherwise."""


@dataclass(frozen=True)
class Tally:
    """Some rates that are counted on the same answers, over points in time.

    A point is a wave, or a run of waves that were merged. A reworded question is another question.
    """

    hits: Array  # questions x points x rates
    answers: Array  # questions x points
    sitting_state: Array  # points x rates: the variance that its sittings' states add to a point's rate
    sittings: Array  # points
    waves: Array  # points

    @classmethod
    def of_sittings(cls, hits: Array, answers: Array, wave: Array) -> Self:
        """`hits` is questions x sittings x rates, `answers` questions x sittings, and `wave` is sorted."""
        _, starts, point = np.unique(wave, return_index=True, return_inverse=True)

        def by_wave(values: Array, axis: int) -> Array:
            return np.add.reduceat(values, starts, axis=axis, dtype=np.float64)

        wave_hits, wave_answers = by_wave(hits, 1), by_wave(answers, 1)
        rates = ratio(wave_hits, wave_answers[..., None], 0)
        expected = np.einsum("qsr,qs->sr", rates[:, point], answers)
        scatter = by_wave((hits.sum(axis=0, dtype=np.float64) - expected) ** 2, 0)
        # Independent answers scatter too. What the sittings show beyond that is their state.
        spread_out = ratio(wave_answers - ratio(by_wave(answers**2, 1), wave_answers, 0), wave_answers - 1, 0)
        by_luck = np.einsum("qp,qpr->pr", spread_out, wave_hits * (1 - rates))
        sittings = by_wave(answers.sum(axis=0) > 0, 0)
        scale = ratio(sittings, (sittings - 1) * wave_answers.sum(axis=0) ** 2, 0)
        state = (scatter - by_luck) * scale[:, None]
        return cls(wave_hits, wave_answers, state, sittings, np.ones(len(starts)))

    def __len__(self) -> int:
        return len(self.waves)

    def __getitem__(self, points: slice | Array) -> Self:
        return type(self)(
            self.hits[:, points],
            self.answers[:, points],
            self.sitting_state[points],
            self.sittings[points],
            self.waves[points],
        )

    def merged(self, starts: Array) -> Self:
        """One point for each run of points that begins at one of `starts`."""

        def by_run(values: Array, axis: int = 0) -> Array:
            return np.add.reduceat(values, starts, axis=axis)

        sizes = self.answers.sum(axis=0)[:, None]
        state = ratio(by_run(self.sitting_state * sizes**2), by_run(sizes) ** 2, 0)
        return type(self)(
            by_run(self.hits, 1), by_run(self.answers, 1), state, by_run(self.sittings), by_run(self.waves)
        )

    @property
    def rates(self) -> Array:
        """Questions x points x rates, and 0 where there is no answer."""
        return self.hits / np.maximum(self.answers, 1)[..., None]

    @property
    def room(self) -> Array:
        """Per rate: the share that it has of the variance of a rate of one half, from 0 to 1."""
        overall = ratio(self.hits.sum(axis=(0, 1)), self.answers.sum(), 0)
        return 4 * overall * (1 - overall)

    def slope_weights(self, x: Array, among: Array | bool = True) -> Array:
        """Questions x points: the weights on `rates` that give their slope on `x`, `among` some points.

        Each question's weights sum to 0, so which questions a point has can never pass for a move.
        Where `x` is 0 and then 1, this is Mantel and Haenszel's difference of rates.
        """
        answers = self.answers * among
        centred = x - ratio(answers @ x, answers.sum(axis=1), 0)[:, None]
        centred *= np.count_nonzero(answers, axis=1, keepdims=True) > 1  # or rounding would leave a weight
        return ratio(answers * centred, np.sum(answers * centred**2), 0)

    def answer_variance(self) -> Array:
        """Questions x rates: the variance of one answer, among those that share a point if any do."""
        within = (self.hits * (1 - self.rates)).sum(axis=1)
        df = np.maximum(self.answers - 1, 0).sum(axis=1, keepdims=True)
        hits, answers = self.hits.sum(axis=1), self.answers.sum(axis=1, keepdims=True)
        across = ratio(hits * (answers - hits), answers * (answers - 1), 0)
        return np.where(df > 0, ratio(within, df, 0), across)

    def common_course(self) -> Array:
        """Points x rates: how the questions moved together, with each question's own level taken out."""
        by_question, by_point = self.hits.sum(axis=1), self.hits.sum(axis=0)
        course = np.zeros(by_point.shape)
        for _ in range(_ROUNDS):
            levels = ratio(by_question - self.answers @ course, self.answers.sum(axis=1)[:, None], 0)
            course = ratio(by_point - self.answers.T @ levels, self.answers.sum(axis=0)[:, None], 0)
        return course


def even_starts(count: int, size: int) -> Array:
    """Where runs of at least `size` begin that cut `count` points evenly. Too few points make one run."""
    runs = max(count // size, 1)
    return np.arange(runs) * count // runs


def waves_a_week(days: Array) -> int:
    """How many waves make a week, from the numbers of their days. It is 1 for any slower calendar.

    Waves that are all of one day, as undated ones are, count as a week each.
    """
    days = days[-_WAVES_FOR_PACE:]
    distinct = np.unique(days)
    if len(distinct) < 2:
        return 1
    days_a_week = _DAYS_A_WEEK / float(np.diff(distinct).clip(max=_DAYS_A_WEEK).mean())
    return max(round(days_a_week * len(days) / len(distinct)), 1)
