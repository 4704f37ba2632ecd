"""The one test: do these sittings differ from those by more than sittings differ among themselves?

Each view of the answers gives a matrix of how alike the sittings are, centred within cells. Its statistic
is the likeness within the later group, U-centred (Székely and Rizzo 2014) so that it is an unbiased maximum
mean discrepancy at any group sizes. Views are standardised over all splits of the sittings, and the
squares of their positive scores are summed. That sum is ranked once, so more views buy no more alarms.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...queries.settings.study import Settings
from ..measure.panel import Panel, pairs_of
from ..stats.arrays import Array, ratio
from ..stats.intervals import Estimate, combined, tabulated
from ..stats.splits import all_splits, distinct_splits, quadratic, random_splits

SPLITS = 2000
LIKENESS = ("text", "opening", "sources", "domains", "brands", "meaning")
POOLED = ("habits", "ends", "citing", "mentions", "presence", "topics")
"""Features that are summed over cells before they are compared, so that a shift which cells share adds up."""
_CHANNELS = {"citing": "domains", "mentions": "brands", "topics": "meaning"}
_CHANNELS |= dict.fromkeys(("opening", "habits", "ends", "shape", "length"), "text")


def channel_of(view: str) -> str:
    return _CHANNELS.get(view, view)


def smallest_p(early: int, late: int) -> float:
    return 1 / min(distinct_splits(early, late), SPLITS) if min(early, late) >= 2 else 1.0


class Contrast:
    """Earlier waves against later ones. A cell counts with the version that it had last, if both have it."""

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
        early, late = panel.slots(before), panel.slots(after)
        slots = np.concatenate([early, late])
        versions = panel.version[:, slots]
        last = len(slots) - 1 - np.argmax(versions[:, ::-1] >= 0, axis=1)
        use = (versions >= 0) & (versions == versions[np.arange(len(versions)), last][:, None])
        is_late = np.arange(len(slots)) >= len(early)
        self.cells = use[:, is_late].any(axis=1) & use[:, ~is_late].any(axis=1)
        use &= self.cells[:, None]
        filled = use.any(axis=0)
        self.slots, self.use, self.late = slots[filled], use[:, filled], is_late[filled]
        labels = (panel.wave if whole_waves else panel.sitting)[self.slots].astype(np.int64)
        self.unit = np.cumsum(np.diff(labels, prepend=-1) != 0) - 1
        self.sizes = len(set(self.unit[~self.late])), len(set(self.unit[self.late]))
        self._member = np.eye(sum(self.sizes), dtype=np.float32)[self.unit]
        self.p_floor = smallest_p(*self.sizes)
        chosen = settings.analysis.channels
        self.views = [view for view in panel.views if channel_of(view) in chosen or ":" in view]

    @cached_property
    def splits(self) -> Array:
        """Splits x units, with the real split first."""
        early, late = self.sizes
        if (count := distinct_splits(early, late)) <= SPLITS:
            return all_splits(early, late)[:count]
        real = (np.arange(early + late) >= early).astype(np.float32)
        return np.vstack([real, random_splits(early, late, SPLITS - 1, self._rng)])

    @cached_property
    def slot_splits(self) -> Array:
        return self.splits[:, self.unit]

    @cached_property
    def likeness(self) -> dict[str, tuple[Array, Array]]:
        return {
            view: self.panel.likeness(view, self.slots, self.use) for view in self.views if view in LIKENESS
        }

    @property
    def _tested(self) -> dict[str, tuple[Array, Array]]:
        """Long answers share an opening by rare coincidence, so that is no view of a whole engine."""
        return {view: values for view, values in self.likeness.items() if view != "opening"}

    @property
    def unscored(self) -> bool:
        """Whether there are only replies to batteries, and no score among them."""
        views = ("battery:level", "length")
        return views[0] in self.views and not any(
            self.panel.features(view, self.slots, self.use)[1].any() for view in views
        )

    def release(self) -> None:
        """Frees the largest arrays; they are worked out again if needed."""
        vars(self).pop("likeness", None)

    def features(self, view: str) -> tuple[Array, Array]:
        return self.panel.features(view, self.slots, self.use)

    @cached_property
    def _matrices(self) -> dict[str, Array]:
        """Per view that varies at all: units x units, in the view's own scale and per pair of draws."""
        found = [view for view in self._slot_matrices() if view[1].any()]
        if not found:
            return {}
        views, matrices, there = zip(*found, strict=True)
        # Scaling by the draws present keeps a thinly captured sitting exchangeable with a full one.
        draws = np.sum(there, axis=1) @ self._member
        scale = ratio(1, np.sqrt(draws), 0)
        by_unit = self._member.T @ np.array(matrices, np.float64) @ self._member
        by_unit *= scale[:, :, None] * scale[:, None, :] * pairs_of(draws > 0)
        return dict(
            zip(views, u_centred(by_unit, draws > 0) / draws.mean(axis=1)[:, None, None], strict=True)
        )

    def _slot_matrices(self) -> Iterator[tuple[str, Array, Array]]:
        for view, (values, there) in self._tested.items():
            centred = u_centred(values, there)
            # A cell with wide swings counts for more, but cannot drown the others.
            size = np.sqrt(np.einsum("cij,cij->c", centred, centred))
            weights = ratio(1, size + 3 * size.sum() / max(np.count_nonzero(size), 1), 0)
            yield view, np.tensordot(weights.astype(np.float32), centred, 1), there
        for view in self.views:
            if view in POOLED or view == "length" or ":" in view:
                values, there = self.features(view)
                sums = pooled(values, there)
                yield view, sums @ sums.T, there
        if "text" in self.likeness:
            # How long an answer is, and how typical of its cell; U-centring takes the latter out of "text".
            lengths, there = self.features("length")
            others = there.sum(axis=1, keepdims=True) - 1
            typical = [ratio(self.likeness[view][0].sum(axis=2), others, 0) for view in ("text", "opening")]
            shape = centred_in_cells(np.stack([lengths[..., 0], *typical], axis=-1), there)
            spread = np.sqrt((shape**2).sum(axis=1, keepdims=True))
            sums = ratio(shape, spread + 0.3 * spread.mean(axis=0), 0).sum(axis=0)
            yield "shape", sums @ sums.T, there

    @cached_property
    def _scores(self) -> dict[str, Array]:
        tested = {view: matrix for view, matrix in self._matrices.items() if view != "length"}
        if not tested:
            return {}
        return dict(zip(tested, scores(quadratic(self.splits, np.array(list(tested.values())))), strict=True))

    @cached_property
    def p_value(self) -> float:
        if self.p_floor == 1 or not self._scores:
            return 1.0
        return float(p_values(np.sum(list(self._scores.values()), axis=0)))

    def leading_channel(self) -> str | None:
        if self.p_value == 1:
            return None
        return channel_of(max(self._scores, key=lambda view: self._scores[view][0]))

    def step(self) -> dict[str, float]:
        """Per view, the groups' squared distance beyond noise, in a scale that lasts over waves."""
        early, late = self.sizes
        scale = (early + late - 1) * (early + late - 2) / (early * (early - 1) * late * (late - 1))
        sizes = {
            view: scale * float(quadratic(self.splits[:1], self._matrices[view])[0])
            if view in self._matrices
            else 0
            for view in self.views
            if view in POOLED or view == "length" or ":" in view
        }
        return sizes | {view: (self.effect(view, interval=False) or [np.nan])[0] for view in self._tested}

    def _excess(self, view: str) -> tuple[Array, Array]:
        """Per draw: its likeness to its own group less that to the other, and its weight."""
        values, there = self.likeness[view]
        sides = np.stack([~self.late, self.late], axis=1).astype(np.float32)
        own, slots = self.late.astype(int), np.arange(len(self.late))
        totals, counts = values @ sides, there @ sides
        there = there & (counts >= 2).all(axis=1, keepdims=True)
        counts = np.maximum(counts, 2).astype(np.float64)
        excess = totals[:, slots, own] / (counts[:, own] - 1) - totals[:, slots, 1 - own] / counts[:, 1 - own]
        return excess, there / counts[:, own]  # every cell counts the same

    def estimate(self, top: Array, bottom: Array, side: Array) -> Estimate:
        return Estimate.of(*(tabulated(x, self.panel.intent, self.unit[side]) for x in (top, bottom)))

    def effect(self, view: str, *, interval: bool = True) -> list[float] | None:
        """Mean likeness within the groups minus that between them, and then the ends of its interval."""
        if view not in self.likeness or not self.cells.any():
            return None
        excess, weights = self._excess(view)
        if not weights.any():
            return None
        figures = [(excess * weights).sum() / weights.sum()]
        if interval:
            sides = ~self.late, self.late
            parts = [self.estimate((excess * weights)[:, side], weights[:, side], side) for side in sides]
            figures += combined(parts, [0.5, 0.5], reach=2)[1:]
        return (np.clip(figures, -1, 1).round(6) + 0).tolist()


def u_centred(values: Array, there: Array) -> Array:
    """Makes every row sum to 0 off the diagonal. With fewer than four draws nothing is left."""
    count = there.sum(axis=-1, keepdims=True)
    rows = values.sum(axis=-1)
    means = ratio(rows - ratio(rows.sum(axis=-1, keepdims=True), 2 * (count - 1), 0), count - 2, 0).astype(
        values.dtype
    )
    centred = values - means[..., :, None]
    centred -= means[..., None, :]
    # What is left of equal values is rounding error, which must not be standardised into a signal.
    noise = 100 * np.finfo(values.dtype).eps * np.abs(means).max(axis=-1, initial=0)[..., None, None]
    return centred * (pairs_of(there & (count >= 4)) & (np.abs(centred) > noise))


def centred_in_cells(values: Array, there: Array) -> Array:
    means = ratio(values.sum(axis=1, keepdims=True, dtype=np.float64), there.sum(axis=1)[:, None, None], 0)
    centred = (values - means) * there[..., None]
    return np.where(np.abs(centred) > 1e-6, centred, 0)


def pooled(values: Array, there: Array) -> Array:
    """Slots x features: how far each slot's draws lie from their cells' means, summed over the cells."""
    means = ratio(values.sum(axis=1), there.sum(axis=1, keepdims=True), 0)
    sums = values.sum(axis=0) - there.T @ means
    return np.where(np.abs(sums) > 1e-5 * np.abs(means).sum(axis=0), sums, 0)


def scores(statistics: Array) -> Array:
    """Along the last axis: standardised, with only the excess counting, squared."""
    centred = statistics - statistics.mean(axis=-1, keepdims=True)
    return np.maximum(ratio(centred, centred.std(axis=-1, keepdims=True), 0), 0) ** 2


def p_values(total: Array) -> Array:
    """The share of splits that reach the real one. Scores that differ by rounding alone are ties."""
    return np.mean(total >= total[..., :1] * (1 - 1e-4) - 1e-9, axis=-1)
