"""An engine's waves as periods, and what the monitor needs to know of each.

A period is a wave, or as many thin waves in a row as make three sittings. So the monitor reads a wave of
five sittings, and a wave for each day's one answer, in the same way.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ....queries.settings.study import Settings
from ...measure import views
from ...measure.panel import Panel, Values, of_last_version
from ...measure.views import Form, View
from ...stats.arrays import Array, ratio
from ...stats.discrepancy import centred_in_groups
from ..shape import shape_of

Period = tuple[int, ...]
"""Waves, by their order."""

PERIOD_SITTINGS = 3
"""With fewer, the likeness within a period rests on one pair of answers."""
WINDOW = 16
"""Periods that a look reads. Four months of weekly waves show an engine's pace, and let that pace change."""
WEEK = 7

_LEAST_DISTANCE = 1 / 2400
"""A tenth of the finest difference in likeness that is stored. It keeps a step from a fixed answer finite."""
_LEAST_LIKENESS = 0.05
"""Answers that share less than this share it by chance, and losing it means little."""
_STRAY_SHARE = 0.03
"""Added to a site's share before its root is taken, so that a stray citation or two is no large shift."""
_REPLACEMENT_DISCOUNT = 0.8
"""In turnover, one site takes another's place. This much of the largest opposite shift is taken off."""


class Means(NamedTuple):
    """One period's features."""

    version: Array  # per cell
    sums: dict[View, Array]  # cells x features
    counts: dict[View, Array]  # per cell
    shape_covariance: Array  # features x features, within cells


class Step(NamedTuple):
    """From one period to the next. Each array is stepped views x cells, with NaN for no value."""

    floor: Array  # likeness within the later period
    effect: Array  # likeness within the periods, less that between them
    loss: Array  # the same in log-odds, which makes one scale of fixed answers and of loose ones
    site_shift: float  # the largest change in the root of the share of all answers that cite one site
    site_shifts: Array  # that site's change in each cell, in the same direction


class Periods:
    """Works out each period and step once, though many looks read it."""

    def __init__(self, panel: Panel, settings: Settings, days: Mapping[int, float] | None = None) -> None:
        """`days` has each wave's date as a number. Waves without one count as a week apart."""
        self.panel, self.settings, self._days = panel, settings, {} if days is None else days
        self.views = [view for view in panel.views if view.is_on(settings)]
        self.stepped = [view for view in self.views if view.ordinary_loss]
        self.pooled = [view for view in self.views if view.moves_together]
        # Thin waves fall into periods in several ways, as the latest wave moves on.
        self.means = lru_cache(2 * PERIOD_SITTINGS * WINDOW)(self._means)
        self.step = lru_cache(4 * PERIOD_SITTINGS * WINDOW)(self._step)
        self.sittings = lru_cache(None)(self._sittings)

    def _sittings(self, wave: int) -> int:
        return len(set(self.panel.sitting[self.panel.wave == wave].tolist()))

    def of(self, waves: Sequence[int]) -> list[Period]:
        """The window that ends with the last of these waves. Its first period may be thin."""
        periods: list[Period] = []
        gathered: Period = ()
        for wave in reversed(waves):
            gathered = (wave, *gathered)
            if sum(map(self.sittings, gathered)) >= PERIOD_SITTINGS or wave == waves[0]:
                periods.insert(0, gathered)
                gathered = ()
                if len(periods) == WINDOW:
                    break
        return periods

    def days_between(self, earlier: int, later: int) -> float:
        if earlier in self._days and later in self._days:
            return self._days[later] - self._days[earlier]
        return WEEK * (later - earlier)

    def _means(self, period: Period) -> Means:
        slots = self.panel.slots(period)
        use, version = of_last_version(self.panel.version[:, slots])
        found = {view: self.panel.features(view, slots, use) for view in self.pooled}
        scatter = np.empty((0, 0))
        if views.TEXT in self.views:
            likeness = [self.panel.likeness(view, slots, use) for view in (views.TEXT, views.OPENING)]
            shape = shape_of(found[views.LENGTH], self.panel.features(views.STYLE, slots, use), likeness)
            found[views.SHAPE] = shape
            residuals = centred_in_groups(*shape).reshape(use.size, -1)
            scatter = residuals.T @ residuals / max(shape.there.sum(), 1)
        sums = {view: values.sum(axis=1) for view, (values, _) in found.items()}
        return Means(version, sums, {view: there.sum(axis=1) for view, (_, there) in found.items()}, scatter)

    def _step(self, before: Period, after: Period) -> Step:
        slots = self.panel.slots(before + after)
        use, _ = of_last_version(self.panel.version[:, slots])
        late = np.isin(self.panel.wave[slots], after)
        sides = np.stack([~late, late], axis=1).astype(np.float32)  # slots x 2
        distances = np.full((3, len(self.stepped), len(use)), np.nan)
        for row, view in enumerate(self.stepped):
            if view.form is Form.LIKENESS:
                distances[:, row] = _unlikeness(self.panel.likeness(view, slots, use), sides)
            else:
                distances[:, row] = _squared_distances(self.panel.features(view, slots, use), sides)
        early, later, between = distances
        # The looser side is the yardstick. An engine that favours a few answers for a week has lost nothing.
        within = np.maximum(early, later)
        loss = np.log((between + _LEAST_DISTANCE) / (within + _LEAST_DISTANCE))
        alike = [view.form is Form.LIKENESS for view in self.stepped]
        loss[alike] += np.log((1 - within[alike] + _LEAST_LIKENESS) / (1 - between[alike] + _LEAST_LIKENESS))
        return Step(1 - later, between - (early + later) / 2, loss, *self._site_shift(slots, use, sides))

    def _site_shift(self, slots: Array, use: Array, sides: Array) -> tuple[float, Array]:
        if views.DOMAIN_COUNTS not in self.views:
            return np.nan, np.zeros(len(use))
        values, there = self.panel.features(views.DOMAIN_COUNTS, slots, use)
        counts = there @ sides
        both = counts.min(axis=1) > 0
        if not both.any():
            return np.nan, np.zeros(len(use))
        if not values.any():
            return 0, np.zeros(len(use))
        # Cells x sides x sites: the share of answers that cite each.
        shares = (sides.T @ np.sign(values)) * ratio(both[:, None], counts, 0)[..., None]
        early, late = np.sqrt(shares.sum(axis=0) / both.sum() + _STRAY_SHARE)
        site = np.abs(late - early).argmax()
        way = np.sign(late[site] - early[site])
        shifts = way * (late - early)
        net = shifts[site] - _REPLACEMENT_DISCOUNT * max(-shifts.min(), 0)
        return float(net), way * (shares[:, 1, site] - shares[:, 0, site])


def _unlikeness(likeness: Values, sides: Array) -> Array:
    """Per cell, 1 less the mean likeness: within the earlier side, within the later, and between them."""
    sums = sides.T @ likeness.values @ sides
    early, late = (likeness.there @ sides).T
    pairs = np.stack([early * (early - 1), late * (late - 1), early * late])
    return 1 - ratio(np.stack([sums[:, 0, 0], sums[:, 1, 1], sums[:, 0, 1]]), pairs).round(6)


def _squared_distances(features: Values, sides: Array) -> Array:
    """The same as `_unlikeness`, with the mean squared distance between two answers' features."""
    values = features.values.astype(np.float64)
    counts = features.there @ sides  # cells x 2
    means = ratio(sides.T @ values, counts[..., None])
    variances = np.maximum(ratio((values**2).sum(axis=2) @ sides, counts) - (means**2).sum(axis=2), 0)
    between = variances.sum(axis=1) + ((means[:, 1] - means[:, 0]) ** 2).sum(axis=1)
    return np.vstack([ratio(2 * variances * counts, counts - 1).T, between]).round(6)
