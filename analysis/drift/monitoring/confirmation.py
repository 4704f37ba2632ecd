"""Whether what the monitor's tests point to is also beyond the noise of sittings, by permuting those."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...stats.arrays import Array
from ...stats.discrepancy import permutation_p, squared_excess
from ...stats.splits import all_splits, distinct_splits, quadratic
from ..calls import excess_by_cell
from ..contrast import MOST_SPLITS, Contrast
from .window import Sign

_SPLITS_THAT_REACH = 20
"""So many splits are tried that this many would reach the real one, if p were at the level."""
_MOST_LISTED, _MOST_TRIED = 20_000, 400_000
"""Splits. The first keeps their list small, and the second bounds the time of a look."""


def beyond_noise_p(contrast: Contrast, signs: Sequence[Sign], level: float) -> float:
    """In the views of these signs alone, and from as many splits as it takes to tell p from `level`."""
    matrices = list(contrast.unit_matrices(dict.fromkeys(s.view for s in signs if s.is_shared)).values())
    by_cell = list(dict.fromkeys(sign.view for sign in signs if not sign.is_shared))
    reached, tried = 1, 1
    for splits in _batches(contrast, _SPLITS_THAT_REACH / level):
        statistics = [quadratic(splits, matrix) for matrix in matrices]
        statistics += [
            excess_by_cell(contrast, view, splits[:, contrast.unit]).sum(axis=0) for view in by_cell
        ]
        if not statistics:
            return 1.0
        total = squared_excess(np.array(statistics)).sum(axis=0)
        # Each batch begins with the real split, which counts only once.
        reached += round(float(permutation_p(total)) * len(splits)) - 1
        tried += len(splits) - 1
        if reached > 2 * _SPLITS_THAT_REACH:
            break
    return max(reached / tried, 1 / distinct_splits(*contrast.sizes))


def _batches(contrast: Contrast, wanted: float) -> Iterator[Array]:
    count = distinct_splits(*contrast.sizes)
    if count <= max(MOST_SPLITS, min(wanted, _MOST_LISTED)):
        yield all_splits(*contrast.sizes)[:count]
        return
    for _ in range(0, round(min(wanted, _MOST_TRIED)), MOST_SPLITS):
        yield contrast.sampled_splits()
