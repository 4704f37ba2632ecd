"""The chance of an alert, from running the monitor itself on simulated engines.

A trial costs as much as analysing a small study, so the designs share theirs. The chance is taken to rise
along one logistic curve with the information that a look has, and that curve is fitted to all trials.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple, Self

import numpy as np

from ..drift.monitoring.monitor import Conclusion, Monitor
from ..stats.arrays import Array, one_thread, seeded
from ..stats.logistic import chance, fit_logistic
from .pilot import Pilot
from .reach import HORIZON, Situation

TRIALS = 144
"""With four looks each, they fix the curve to within about ten points."""
_PRIOR = np.array([0, 2.5, 0, 0.5, 0, *[0] * 2 * HORIZON])
"""The coefficients of `_predictors`, roughly as the normal theory of one test has them."""
_PRIOR_WEIGHT = np.array([0.01, 0.3, 1, 4, 0.05, *[0.2] * HORIZON, *[0.5] * HORIZON])
_USUAL_INFORMATION, _USUAL_INTENTS, _USUAL_LEVEL = 10, 20, 0.01
"""Where the predictors are centred, which is about where a real change is found half of the time."""


class Candidate(NamedTuple):
    replicates: int
    intents: int
    share: float  # of the later answers that have changed


@dataclass(frozen=True)
class PowerCurve:
    situation: Situation
    coefficients: Array

    @classmethod
    @one_thread
    def fitted(cls, pilots: Sequence[Pilot], situation: Situation, designs: Sequence[Candidate]) -> Self:
        """The trials go round the designs, and round the engines whose pilots these are."""
        rng = seeded(situation.settings.analysis.seed)
        able = [design for design in designs if situation.waves_to_alert(design.replicates)]
        predictors, outcomes = [np.empty((0, len(_PRIOR)))], [np.empty(0)]
        for design in islice(cycle(able), TRIALS):
            found_in = _trial(pilots[int(rng.integers(len(pilots)))], situation, design, rng)
            could = np.array([look.can_alert for look in situation.looks(design.replicates)])
            predictors.append(_predictors(situation, design)[could])
            outcomes.append((np.arange(1, HORIZON + 1) >= found_in)[could].astype(float))
        return cls(situation, fit_logistic(np.vstack(predictors), np.hstack(outcomes), _PRIOR, _PRIOR_WEIGHT))

    def power(self, design: Candidate) -> list[float]:
        """The chance of an alert within one wave of the change, within two, and so on."""
        could = [look.can_alert for look in self.situation.looks(design.replicates)]
        chances = chance(_predictors(self.situation, design) @ self.coefficients) * could
        return np.maximum.accumulate(chances).round(2).tolist()


def _trial(pilot: Pilot, situation: Situation, design: Candidate, rng: np.random.Generator) -> float:
    """In which wave after the change it raises an alert, counted from 1; infinity if in none."""
    history = situation.history(design.replicates)
    sittings = [*history, *[design.replicates] * HORIZON]
    panel = pilot.simulated(design.intents, sittings, len(history), design.share, rng)
    days = {wave: wave * situation.days_between_waves for wave in range(len(sittings))}
    monitor = Monitor(panel, situation.settings, days)
    for wave in range(len(history)):
        monitor.add(wave)
    for number in range(1, HORIZON + 1):
        if monitor.look(len(history) + number - 1, situation.engines).conclusion is Conclusion.CHANGED:
            return number
    return np.inf


def _predictors(situation: Situation, design: Candidate) -> Array:
    """For each look: a constant, the logarithms of the information, the intents and the level, how near the
    level is to the smallest p there can be, and a constant and a slope of the look's own.

    The information is what the variance of a difference of two means makes it.
    """
    looks = situation.looks(design.replicates)
    before, after, level = np.array(looks).T
    tightness = np.minimum([look.p_floor / look.level for look in looks], 1) ** 0.5
    information = design.intents * design.share**2 / (1 / before + 1 / after)
    intents = np.full(HORIZON, design.intents)
    ratios = [information / _USUAL_INFORMATION, intents / _USUAL_INTENTS, level / _USUAL_LEVEL]
    own = np.eye(HORIZON)
    return np.column_stack([np.ones(HORIZON), *np.log(ratios), tightness, own, own * np.log(ratios[0])])
