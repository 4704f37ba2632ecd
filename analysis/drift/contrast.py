"""The one test: do these sittings differ from those by more than sittings differ among themselves?

Each view of the answers gives a matrix of how alike the sittings are, centred within cells. Its statistic
is an unbiased maximum mean discrepancy between the two groups. Views are standardised over all splits of
the sittings, and the squares of their excesses are summed. That sum is ranked once, so more views buy no
more alarms.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...queries.settings.study import Channel, Settings
from ..measure import views
from ..measure.panel import NO_DRAW, Panel, Values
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

MOST_SPLITS = 2000
"""Beyond these, splits are sampled. It is enough for p to pass 0.05 among a hundred engines."""
_CELL_WEIGHT_DAMPING = 3
"""A cell is divided by its own swing plus this many mean swings: a wide one counts more, but drowns none."""
_SHAPE_DAMPING = 0.3
"""The same for the shape of answers, where a cell that hardly varies must not be blown up."""
_EFFECT_DIGITS = 6  # beyond these, machines differ


def smallest_p(early: int, late: int) -> float:
    """What these numbers of sittings allow. With one on a side there is no noise to test against."""
    return 1 / min(distinct_splits(early, late), MOST_SPLITS) if min(early, late) >= 2 else 1.0


class Contrast:
    """Earlier waves against later ones. A cell counts with the version that it had last, if both have it.

    The units that are dealt between the two sides are sittings, or else whole waves.
    """

    def __init__(
        self,
        panel: Panel,
        before: Sequence[int],
        after: Sequence[int],
        settings: Settings,
        rng: np.random.Generator,
        *,
        whole_waves: bool = False,
    ) -> None:
        self.panel, self._rng = panel, rng
        early_slots = panel.slots(before)
        slots = np.concatenate([early_slots, panel.slots(after)])
        is_late = np.arange(len(slots)) >= len(early_slots)
        use = _of_last_version(panel.version[:, slots])
        # Per cell, whether it is compared.
        self.cells: Array = np.any(use[:, is_late], axis=1) & np.any(use[:, ~is_late], axis=1)
        use &= self.cells[:, None]

        filled = use.any(axis=0)
        self.slots = slots[filled]
        self.use = use[:, filled]  # cells x slots
        self.late = is_late[filled]  # per slot
        labels = (panel.wave if whole_waves else panel.sitting)[self.slots].astype(np.int64)
        self.unit = np.cumsum(np.diff(labels, prepend=-1) != 0) - 1  # per slot
        self.sizes = len(set(self.unit[~self.late])), len(set(self.unit[self.late]))
        self.p_floor = smallest_p(*self.sizes)
        self.views = [view for view in panel.views if view.is_on(settings)]

    @cached_property
    def splits(self) -> Array:
        """Splits x units, 1 for late, with the real split first."""
        early, late = self.sizes
        if (count := distinct_splits(early, late)) <= MOST_SPLITS:
            return all_splits(early, late)[:count]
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
        return self.panel.features(view, self.slots, self.use)

    def release(self) -> None:
        """Frees the largest arrays; they are worked out again if needed."""
        vars(self).pop("likeness", None)

    @cached_property
    def p_value(self) -> float:
        if self.p_floor == 1 or not self._excess_by_view:
            return 1.0
        return float(permutation_p(np.sum(list(self._excess_by_view.values()), axis=0)))

    def leading_channel(self) -> str | None:
        if self.p_value == 1:
            return None
        return max(self._excess_by_view, key=lambda view: self._excess_by_view[view][0]).reported_as

    @cached_property
    def _excess_by_view(self) -> dict[View, Array]:
        """One figure per split."""
        tested = {view: matrix for view, matrix in self._unit_matrices.items() if view.tests_engines}
        if not tested:
            return {}
        statistics = quadratic(self.splits, np.array(list(tested.values())))  # views x splits
        return dict(zip(tested, squared_excess(statistics), strict=True))

    @cached_property
    def _unit_matrices(self) -> dict[View, Array]:
        """Per view that varies at all: units x units, in the view's own scale and per pair of draws."""
        varied = [(view, matrix, there) for view, matrix, there in self._slot_matrices() if matrix.any()]
        if not varied:
            return {}
        found, matrices, there = zip(*varied, strict=True)
        member = np.eye(sum(self.sizes), dtype=np.float32)[self.unit]  # slots x units
        draws = np.sum(there, axis=1) @ member  # views x units
        by_unit = member.T @ np.array(matrices, np.float64) @ member
        # Scaling by the draws present keeps a thinly captured sitting exchangeable with a full one.
        scale = ratio(1, np.sqrt(draws), 0)
        by_unit *= scale[:, :, None] * scale[:, None, :] * pairs_of(draws > 0)
        centred = u_centred(by_unit, draws > 0) / draws.mean(axis=1)[:, None, None]
        return dict(zip(found, centred, strict=True))

    def _slot_matrices(self) -> Iterator[tuple[View, Array, Array]]:
        """Each view, with its slots x slots summed over the cells, and which draws (cells x slots) it has."""
        for view, (values, there) in self.likeness.items():
            if view.tests_engines:
                centred = u_centred(values, there)
                swing = np.sqrt(np.einsum("cij,cij->c", centred, centred))
                damping = _CELL_WEIGHT_DAMPING * swing.sum() / max(np.count_nonzero(swing), 1)
                yield view, np.tensordot(ratio(1, swing + damping, 0).astype(np.float32), centred, 1), there
        for view in self._pooled_views:
            values, there = self.features(view)
            sums = pooled_over_groups(values, there)
            yield view, sums @ sums.T, there
        if views.TEXT in self.likeness:
            sums, there = self._shape()
            yield views.SHAPE, sums @ sums.T, there

    @property
    def _pooled_views(self) -> list[View]:
        features = [view for view in self.views if view.form is Form.FEATURES]
        return [view for view in features if view.tests_engines or view is views.LENGTH]

    def _shape(self) -> tuple[Array, Array]:
        """Slots x 3: how long answers are, and how typical of their cell, which U-centring hides."""
        lengths, there = self.features(views.LENGTH)
        others = there.sum(axis=1, keepdims=True) - 1
        typical = [
            ratio(self.likeness[view].values.sum(axis=2), others, 0) for view in (views.TEXT, views.OPENING)
        ]
        shape = centred_in_groups(np.stack([lengths[..., 0], *typical], axis=-1), there)
        spread = np.sqrt((shape**2).sum(axis=1, keepdims=True))
        return ratio(shape, spread + _SHAPE_DAMPING * spread.mean(axis=0), 0).sum(axis=0), there

    def step(self) -> dict[View, float]:
        """Per view, the groups' squared distance beyond noise, in a scale that lasts over waves."""
        early, late = self.sizes
        scale = (early + late - 1) * (early + late - 2) / (early * (early - 1) * late * (late - 1))
        sizes = dict.fromkeys(self._pooled_views, 0.0)
        for view in sizes.keys() & self._unit_matrices.keys():
            sizes[view] = scale * float(quadratic(self.splits[:1], self._unit_matrices[view])[0])
        for view in self.likeness:
            if view.tests_engines:
                excess, weights = self._excess_of_draws(view)
                sizes[view] = float(_rounded(ratio((excess * weights).sum(), weights.sum())))
        return sizes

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


def _of_last_version(versions: Array) -> Array:
    """Cells x slots: which draws have the version of their cell's last one."""
    there = versions != NO_DRAW
    last = versions.shape[1] - 1 - np.argmax(there[:, ::-1], axis=1)
    return there & (versions == versions[np.arange(len(versions)), last][:, None])


def _rounded(effects: Array) -> Array:
    return np.clip(effects, -1, 1).round(_EFFECT_DIGITS) + 0  # adding 0 takes the sign off -0.0
