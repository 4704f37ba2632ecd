"""What the monitor's two tests are given, and what they give."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ...measure.views import View
from ...stats.arrays import Array
from .periods import WEEK, Period, Periods, Step


class Onset(NamedTuple):
    """A place where a change may have begun, as numbers of a window's periods."""

    baseline: int  # the first period of the earlier side
    first: int  # the first period of the later side, which runs to the window's end


class Steps(NamedTuple):
    """The step into one of a window's periods, beside the others that may stand for the usual."""

    now: Step
    usual: list[Step]
    gap_ratio: float  # the days that it took, over those that they did


@dataclass(frozen=True)
class Window:
    source: Periods
    periods: list[Period]
    breaks: frozenset[int] = frozenset()
    """The periods into which the engine is known to have changed. Those steps are not its usual ones."""
    _steps: dict[int, dict[int, tuple[Step, float]]] = field(default_factory=dict)  # by span and period

    def steps_at(self, first: int, span: int = 1) -> Steps:
        """With `span` periods on each side of each step."""
        if span not in self._steps:
            middles = range(span, len(self.periods) - span + 1)
            self._steps[span] = {middle: self._step_and_days(middle, span) for middle in middles}
        steps = self._steps[span]
        usual = [steps[middle] for middle in steps if self.is_usual(middle - span, middle + span, first)]
        usual_days = sum(days for _, days in usual) / len(usual) if usual else WEEK * span
        return Steps(steps[first][0], [step for step, _ in usual], steps[first][1] / usual_days)

    def _step_and_days(self, middle: int, span: int) -> tuple[Step, float]:
        before, after = self.waves(middle - span, middle), self.waves(middle, middle + span)
        return self.source.step(before, after), max(self.source.days_between(before[-1], after[-1]), 1)

    def waves(self, start: int, stop: int | None = None) -> Period:
        return sum(self.periods[start:stop], ())

    def is_usual(self, start: int, stop: int, onset: int) -> bool:
        """Whether these periods have neither the onset nor a known change between them."""
        return not start < onset < stop and self.breaks.isdisjoint(range(start + 1, stop))


class Sign(NamedTuple):
    """What one view says of one onset, after allowing for the engine's ordinary turnover."""

    p_value: float
    view: View
    onset: Onset
    shares: Array  # per cell: how much of the move is its own
    is_shared: bool  # whether it rests on all the cells together, or else on those that went furthest
