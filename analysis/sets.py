"""Many sets of strings at once, and how alike they are."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from .arrays import Array, ratio


@dataclass(frozen=True)
class Sets:
    """Set i holds names[ids[offsets[i]:offsets[i + 1]]], in order and perhaps with repeats."""

    offsets: Array
    ids: Array
    names: pl.Series
    known: Array  # False where there is no set at all, which differs from an empty one

    @classmethod
    def of(cls, lists: pl.Series) -> Self:
        items = lists.explode(empty_as_null=False, keep_nulls=False).cast(
            pl.Categorical(pl.Categories.random())
        )
        ids = items.to_physical().to_numpy()
        place = np.zeros(int(ids.max()) + 1 if len(ids) else 0, np.int64)
        place[ids] = np.arange(len(ids))
        sizes = lists.list.len().fill_null(0).to_numpy()
        offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        return cls(offsets, ids, items.gather(place).cast(pl.String), lists.is_not_null().to_numpy())

    def through(self, parts: pl.Series) -> "Sets":
        """Replaces each name by its list in `parts`, so that a name is taken apart once, however common."""
        inner = Sets.of(parts)
        sizes = np.diff(inner.offsets).astype(np.int32)[self.ids]
        ends = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        taken = np.repeat(inner.offsets[self.ids] - ends[:-1], sizes)
        taken += np.arange(len(taken))
        return Sets(ends[self.offsets], inner.ids[taken], inner.names, self.known)

    def only(self, kept: pl.Series) -> "Sets":
        """Without the names that `kept` marks False."""
        taken = np.flatnonzero(kept.to_numpy()[self.ids])
        return Sets(np.searchsorted(taken, self.offsets), self.ids[taken], self.names, self.known)

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.known), dtype=np.int32), np.diff(self.offsets))

    def overlap(self, rows: slice) -> Array:
        """How many names each two of these sets share. The diagonal holds their sizes."""
        start, stop = rows.start, rows.stop
        span = slice(self.offsets[start], self.offsets[stop])
        ids = self.ids[span]
        used = np.zeros(len(self.names), bool)
        used[ids] = True
        present = np.flatnonzero(used)
        column = np.empty(len(used), np.int32)
        column[present] = np.arange(len(present))
        has = np.zeros((stop - start, len(present)), np.float32)  # exact for counts below 2**24
        has.ravel()[(self.owners[span] - start) * np.int64(len(present)) + column.take(ids)] = 1
        return has @ has.T

    def hashed(self, width: int) -> Array:
        """One row per set, counting its names in `width` buckets that are the same on every machine."""
        buckets = np.fromiter(map(zlib.crc32, self.names.cast(pl.Binary).to_list()), np.int64) % width
        counts = np.bincount(
            self.owners.astype(np.int64) * width + buckets[self.ids], minlength=len(self.known) * width
        )
        return counts.reshape(-1, width).astype(np.float32)


def jaccard(overlap: Array, known: Array) -> Array:
    """NaN for two empty sets. A set that is not known has NaN throughout, on the diagonal too."""
    shared = overlap.astype(np.float64)
    sizes = shared.diagonal()
    similarity = ratio(shared, sizes[:, None] + sizes - shared)
    np.fill_diagonal(similarity, 1)
    similarity[~known] = similarity[:, ~known] = np.nan
    return similarity
