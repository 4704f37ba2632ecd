"""Whether a step from one wave to the next is unusual for its engine."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..measure.views import View

FEWEST_STEPS = 3


@dataclass(frozen=True)
class Step:
    sizes: dict[View, float]
    p_value: float
    p_floor: float
    p_recent: float  # against all recent waves, which shows a slow turnover that one step hides
    changed: bool = False


def usual_step(earlier: Sequence[Step], view: View) -> float | None:
    sizes = _sizes(earlier, view)
    return float(np.median(sizes)) if sizes else None


def _sizes(steps: Sequence[Step], view: View) -> list[float]:
    return [size for step in steps if not np.isnan(size := step.sizes.get(view, np.nan))]


def is_unusual(step: Step, earlier: Sequence[Step]) -> bool:
    """For an engine that has stood still, any visible step is. Else it must outgrow the earlier ones."""
    usual = _without_jumps(earlier)
    p = np.array([each.p_recent for each in usual])
    if np.median(p) > 0.2 and np.sum(p <= 0.05) <= (len(p) + 2) // 10:
        return step.p_value <= max(0.1, step.p_floor)
    return step.p_value <= max(0.05, step.p_floor) and _excess(step, usual) > 1


def _without_jumps(steps: Sequence[Step]) -> list[Step]:
    """A real jump must not hide the next. But where over a fifth of the steps jump, that is usual."""
    steps = list(steps)
    for _ in range(max(1, len(steps) // 5)):
        calm = [step for step in steps if not step.changed]
        jumps = [step for step in steps if step.changed]
        if len(calm) < 2 or not jumps:
            break
        largest = max(jumps, key=lambda step: _excess(step, calm))
        if (
            _excess(largest, [step for step in steps if step is not largest]) <= 1
            and _excess(largest, calm) <= 2
        ):
            break
        steps.remove(largest)
    return steps


def _excess(step: Step, usual: Sequence[Step]) -> float:
    """The step over its limit, in the view where that is largest.

    The limit is twice the median step, and more where steps vary, as under a state that lasts a wave.
    Their square roots are distances, and near enough to normal for a limit of three deviations and more.
    """
    excess = 0.0
    for view, size in step.sizes.items():
        if size > 1e-9 and len(sizes := np.abs(_sizes(usual, view))) >= 2:
            roots = np.sqrt(sizes)
            by_spread = (roots.mean() + (3 + 8 / len(roots)) * roots.std(ddof=1)) ** 2
            limit = max(2 * statistics.median(sizes), 1.5 * sizes.max(), by_spread)
            excess = max(excess, size / max(float(limit), 1e-9))
    return excess
