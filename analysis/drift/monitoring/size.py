"""How large a change is, for these very questions. Its interval allows for the sittings alone."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ...measure import views
from ...measure.panel import Values
from ...measure.views import Form, View
from ...rows import Interval
from ...stats.arrays import Array, ratio
from ...stats.discrepancy import centred_in_groups, pairs_of
from ...stats.student import critical
from ..contrast import Contrast

_DIGITS = 5  # beyond these, machines differ


class Unit(StrEnum):
    LIKENESS = "likeness"  # what answers lost of it, from 0 to 1: the effect
    SHARE = "share"  # the rise or fall in a share of answers, from -1 to 1
    LENGTH = "length"  # the relative change in the length of answers: -0.2 is a fifth shorter
    SPREAD = "spread"  # how far answers moved, where 1 is how far a question's answers lie from their mean


class Size(NamedTuple):
    figure: Interval
    unit: Unit


def size_of(contrast: Contrast, view: View, cells: Array) -> Size | None:
    """The plainest figure that shows the view's change in these cells, or None if all may be zero."""
    for (value, low, high), unit in _figures(contrast, view, cells):
        value, low, high = np.round([value, low, high], _DIGITS).tolist()
        if low > 0 or high < 0:
            return Size(Interval(value, low, high), unit)
    return None


def _figures(contrast: Contrast, view: View, cells: Array) -> Iterator[tuple[Array, Unit]]:
    is_likeness = view.form is Form.LIKENESS
    values, there = (
        part[cells] for part in (contrast.likeness[view] if is_likeness else contrast.features(view))
    )
    if is_likeness:
        yield np.minimum(_distance(contrast, Values(values, there)) ** 2 / 2, 1), Unit.LIKENESS
        return
    if view is views.LENGTH:
        yield np.expm1(_shift(contrast, values[..., 0], there)), Unit.LENGTH
    elif view.is_share:
        has = np.sign(values)
        column = np.abs(np.tensordot(_weights(contrast, there), has, 2)).argmax()
        yield np.clip(_shift(contrast, has[..., column], there), -1, 1), Unit.SHARE
    centred = centred_in_groups(values, there)
    centred = ratio(centred, np.sqrt(ratio((centred**2).sum(), there.sum(), 0)), 0)
    # First what the questions share, and then what each did by itself.
    pooled = ratio(centred.sum(axis=0), there.sum(axis=0)[:, None], 0)
    for rows, present in ((pooled[None], there.sum(axis=0, keepdims=True) > 0), (centred, there)):
        products = rows @ rows.transpose(0, 2, 1) * pairs_of(present)
        yield _distance(contrast, Values(products, present)), Unit.SPREAD


def _distance(contrast: Contrast, likeness: Values) -> Array:
    """The root of the maximum mean discrepancy, and the ends of its interval."""
    values, there = likeness
    sides = np.stack([~contrast.late, contrast.late], axis=1).astype(np.float32)  # slots x 2
    others = (there @ sides)[:, None] - sides  # cells x slots x 2
    # Cells x slots: how much more an answer is like the later ones than like the earlier.
    leaning = ratio(values @ sides, others, 0) @ [-1, 1]
    squared = _shift(contrast, leaning, there & (others.min(axis=(1, 2)) > 0)[:, None])
    return np.maximum(squared, 0) / np.sqrt(squared[0]) if squared[0] > 0 else np.zeros(3)


def _weights(contrast: Contrast, there: Array) -> Array:
    """Cells x slots. They give the later mean less the earlier, with every cell that has both alike."""
    early, late = (there & side for side in (~contrast.late, contrast.late))
    both = early.any(axis=1, keepdims=True) & late.any(axis=1, keepdims=True)
    means = [ratio(side, side.sum(axis=1, keepdims=True), 0) for side in (early, late)]
    return (means[1] - means[0]) * ratio(both, both.sum(), 0)


def _shift(contrast: Contrast, scores: Array, there: Array) -> Array:
    """The later mean of cells x slots less the earlier, and the ends of its 95% interval."""
    weights = _weights(contrast, there)
    variance = 0.0
    for side, sittings in zip((~contrast.late, contrast.late), contrast.sizes, strict=True):
        residuals = centred_in_groups(scores[:, side, None] * there[:, side, None], there[:, side])[..., 0]
        by_sitting = np.bincount(contrast.unit[side], (weights[:, side] * residuals).sum(axis=0))
        variance += sittings / (sittings - 1) * (by_sitting**2).sum()
    half = critical(sum(contrast.sizes) - 2) * np.sqrt(variance)
    return (weights * scores).sum() + half * np.array([0, -1, 1])
