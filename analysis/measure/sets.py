"""Many sets of strings at once, and how alike they are."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ..stats import triangle
from ..stats.arrays import Array


@dataclass(frozen=True)
class Sets:
    """Set i holds names[ids[offsets[i]:offsets[i + 1]]], in order and perhaps with repeats."""

    offsets: Array
    ids: Array
    names: pl.Series
    known: Array  # False where there is no set at all, which differs from an empty one

    @classmethod
    def of(cls, lists: pl.Series) -> Self:
        names = pl.Categories.random()
        items = lists.explode(empty_as_null=False, keep_nulls=False).cast(pl.Categorical(names))
        sizes = lists.list.len().fill_null(0).to_numpy()
        offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        return cls(offsets, items.to_physical().to_numpy(), names.to_series(), lists.is_not_null().to_numpy())

    def through(self, parts: pl.Series) -> "Sets":
        """Replaces each name by its list in `parts`, so that a name is taken apart once, however common."""
        inner = Sets.of(parts)
        sizes = np.diff(inner.offsets).take(self.ids)
        ends = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=ends[1:])
        taken = np.repeat(inner.offsets.take(self.ids) - ends[:-1], sizes)
        taken += np.arange(len(taken))
        return Sets(ends[self.offsets], inner.ids.take(taken), inner.names, self.known)

    def only(self, kept: pl.Series) -> "Sets":
        """Without the names that `kept` marks False."""
        taken = np.flatnonzero(kept.to_numpy().take(self.ids))
        return Sets(np.searchsorted(taken, self.offsets), self.ids.take(taken), self.names, self.known)

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.known), dtype=np.int32), np.diff(self.offsets))

    def overlap(self, rows: slice) -> Array:
        """A triangle of how many names each two of these sets share, or -1 if either is not known."""
        span, size = slice(self.offsets[rows.start], self.offsets[rows.stop]), rows.stop - rows.start
        ids, owners = self.ids[span], self.owners[span] - rows.start
        # Most names stand only once. They share a spare column, and count towards their set's size alone.
        repeated = np.flatnonzero(np.bincount(ids) > 1)
        column = np.full(len(self.names), len(repeated), np.int32)
        column[repeated] = np.arange(len(repeated))
        columns = column.take(ids)
        has = np.zeros((size, len(repeated) + 1), np.float32)  # exact for counts below 2**24
        has.ravel()[owners * np.int64(has.shape[1]) + columns] = 1
        shared = (has[:, :-1] @ has[:, :-1].T).astype(np.int32)
        shared.ravel()[:: size + 1] += np.bincount(owners[columns == len(repeated)], minlength=size)
        unknown = ~self.known[rows]
        shared[unknown] = shared[:, unknown] = -1
        return triangle.packed(shared)

    def hashed(self, width: int) -> Array:
        """One row per set, counting its names in `width` buckets that are the same on every machine."""
        buckets = np.fromiter(map(zlib.crc32, self.names.cast(pl.Binary).to_list()), np.int64) % width
        return self.counted(buckets, width)

    def counted(self, buckets: Array, width: int) -> Array:
        """One row per set, counting its names by their buckets, which are below `width`."""
        counts = np.bincount(
            self.owners * np.int64(width) + buckets.take(self.ids), minlength=len(self.known) * width
        )
        return counts.reshape(-1, width).astype(np.float32)


def jaccard(overlap: Array) -> Array:
    """NaN for two empty sets. A set that is not known has NaN throughout, on the diagonal too."""
    sizes = triangle.diagonal(overlap)
    with np.errstate(all="ignore"):
        similarity = overlap / (np.add(*triangle.of_both(sizes)) - overlap)
    similarity[triangle.place(*[np.flatnonzero(sizes == 0)] * 2)] = 1
    similarity[overlap < 0] = np.nan
    return similarity
