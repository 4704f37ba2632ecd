"""Whether a rate that moved did so in steps or along a ramp, and so when it began."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array, ratio
from .tally import Tally

_MOST_ENDS = 40
"""A ramp's ends are tried at this many points at most, which is every point of half a year of weeks."""
_RAMP_LEAD, _STEPS_LEAD = 3, 8
"""By how many variances a ramp must fit better than one step, and two steps better than a ramp."""


@dataclass(frozen=True)
class Course:
    """One rate over points."""

    values: Array
    weights: Array

    @classmethod
    def of(cls, tally: Tally) -> Self:
        return cls(tally.common_course()[:, 0], tally.answers.sum(axis=0))

    def onset(self, split: int) -> int:
        """The first point of a move that is known to be under way at `split`."""
        begin, by_ramp = self._best_ramp()
        gradual = self._leads(by_ramp, self._left_by_steps([split]), _RAMP_LEAD)
        return min(begin, split) if gradual else split

    def climbs_in_steps(self, splits: Sequence[int]) -> bool:
        return self._leads(self._left_by_steps(splits), self._best_ramp()[1], _STEPS_LEAD)

    def _leads(self, left: float, left_by_other: float, variances: float) -> bool:
        df = len(self.values) - 4  # two levels, and two places
        return df > 0 and left_by_other - left > variances * left / df

    def _left_by_steps(self, splits: Sequence[int]) -> float:
        """The sum of squares that is left if each run between the splits has a level of its own."""
        sums, weights = (np.add.reduceat(x, [0, *splits]) for x in (self.values * self.weights, self.weights))
        return float(self.weights @ self.values**2 - ratio(sums**2, weights, 0).sum())

    def _best_ramp(self) -> tuple[int, float]:
        """The first point off the old level, and the sum of squares that is left, of the best ramp."""
        count = len(self.values)
        ends = np.unique(np.linspace(0, count - 1, _MOST_ENDS).round())
        feet, tops = (ends[index] for index in np.triu_indices(len(ends), 1))
        ramps = np.clip((np.arange(count) - feet[:, None]) / (tops - feet)[:, None], 0, 1)  # ramps x points
        ramps -= np.average(ramps, axis=1, weights=self.weights)[:, None]
        explained = ratio((ramps @ (self.weights * self.values)) ** 2, ramps**2 @ self.weights, 0)
        return int(feet[explained.argmax()]) + 1, self._left_by_steps([]) - float(explained.max())
