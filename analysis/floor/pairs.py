"""The floor method for one cell: its waves' floors, and each pair of its waves."""

from dataclasses import dataclass

import numpy as np

from ..stats import triangle
from ..stats.arrays import Array, in_parts, median


@dataclass(frozen=True)
class Figures:
    """Each has a row per channel. A study has millions of pairs of waves, so nothing derived is kept."""

    own_floor: Array  # per group
    floor: Array  # per pair of groups, as are the rest
    across: Array
    counts: Array  # three such: the pairs of answers within groups, across them, and of two empty sets


class CellWaves:
    """A cell's answers in groups, each of one wave and one version (a wording under a set-up)."""

    def __init__(self, answered: Array, wave: Array, version: Array) -> None:
        rows = np.flatnonzero(answered)
        opens = (np.diff(wave[rows], prepend=-1) != 0) | (np.diff(version[rows], prepend=-1) != 0)
        starts = np.flatnonzero(opens)
        self.first = rows[starts]  # per group, as are `wave`, `version` and `draws`
        self.wave, self.version = wave[self.first], version[self.first]
        self.draws = np.diff(starts, append=len(rows))
        group = np.cumsum(opens) - 1
        self.members = np.full((len(starts), self.draws.max()), -1)  # groups x their rows, padded with -1
        self.members[group, np.arange(len(rows)) - starts[group]] = rows
        comparable = (self.version[:, None] == self.version) & (self.wave[:, None] < self.wave)
        # Per pair of groups that can be compared: its two groups, and whether it has the cell's last version.
        self.early, self.late = np.array(np.nonzero(comparable), np.int32)
        self.newest = self.version[self.early] == self.version[-1]

    def widest(self) -> int | None:
        """The pair that stands for the cell: the first and the last wave of its newest version."""
        pairs = np.flatnonzero(self.newest)
        return int(pairs[self.early[pairs] == self.early[pairs[0]]][-1]) if len(pairs) else None

    def rows(self, group: int) -> Array:
        return self.members[group, : self.draws[group]]

    def measure(self, similarities: Array) -> Figures:
        """`similarities` has a triangle per channel."""
        padded = np.pad(similarities, ((0, 0), (0, 1)), constant_values=np.nan)

        def between(one: Array, other: Array) -> Array:
            return padded.take(np.where((one < 0) | (other < 0), -1, triangle.place(one, other)), axis=1)

        members, width = self.members, self.members.shape[1]
        within = between(*(members[:, side] for side in np.triu_indices(width, 1)))
        parts = []
        for pairs in in_parts(np.arange(len(self.early)), len(similarities) * width**2):
            early, late = self.early[pairs], self.late[pairs]
            across = between(members[early].repeat(width, axis=1), np.tile(members[late], width))
            floor = median(np.concatenate([within[:, early], within[:, late]], axis=2))
            parts.append((floor, median(across), _count(across)))
        floor, across, across_pairs = map(np.hstack, zip(*parts, strict=True))
        within_pairs, known = (
            counts[:, self.early] + counts[:, self.late]
            for counts in (_count(within), _count(between(members, members)))
        )
        counts = np.stack(
            [within_pairs, across_pairs, known * (known - 1) // 2 - within_pairs - across_pairs]
        )
        return Figures(
            median(within), floor, across, counts.astype(np.min_scalar_type(counts.max(initial=0)))
        )


def _count(values: Array) -> Array:
    return np.count_nonzero(values == values, axis=-1).astype(np.int32)


def gap_statistics(gaps: Array, across: Array) -> dict[str, float] | None:
    """Similarity at the longest gap minus that at the shortest, under each rule for rows that tie on gap."""
    usable = ~np.isnan(gaps + across)
    gaps, across = gaps[usable], across[usable]
    if len(gaps) == 0 or gaps.min() == gaps.max():
        return None
    long, short = across[gaps == gaps.max()], across[gaps == gaps.min()]
    return {
        "first": long[0] - short[0],
        "last": long[-1] - short[-1],
        "mean": long.mean() - short.mean(),
        "least_drift": long.max() - short.min(),
        "most_drift": long.min() - short.max(),
        "tied": float(len(long) > 1 or len(short) > 1),
    }
