"""What the waves around a chosen comparison show of the engine's ordinary turnover."""

from collections.abc import Mapping
from enum import Enum, auto
from itertools import pairwise

from ...queries.settings.study import Settings
from ..measure.panel import Panel
from ..stats.arrays import seeded
from .contrast import Contrast
from .monitoring.evidence import strongest
from .monitoring.monitor import Conclusion, Monitor
from .monitoring.periods import Periods
from .monitoring.window import Onset, Window

_STEADY_P = 0.2
"""Waves count as steady only if they are plainly alike, since turnover that is overlooked fails a gate."""


class Pace(Enum):
    UNKNOWN = auto()  # there is one wave a side, and no history
    STEADY = auto()
    TURNING_OVER = auto()


class History:
    """`earlier` waves lead up to the side `before`. The `others` are a run of their own."""

    def __init__(
        self,
        panel: Panel,
        settings: Settings,
        days: Mapping[int, float],
        sides: tuple[list[int], list[int]],
        *,
        earlier: list[int],
        others: list[int],
    ) -> None:
        self._panel, self._settings, self._days = panel, settings, days
        self._before, self._after = sides
        self._earlier = self._between_changes([*earlier, self._before[0]])[-1][:-1]
        self._others = max(self._between_changes(others), key=len)

    def pace(self) -> Pace:
        runs = (self._others, self._earlier + self._before, self._after)
        halved = (self._halves(waves) for waves in runs if len(waves) > 1)
        tests = [contrast for contrast in halved if contrast.p_floor < _STEADY_P]
        if not tests:
            return Pace.UNKNOWN
        is_steady = all(contrast.p_value > _STEADY_P / len(tests) for contrast in tests)
        return Pace.STEADY if is_steady else Pace.TURNING_OVER

    def beyond_turnover_p(self, panel: Panel, level: float) -> float:
        """The monitor's evidence of a change between the sides, or 1 if that is above alpha."""
        source = Periods(panel, self._settings, self._days)
        others, earlier, before, after = (
            source.of(waves) for waves in (self._others, self._earlier, self._before, self._after)
        )
        onset = Onset(len(others + earlier), len(others + earlier + before))
        # No step leads from the others to the earlier waves.
        window = Window(source, others + earlier + before + after, frozenset([len(others)]))
        evidence = strongest(window, [onset], level)
        return evidence.p_value if evidence else 1

    def _between_changes(self, waves: list[int]) -> list[list[int]]:
        """A change within the history is no part of the usual pace, so the waves are cut into runs there."""
        monitor = Monitor(self._panel, self._settings, self._days)
        starts = [0]
        for wave in waves:
            if not monitor.waves:
                monitor.add(wave)
                continue
            look = monitor.look(wave, engines=1)
            if look.evidence and look.conclusion in (Conclusion.CHANGED, Conclusion.WENT_BACK):
                starts.append(waves.index(look.evidence.after[0]))
        return [waves[start:stop] for start, stop in pairwise([*starts, len(waves)])]

    def _halves(self, waves: list[int]) -> Contrast:
        middle, rng = len(waves) // 2, seeded(self._settings.analysis.seed, self._panel.engine)
        return Contrast(self._panel, waves[:middle], waves[middle:], self._settings, rng)
