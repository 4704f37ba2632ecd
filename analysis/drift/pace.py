"""What the waves around a chosen comparison show of the engine's ordinary turnover."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from ...queries.settings.study import Settings
from ..measure.panel import Panel
from ..stats.arrays import seeded
from .contrast import Contrast
from .monitoring.monitor import Monitor

_STEADY_P = 0.2
"""Waves count as steady only if they are plainly alike, since turnover that is overlooked fails a gate."""


class Pace(Enum):
    UNKNOWN = auto()  # there is one wave a side, and no history
    STEADY = auto()
    TURNING_OVER = auto()


class History(NamedTuple):
    pace: Pace
    earlier: list[int]  # the waves before both sides, since the engine last changed


def history_of(
    panel: Panel,
    earlier: list[int],
    before: list[int],
    after: list[int],
    settings: Settings,
    days: Mapping[int, float],
) -> History:
    """A change within the history is no part of the usual pace, so only the waves since then count."""
    monitor = Monitor(panel, settings, days)
    for wave in [*earlier, before[0]] if earlier else []:
        if monitor.waves:
            monitor.look(wave, engines=1)
        else:
            monitor.add(wave)
    earlier = [wave for wave in monitor.since_change if wave in earlier]
    halved = (_halves(panel, waves, settings) for waves in (earlier + before, after) if len(waves) > 1)
    tests = [contrast for contrast in halved if contrast.p_floor < _STEADY_P]
    if not tests:
        return History(Pace.UNKNOWN, earlier)
    is_steady = all(contrast.p_value > _STEADY_P / len(tests) for contrast in tests)
    return History(Pace.STEADY if is_steady else Pace.TURNING_OVER, earlier)


def _halves(panel: Panel, waves: list[int], settings: Settings) -> Contrast:
    middle = len(waves) // 2
    return Contrast(
        panel, waves[:middle], waves[middle:], settings, seeded(settings.analysis.seed, panel.engine)
    )
