"""What measuring gives for one cell. Every statistic starts from this, and never reads the texts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from ..stats import triangle
from ..stats.arrays import Array
from . import views
from .sets import jaccard
from .views import View

IDENTICAL, ABSENT = 240, 255
"""Likeness is kept in a byte a pair, up to IDENTICAL, which keeps thirds, quarters and fifths exact."""
_COSINE_DIGITS = 6  # beyond these, machines differ
_ROUNDING = 1e-3  # so that a third, less a rounding error, is still 80


@dataclass(frozen=True)
class Measured:
    """One cell's draws, in the order of their frame. What holds for two draws is kept as a triangle."""

    overlaps: dict[View, Array]  # how many names two draws share; -1 if either has no set
    wording: dict[View, Array]  # likeness that is more than an overlap, as bytes
    features: dict[View, Array]  # draws x features; NaN for no value

    @cached_property
    def similarities(self) -> dict[View, Array]:
        """For the floor method. NaN stands for no value."""
        found = {view: jaccard(overlap) for view, overlap in self.overlaps.items()}
        if views.EMBEDDING in self.features:
            vectors = self.features[views.EMBEDDING].astype(np.float64)
            found[views.MEANING] = np.round(triangle.packed(vectors @ vectors.T), _COSINE_DIGITS)
        return found

    @property
    def likeness(self) -> dict[View, Array]:
        """For the verdicts, as bytes."""
        return {
            view: self.wording[view] if view in self.wording else as_bytes(self.similarities[view])
            for view in self.similarities | self.wording
        }

    def blank(self) -> "Measured":
        """The same draws, with no value anywhere."""
        return Measured(
            {view: np.full_like(values, -1) for view, values in self.overlaps.items()},
            {view: np.full_like(values, ABSENT) for view, values in self.wording.items()},
            {view: np.full_like(values, np.nan) for view, values in self.features.items()},
        )


Measure = Callable[[pl.DataFrame], Iterable[Measured]]
"""Takes some whole cells of one engine, as `arranged` gives them, and measures each.

A cell's numbers must not depend on which other cells come with it. The call is made on the caller's thread,
but its result is iterated on another.
"""


def row_spans(labels: pl.Series) -> list[slice]:
    """The stretches of rows that have one label, such as each cell's."""
    stops = labels.rle().struct.field("len").cum_sum().to_list()
    return [slice(*ends) for ends in pairwise([0, *stops])]


def as_bytes(similarity: Array) -> Array:
    """Two empty sets are alike here, or an engine that stops citing would go unseen."""
    likeness = (np.fmax(np.fmin(similarity, 1), 0) * IDENTICAL + _ROUNDING).astype(np.uint8)
    if (absent := np.isnan(triangle.diagonal(similarity))).any():
        likeness[np.logical_or(*triangle.of_both(absent))] = ABSENT
    return likeness
