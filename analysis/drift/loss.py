"""What the loss of some answers could explain.

Draws seldom fail at random: it is the long answers that time out or are cut off, and asking again keeps
only the short ones. So the side that lost less is trimmed of its longest (or shortest) answers, at most
by as much as the other lost, until their lengths agree. These are Lee's bounds (2009), taken on length.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...queries.outcomes import OBSERVED
from ..measure import views
from ..measure.panel import NO_DRAW, Panel
from ..stats.arrays import Array, ratio

_LEAST_LOSS = 0.04
"""By which two sides must differ. Losing the longest 4% moves the mean length by a tenth of its spread."""
_SHORTER_BY, _LONGER_BY = 1.0, 2.5
"""Standard errors by which the side that lost more must differ in length. Shorter is the usual way."""
_PARTS_OF_THE_LOSS = (0.25, 0.5, 0.75, 1.0)  # that may have been selective


@dataclass(frozen=True)
class Losses:
    """Both are cells x waves, by the waves' order."""

    lost: Array  # attempts that failed, and rows that an import lacks
    kept: Array

    @classmethod
    def of(cls, panel: Panel, draws: pl.DataFrame, expected: dict[int, int]) -> "Losses":
        """`draws` are all of the engine's, with their wave's `order`, by which `expected` goes too."""
        cell = ["intent_id", "phrasing_id"]
        counts = draws.group_by(*cell, "order").agg(
            listed=pl.len(), attempts=pl.sum("attempt"), kept=pl.col("outcome").is_in(list(OBSERVED)).sum()
        )
        counts = counts.join(panel.cells.select("cell", *cell), cell)
        listed, attempts, kept = np.zeros((3, panel.cells.height, max(expected, default=0) + 1))
        place = counts["cell"].to_numpy(), counts["order"].to_numpy()
        listed[place], attempts[place], kept[place] = counts.select("listed", "attempts", "kept").to_numpy().T
        absent = np.zeros(listed.shape[1])
        for order, count in draws.group_by("order").len().rows():
            absent[order] = max(expected[order] - count, 0)
        # Absent rows are put down to the cells that have fewer than the fullest.
        room = (listed.max(axis=0, initial=0) - listed) * (listed > 0)
        return cls(attempts - kept + room * np.minimum(ratio(absent, room.sum(axis=0), 0), 1), kept)

    def by_cell(self, waves: Sequence[int]) -> Array:
        lost, kept = self.lost[:, waves].sum(axis=1), self.kept[:, waves].sum(axis=1)
        return ratio(lost, lost + kept, 0)

    def share(self, waves: Sequence[int]) -> float:
        """Among the cells that kept something: one that is lost whole is simply not compared."""
        lost, kept = self.lost[:, waves] * (self.kept[:, waves] > 0), self.kept[:, waves]
        return float(ratio(lost.sum(), lost.sum() + kept.sum(), 0))

    def gap(self, some: Sequence[int], others: Sequence[int]) -> float:
        return abs(self.share(some) - self.share(others))

    def most_alike(self, earlier: Sequence[int], wave: int) -> int:
        """The latest of these that lost about as much as the wave, or else the one that comes nearest."""
        return min(reversed(earlier), key=lambda each: max(self.gap([each], [wave]), _LEAST_LOSS))

    def are_alike(self, some: Sequence[int], others: Sequence[int]) -> bool:
        return self.gap(some, others) < _LEAST_LOSS


def evened(panel: Panel, before: Sequence[int], after: Sequence[int], losses: Losses) -> Panel | None:
    """The panel with one side trimmed, or None if the sides' losses and lengths give no cause for that."""
    lossy, other = sorted((list(before), list(after)), key=losses.share, reverse=True)
    if losses.are_alike(before, after) or views.LENGTH not in panel.views:
        return None
    other_slots = panel.slots(other)
    lossy_lengths, lengths = _lengths(panel, panel.slots(lossy)), _lengths(panel, other_slots)
    gap, error = _gap(lossy_lengths, lengths)
    if -_SHORTER_BY * error <= gap <= _LONGER_BY * error:
        return None

    excess = np.maximum(1 - ratio(1 - losses.by_cell(lossy), 1 - losses.by_cell(other), 1), 0)
    lengths[np.isnan(lossy_lengths).all(axis=1)] = np.nan  # a cell that was lost whole is not compared
    most = excess * (lengths == lengths).sum(axis=1)  # draws, per cell
    trims = list(_trims(np.sign(gap) * lengths, most))
    trim = min(trims, key=lambda each: abs(_gap(lossy_lengths, np.where(each, np.nan, lengths))[0]))
    dropped = np.zeros(panel.version.shape, bool)
    dropped[:, other_slots] = trim
    return panel.without(dropped)


def _trims(keys: Array, most: Array) -> Iterator[Array]:
    """Ways to drop the draws (cells x slots) with the lowest keys, given the `most` that each cell lost.

    A time limit cuts all cells at one length, and which of them had a long answer to lose is chance.
    So the draws are ranked over all cells, as well as within each.
    """
    overall = np.argsort(np.argsort(keys, axis=None, kind="stable")).reshape(keys.shape)  # NaN comes last
    within = np.argsort(np.argsort(keys, axis=1, kind="stable"), axis=1)
    for part in _PARTS_OF_THE_LOSS:
        yield overall < round(part * most.sum())
        yield within < _whole_numbers(part * most)[:, None]


def _lengths(panel: Panel, slots: Array) -> Array:
    """Cells x slots, with NaN for no answer."""
    values, there = panel.features(views.LENGTH, slots, panel.version[:, slots] != NO_DRAW)
    return np.where(there, values[..., 0].astype(np.float64), np.nan)


def _gap(one: Array, other: Array) -> tuple[float, float]:
    """How much longer the first side's answers are within their cells, and the standard error of that."""
    counts = np.stack([(side == side).sum(axis=1) for side in (one, other)])  # sides x cells
    means = ratio(np.stack([np.nansum(side, axis=1) for side in (one, other)]), counts, 0)
    weights = ratio(counts.prod(axis=0), counts.sum(axis=0), 0)
    squares = sum(
        np.nansum((side - mean[:, None]) ** 2) for side, mean in zip((one, other), means, strict=True)
    )
    variance = ratio(squares, np.maximum(counts - 1, 0).sum(), 0)
    gap = ratio(weights @ (means[0] - means[1]), weights.sum(), 0)
    return float(gap), float(np.sqrt(ratio(variance, weights.sum(), 0)))


def _whole_numbers(amounts: Array) -> Array:
    """Rounded so that their sum is kept."""
    return np.diff(np.round(np.cumsum(amounts)), prepend=0)
