"""The monitor of one engine: it looks at each new wave, and remembers what it has found."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ....queries.settings.study import Settings
from ...measure.panel import Panel
from ...measure.views import View
from ...stats.arrays import seeded
from ..contrast import Contrast
from .budget import level_of_look
from .evidence import Evidence, strongest
from .periods import PERIOD_SITTINGS, WINDOW, Period, Periods
from .window import Onset, Window

LATEST_ONSETS = 4
"""A look asks whether a change began in any of the last so many periods. Evidence adds up for that long."""
BASELINE_PERIODS = 8
"""Against which an onset is tested. A longer baseline is cheap power, but more than this adds little."""
_USUAL_SHARE = 1 / 5
"""A change must not hide the next, so its step is no usual one. But if more steps than this are, they are."""
_BACK_WITHIN = 1 / 3
"""Answers are back if their discrepancy from the old ones is under this share of the change."""


def waves_needed(sittings: int) -> int:
    """How many of an engine's waves give the verdict on the last, if each has at least so many sittings.

    A look reads one window, and the findings in it, which rest on the window before. Only a chain of
    findings, each within a window of the next and all of them borderline, could reach further back.
    """
    return 3 * WINDOW * -(-PERIOD_SITTINGS // sittings)


class Conclusion(Enum):
    NOTHING = auto()
    POSSIBLE = auto()
    CHANGED = auto()
    WENT_FURTHER = auto()  # the last change, which is still rolling out
    WENT_BACK = auto()  # to how it was before the last change


class Look(NamedTuple):
    conclusion: Conclusion
    level: float
    window: Window
    evidence: Evidence | None = None
    earlier_onset: int | None = None  # of the change that went further or back


@dataclass(frozen=True)
class _Change:
    before: Period
    onset: int
    found: int  # the wave in which it was
    views: tuple[View, ...]


class Monitor:
    def __init__(self, panel: Panel, settings: Settings, days: Mapping[int, float] | None = None) -> None:
        """`days` has the waves' dates as numbers."""
        self.source, self._settings = Periods(panel, settings, days), settings
        self.waves: list[int] = []  # those that are evidence, as far as the window reaches
        self._changes: list[_Change] = []

    @property
    def since_change(self) -> list[int]:
        """The waves of the window, from the onset of the last change."""
        return [wave for wave in self.waves if not self._changes or wave >= self._changes[-1].onset]

    def add(self, wave: int) -> Window:
        """Takes in a wave as evidence for later looks, and gives the window that ends with it."""
        periods = self.source.of([*self.waves, wave])
        self.waves = [wave for period in periods for wave in period]
        self._changes = [change for change in self._changes if change.onset > self.waves[0]]
        unusual = self._changes[::-1][: 1 + int(_USUAL_SHARE * (len(periods) - 1))]
        breaks = (
            number
            for number, (earlier, later) in enumerate(pairwise(periods), 1)
            if any(earlier[0] < change.found and later[-1] >= change.onset for change in unusual)
        )
        return Window(self.source, periods, frozenset(breaks))

    def look(self, wave: int, engines: int, *, final: bool = True) -> Look:
        """Adds a wave, which is not the first, and judges it. So many `engines` share the budget.

        What is found in a wave that is not `final` raises no alert, and so is left to be found again.
        """
        window = self.add(wave)
        gaps = [self.source.days_between(*pair) for pair in pairwise(self.waves)]
        level = level_of_look(self._settings, engines, gaps)
        evidence = strongest(window, self._onsets(window), level)
        if evidence is None:
            return Look(Conclusion.NOTHING, level, window)
        conclusion = self._concluded(window, evidence, level)
        earlier = self._changes[-1] if conclusion in (Conclusion.WENT_FURTHER, Conclusion.WENT_BACK) else None
        if final and earlier and conclusion is Conclusion.WENT_FURTHER:
            self._changes[-1] = _Change(earlier.before, earlier.onset, wave, earlier.views)
        elif final and conclusion is not Conclusion.POSSIBLE:
            self._changes.append(_Change(evidence.before, evidence.after[0], wave, evidence.views))
        return Look(conclusion, level, window, evidence, earlier.onset if earlier else None)

    def _onsets(self, window: Window) -> list[Onset]:
        """An onset is only an estimate, so the baseline starts where the last change was found."""
        found = self._changes[-1].found if self._changes else self.waves[0]
        count = len(window.periods)
        start = sum(period[0] < found for period in window.periods)
        firsts = range(count - 1, max(start, count - 1 - LATEST_ONSETS), -1)
        return [Onset(max(start, first - BASELINE_PERIODS), first) for first in firsts]

    def _concluded(self, window: Window, evidence: Evidence, level: float) -> Conclusion:
        passed = evidence.p_value <= level
        last = self._changes[-1] if self._changes else None
        old = [wave for wave in last.before if wave in self.waves] if last else []
        if last and old:
            rng = seeded(self._settings.analysis.seed)
            contrast = Contrast(
                self.source.panel, [*old, *evidence.before], evidence.after, self._settings, rng
            )
            apart = contrast.discrepancies(
                {*last.views, *evidence.views}, [old, evidence.before, evidence.after]
            )
            first, second, overall = apart[0, 1], apart[1, 2], apart[0, 2]
            if overall < _BACK_WITHIN * min(first, second):
                return Conclusion.WENT_BACK
            is_recent = last.found >= window.periods[max(len(window.periods) - 2 - LATEST_ONSETS, 0)][0]
            # Squared distances add up if two moves are unrelated, and more than add up if they are one.
            if passed and is_recent and overall > first + second + np.sqrt(abs(first * second)):
                return Conclusion.WENT_FURTHER
        return Conclusion.CHANGED if passed else Conclusion.POSSIBLE
