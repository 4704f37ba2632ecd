"""Whether the rates of brands and facts differ between the two sides of a contrast."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ...queries.settings.study import Settings
from ..drift.calls import call_rates
from ..drift.contrast import Contrast
from ..measure import views
from ..measure.panel import Panel
from ..rows import Interval, or_none
from ..stats.arrays import Array
from ..stats.intervals import Estimate, combined
from ..verdict import Verdict


class Tracked(StrEnum):
    """The kinds of thing whose rate a study follows."""

    BRAND = "brand"
    FACT = "fact"

    def names(self, settings: Settings) -> list[str]:
        return list(settings.brands if self is Tracked.BRAND else settings.facts)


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


def occurrences(
    panel: Panel, kind: Tracked, slots: Array, use: Array | bool, settings: Settings
) -> tuple[Array, Array]:
    """Two arrays of cells x slots x brands (or facts): 1 where an answer has it, and which answers count."""
    if kind is Tracked.BRAND:
        values, there = panel.features(views.MENTIONS, slots, use & ~panel.branded[:, slots])
        return values, np.broadcast_to(there[..., None], values.shape)
    facts = [panel.features(views.of_fact(name), slots, use) for name in settings.facts]
    return np.concatenate([fact.values for fact in facts], axis=2), np.stack(
        [fact.there for fact in facts], axis=2
    )


def before_and_after(contrast: Contrast, values: Array, there: Array) -> list[Estimate]:
    """The means of cells x slots x figures on each side of a contrast."""
    sides = ~contrast.late, contrast.late
    counts = [there[:, side].sum(axis=1, keepdims=True) for side in sides]
    on_both_sides = counts[0] * counts[1] > 0
    estimates = []
    for side, count in zip(sides, counts, strict=True):
        # Cells count the same on both sides, or draws lost in some of them would pass for a change.
        weights = there[:, side] * on_both_sides / np.maximum(count, 1)
        top, bottom = np.moveaxis(values[:, side] * weights, 2, 0), np.moveaxis(weights, 2, 0)
        estimates.append(contrast.estimate(top, bottom, side))
    return estimates


def rate_changes(
    contrast: Contrast, settings: Settings, *, wave: str | None = None, topic: str | None = None
) -> Iterator[RateChange]:
    """Each brand's and fact's rate before and after, on the cells that both sides have, with its verdict."""
    panel = contrast.panel
    use = contrast.use if topic is None else contrast.use & panel.topics()[topic][:, None]
    for kind in Tracked:
        if not kind.names(settings) or not contrast.cells.any():
            continue
        values, there = occurrences(panel, kind, contrast.slots, use, settings)
        before, after = before_and_after(contrast, values, there)
        change, low, high = combined([before, after], [-1, 1])
        low, high = np.maximum(low, -1), np.minimum(high, 1)
        calls = call_rates(contrast, values, there)
        for index, name in enumerate(kind.names(settings)):
            yield RateChange(
                kind,
                name,
                panel.engine,
                wave,
                topic,
                calls.verdict[index],
                or_none(calls.p_value[index]),
                or_none(before.value[index]),
                or_none(after.value[index]),
                Interval.of(change[index], low[index], high[index]),
            )
