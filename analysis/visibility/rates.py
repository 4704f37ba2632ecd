"""The verdicts on the rates of brands and facts, between two waves or the two sides of a comparison."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...queries.settings.study import Settings
from ..drift.contrast import Contrast
from ..rows import Interval, or_none
from ..stats.discoveries import FALSE_DISCOVERY_RATE, benjamini_hochberg
from ..stats.rates.steps import RateStep, between
from ..verdict import Verdict
from .tracked import Group, Tracked, groups, tallied


@dataclass(frozen=True)
class RateChange:
    kind: Tracked
    name: str
    engine: str
    wave: str | None  # None in a comparison
    topic: str | None  # None for all questions together
    verdict: Verdict
    p_value: float | None
    rate_before: float | None
    rate_after: float | None
    change: Interval | None
    answers_before: int
    answers_after: int
    usual_step: float | None
    wave_before: str | None = None


def judged(
    steps: Sequence[tuple[Group, RateStep]],
    alpha: float,
    engine: str,
    wave: str | None,
    topic: str | None = None,
) -> Iterator[RateChange]:
    """The steps of one wave or comparison, with the false discovery rate held within each family."""
    families = defaultdict(list)
    for group, step in steps:
        if step.decidable:
            families[group.family] += step.change.p_value.tolist()
    adjusted = {family: iter(benjamini_hochberg(np.array(p))) for family, p in families.items()}
    for group, step in steps:
        change, excludes_zero, value = step.change, step.change.excludes_zero, step.change.value
        for index, name in enumerate(group.names):
            verdict, p_value = Verdict.UNDECIDABLE, None
            if step.decidable:
                p_value, p_adjusted = float(change.p_value[index]), next(adjusted[group.family])
                stands_out = p_value <= alpha and p_adjusted <= FALSE_DISCOVERY_RATE and excludes_zero[index]
                verdict = Verdict.CHANGED if stands_out else Verdict.NO_CHANGE_FOUND
            yield RateChange(
                group.kind,
                name,
                engine,
                wave,
                topic,
                verdict,
                p_value,
                or_none(change.before[index]),
                or_none(change.after[index]),
                Interval.of(value[index], change.low[index], change.high[index]),
                change.answers_before,
                change.answers_after,
                float(step.usual[index]) if step.decidable else None,
            )


def rate_changes(contrast: Contrast, settings: Settings, *, topic: str | None = None) -> Iterator[RateChange]:
    """Each brand's and fact's rate on the two sides of a comparison, over the cells that both have."""
    if not contrast.cells.any():
        return
    panel, steps = contrast.panel, []
    use = contrast.use if topic is None else contrast.use & panel.topics()[topic][:, None]
    for group in groups(settings):
        values, there = group.occurrences(panel, contrast.slots, use, settings)
        steps.append((group, between(tallied(values, there, contrast.unit, contrast.late))))
    yield from judged(steps, settings.analysis.alpha, panel.engine, None, topic)
