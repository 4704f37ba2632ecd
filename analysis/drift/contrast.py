"""The one test: do these sittings differ from those by more than sittings differ among themselves?

Each view of the answers gives a matrix of how alike the sittings are, centred within cells. Its statistic
is an unbiased maximum mean discrepancy between the two groups. Views are standardised over all splits of
the sittings, and the squares of their excesses are summed. That sum is ranked once, so more views buy no
more alarms.
"""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from ...queries.settings.study import Channel, Settings
from ..measure import views
from ..measure.panel import Panel, Values, of_last_version
from ..measure.views import Form, View
from ..rows import Interval
from ..stats.arrays import Array, ratio
from ..stats.discrepancy import (
    centred_in_groups,
    pairs_of,
    permutation_p,
    pooled_over_groups,
    squared_excess,
    u_centred,
)
from ..stats.intervals import Estimate, combined, tabulated
from ..stats.splits import all_splits, distinct_splits, quadratic, random_splits
from .shape import outline_of, shape_of, whitening

MOST_SPLITS = 2000
"""Beyond these, splits are sampled. It is enough for p to pass 0.05 among a hundred engines."""
_CELL_WEIGHT_DAMPING = 3
"""A cell is divided by its own swing plus this many mean swings: a wide one counts more, but drowns none."""
_EFFECT_DIGITS = 6  # beyond these, machines differ


def smallest_p(early: int, late: int) -> float:
    """What these numbers of sittings allow. With one on a side there is no noise to test against."""
    return 1 / min(distinct_splits(early, late), MOST_SPLITS) if min(early, late) >= 2 else 1.0


class Contrast:
    """Earlier waves against later ones. A cell counts with the version that it had last, if both have it.

    The units that are dealt between the two sides are sittings.
    """

    def __init__(
        self,
        panel: Panel,
        before: Sequence[int],
        after: Sequence[int],
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.panel, self._rng = panel, rng
        early_slots = panel.slots(before)
        slots = np.concatenate([early_slots, panel.slots(after)])
        is_late = np.arange(len(slots)) >= len(early_slots)
        use, _ = of_last_version(panel.version[:, slots])
        # Per cell, whether it is compared.
        self.cells: Array = np.any(use[:, is_late], axis=1) & np.any(use[:, ~is_late], axis=1)
        use &= self.cells[:, None]

        filled = use.any(axis=0)
        self.slots = slots[filled]
        self.use = use[:, filled]  # cells x slots
        self.late = is_late[filled]  # per slot
        labels = panel.sitting[self.slots].astype(np.int64)
        self.unit = np.cumsum(np.diff(labels, prepend=-1) != 0) - 1  # per slot
        self.sizes = len(set(self.unit[~self.late])), len(set(self.unit[self.late]))
        self.is_sampled = distinct_splits(*self.sizes) > MOST_SPLITS
        self.p_floor = smallest_p(*self.sizes)
        self.views = [view for view in panel.views if view.is_on(settings)]

    @cached_property
    def splits(self) -> Array:
        """Splits x units, 1 for late, with the real split first."""
        if self.is_sampled:
            return self.sampled_splits()
        return all_splits(*self.sizes)[: distinct_splits(*self.sizes)]

    def sampled_splits(self) -> Array:
        """The real split, and then others that are drawn anew on each call."""
        early, late = self.sizes
        real = (np.arange(early + late) >= early).astype(np.float32)
        return np.vstack([real, random_splits(early, late, MOST_SPLITS - 1, self._rng)])

    @cached_property
    def slot_splits(self) -> Array:
        """Splits x slots."""
        return self.splits[:, self.unit]

    @cached_property
    def likeness(self) -> dict[View, Values]:
        wanted = [view for view in self.views if view.form is Form.LIKENESS]
        return {view: self.panel.likeness(view, self.slots, self.use) for view in wanted}

    def features(self, view: View) -> Values:
        if view not in (views.SHAPE, views.OUTLINE):
            return self.panel.features(view, self.slots, self.use)
        likeness = [self.likeness[view] for view in (views.TEXT, views.OPENING)]
        values, there = shape_of(self.features(views.LENGTH), self.features(views.STYLE), likeness)
        centred = centred_in_groups(values, there).astype(np.float32)
        if view is views.OUTLINE:
            return Values(outline_of(centred), there)
        rows = centred.reshape(there.size, -1).astype(np.float64)
        return Values(centred @ whitening(rows.T @ rows / max(there.sum(), 1)), there)

    def release(self) -> None:
        """Frees the largest arrays; they are worked out again if needed."""
        vars(self).pop("likeness", None)

    @cached_property
    def p_value(self) -> float:
        if self.p_floor == 1 or not self._excess_by_view:
            return 1.0
        return float(permutation_p(np.sum(list(self._excess_by_view.values()), axis=0)))

    @property
    def leading_view(self) -> View | None:
        if self.p_value == 1:
            return None
        return max(self._excess_by_view, key=lambda view: self._excess_by_view[view][0])

    def leading_channel(self) -> str | None:
        return self.leading_view and self.leading_view.reported_as

    def discrepancies(self, chosen: Collection[View], groups: Sequence[Sequence[int]]) -> Array:
        """Groups x groups of waves: how far apart each two lie, with each of these views counting alike."""
        wave = self.panel.wave[self.slots[np.unique(self.unit, return_index=True)[1]]]
        member = np.array([np.isin(wave, waves) for waves in groups], float)  # groups x units
        sums = np.zeros((len(groups), len(groups)))
        for matrix in self.unit_matrices(chosen).values():
            sums += member @ ratio(matrix, np.linalg.norm(matrix), 0) @ member.T
        sizes = member.sum(axis=1)
        means = ratio(sums, np.outer(sizes, sizes) - np.diag(sizes))
        return np.add.outer(means.diagonal(), means.diagonal()) - 2 * means

    @cached_property
    def _excess_by_view(self) -> dict[View, Array]:
        """One figure per split."""
        tested = [view for view in self.views if view.tests_engines]
        matrices = self.unit_matrices(
            [*tested, views.SHAPE, views.OUTLINE] if views.TEXT in tested else tested
        )
        if not matrices:
            return {}
        statistics = quadratic(self.splits, np.array(list(matrices.values())))  # views x splits
        return dict(zip(matrices, squared_excess(statistics), strict=True))

    def unit_matrices(self, chosen: Collection[View]) -> dict[View, Array]:
        """Per view that varies at all: units x units, U-centred."""
        by_slot = {view: self._slot_matrix(view) for view in chosen}
        varied = [(view, matrix, there) for view, (matrix, there) in by_slot.items() if matrix.any()]
        if not varied:
            return {}
        found, matrices, there = zip(*varied, strict=True)
        member = np.eye(sum(self.sizes), dtype=np.float32)[self.unit]  # slots x units
        draws = np.sum(there, axis=1) @ member  # views x units
        by_unit = member.T @ np.array(matrices, np.float64) @ member
        # Scaling by the draws present keeps a thinly captured sitting exchangeable with a full one.
        scale = ratio(1, np.sqrt(draws), 0)
        by_unit *= scale[:, :, None] * scale[:, None, :] * pairs_of(draws > 0)
        return dict(zip(found, u_centred(by_unit, draws > 0), strict=True))

    def _slot_matrix(self, view: View) -> tuple[Array, Array]:
        """Slots x slots, summed over the cells, and which draws (cells x slots) the view has."""
        if view.form is Form.FEATURES:
            values, there = self.features(view)
            sums = pooled_over_groups(values, there)
            return sums @ sums.T, there
        values, there = self.likeness[view]
        centred = u_centred(values, there)
        swing = np.sqrt(np.einsum("cij,cij->c", centred, centred))
        damping = _CELL_WEIGHT_DAMPING * swing.sum() / max(np.count_nonzero(swing), 1)
        return np.tensordot(ratio(1, swing + damping, 0).astype(np.float32), centred, 1), there

    def effects(self) -> dict[Channel, Interval]:
        found = {channel: self.effect(view) for channel, view in views.OF_CHANNEL.items()}
        return {channel: effect for channel, effect in found.items() if effect}

    def effect(self, view: View) -> Interval | None:
        """Mean likeness within the groups minus that between them."""
        if view not in self.likeness or not self.cells.any():
            return None
        excess, weights = self._excess_of_draws(view)
        if not weights.any():
            return None
        weighted = excess * weights
        parts = [self.estimate(weighted[:, side], weights[:, side], side) for side in (~self.late, self.late)]
        _, low, high = combined(parts, [0.5, 0.5], reach=2)
        return Interval.of(*_rounded(np.array([weighted.sum() / weights.sum(), low, high])))

    def _excess_of_draws(self, view: View) -> tuple[Array, Array]:
        """Cells x slots: each draw's likeness to its own group less that to the other, and its weight."""
        values, there = self.likeness[view]
        sides = np.stack([~self.late, self.late], axis=1).astype(np.float32)  # slots x 2
        own, slots = self.late.astype(int), np.arange(len(self.late))
        totals, counts = values @ sides, there @ sides
        there = there & (counts >= 2).all(axis=1, keepdims=True)
        counts = np.maximum(counts, 2).astype(np.float64)
        to_own = totals[:, slots, own] / (counts[:, own] - 1)
        to_other = totals[:, slots, 1 - own] / counts[:, 1 - own]
        return to_own - to_other, there / counts[:, own]  # every cell counts the same

    def estimate(self, top: Array, bottom: Array, side: Array) -> Estimate:
        """A ratio of sums over (..., cells, the slots of one side)."""
        return Estimate.of(*(tabulated(part, self.panel.intent, self.unit[side]) for part in (top, bottom)))


def _rounded(effects: Array) -> Array:
    return np.clip(effects, -1, 1).round(_EFFECT_DIGITS) + 0  # adding 0 takes the sign off -0.0
