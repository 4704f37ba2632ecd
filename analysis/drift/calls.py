"""Which of a contrast's cells, or of its rates, have changed, with the false discovery rate held."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..measure.views import Form, View
from ..stats.arrays import Array, in_parts, ratio
from ..stats.discoveries import FALSE_DISCOVERY_RATE, seqstep, winning_p
from ..stats.discrepancy import (
    centred_in_groups,
    pairs_of,
    permutation_p,
    pooled_over_groups,
    squared_excess,
    u_centred,
)
from ..stats.splits import quadratic
from ..verdict import Verdict
from .contrast import Contrast

_SPLITS_OF_A_CELL = 400
"""Where splits are sampled. A cell's p need only be told from 0.025, and is wanted in every wave."""


@dataclass(frozen=True)
class Calls:
    p_value: Array  # NaN where there were too few draws to test
    verdict: list[Verdict]

    @classmethod
    def of(cls, p: Array, promise: Array, splits: int) -> Self:
        """`promise` puts the tests in order, and must not depend on the real labels."""
        hopeless = np.isnan(p) | (winning_p(splits) > FALSE_DISCOVERY_RATE)
        verdicts = [Verdict.UNDECIDABLE if cannot else Verdict.NO_CHANGE_FOUND for cannot in hopeless]
        for index in np.flatnonzero(seqstep(p, promise, splits)):
            verdicts[index] = Verdict.CHANGED
        return cls(p, verdicts)

    @classmethod
    def undecidable(cls, count: int) -> Self:
        return cls(np.full(count, np.nan), [Verdict.UNDECIDABLE] * count)


class CellCalls(NamedTuple):
    calls: Calls
    channels: list[str | None]  # in which each cell moved most


def call_cells(contrast: Contrast) -> CellCalls:
    """Which cells differ beyond their own noise."""
    count = len(contrast.use)
    if contrast.p_floor == 1:
        return CellCalls(Calls.undecidable(count), [None] * count)
    tested = [view for view in contrast.views if view.tests_cells]
    splits = contrast.slot_splits[: _SPLITS_OF_A_CELL if contrast.is_sampled else None]
    total = np.zeros((count, len(splits)), np.float32)
    real_excess = np.zeros((count, 1 + len(tested)))  # the first column leads where no view does
    for column, view in enumerate(tested, 1):
        excess = excess_by_cell(contrast, view, splits)
        total += excess
        real_excess[:, column] = excess[:, 0]
    p = np.where(_has_two_a_side(contrast, contrast.use), permutation_p(total), np.nan)
    channels = [None, *(view.reported_as for view in tested)]
    leading = [channels[column] for column in real_excess.argmax(axis=1)]
    return CellCalls(Calls.of(p, total.max(axis=1), len(splits)), leading)


def uncalled_cells(contrast: Contrast) -> CellCalls:
    """What `call_cells` gives if no cell differs, at none of its cost."""
    p = np.where(_has_two_a_side(contrast, contrast.use), 1, np.nan)
    return CellCalls(Calls.of(p, np.zeros(len(p)), round(1 / contrast.p_floor)), [None] * len(p))


def excess_by_cell(contrast: Contrast, view: View, splits: Array) -> Array:
    """Cells x splits: how far each cell's discrepancy stands out among its own. `splits` are of slots."""
    if view.form is Form.LIKENESS:
        matrices, there = contrast.likeness[view]
    else:
        values, there = contrast.features(view)
        values = centred_in_groups(values, there).astype(np.float32)
        matrices = values @ values.transpose(0, 2, 1) * pairs_of(there)
    centred = u_centred(matrices, there)
    excess = np.zeros((len(centred), len(splits)), np.float32)
    for cells in in_parts(np.flatnonzero(centred.any(axis=(1, 2))), splits.size):
        late = there[cells].astype(np.float32) @ splits.T  # cells x splits
        early = there[cells].sum(axis=1, keepdims=True, dtype=np.float32) - late
        # Equal variance under every split, however the missing draws fall.
        spread = np.sqrt(late * (late - 1) * early * (early - 1))
        excess[cells] = squared_excess(ratio(quadratic(splits, centred[cells]), spread, 0))
    return excess


def call_rates(contrast: Contrast, values: Array, there: Array) -> Calls:
    """`values` is cells x slots x rates; `there` is the same, as rates may cover different cells."""
    count = values.shape[2]
    if contrast.p_floor == 1:
        return Calls.undecidable(count)
    kept = values * there
    sums = np.hstack([pooled_over_groups(kept[..., [rate]], there[..., rate]) for rate in range(count)])
    splits, draws = contrast.slot_splits, there.sum(axis=0)  # draws and sums are slots x rates
    late = splits @ draws
    shift = ratio((splits @ sums) ** 2, late * (draws.sum(axis=0) - late), 0).T  # rates x splits
    standardised = ratio(shift, shift.mean(axis=1, keepdims=True), 0)
    p = np.where(_has_two_a_side(contrast, draws.T > 0), permutation_p(standardised), np.nan)
    # The promise is the largest shift that any split gives, against the scatter of draws within their cells.
    kept = kept.astype(np.float64)
    scatter = (kept**2).sum(axis=(0, 1)) - ratio(kept.sum(axis=1) ** 2, there.sum(axis=1), 0).sum(axis=0)
    return Calls.of(p, ratio(shift.max(axis=1) * draws.sum(axis=0) ** 2, scatter, 0), len(splits))


def _has_two_a_side(contrast: Contrast, there: Array) -> Array:
    """`there` is (..., slots)."""
    return np.minimum(there[..., contrast.late].sum(axis=-1), there[..., ~contrast.late].sum(axis=-1)) >= 2
