"""The shape of an answer: its length, its style, and how typical it is of the answers around it."""

from collections.abc import Sequence

import numpy as np

from ..measure import views
from ..measure.panel import Values
from ..stats.arrays import Array, ratio

_LEAST_SPREAD = 0.01
"""Every number runs from about 0 to 1. One that hardly varies must not be blown up beyond this."""
_MAIN_WEIGHT = 2
"""Length and typical text come first, and count double: they moved in every real change that was tried."""
_RIDGE = 0.3
"""Keeps a combination of numbers that happened not to vary from being blown up."""
_OUTLINE = 3  # length, and how typical in text and in opening
_OUTLINE_DAMPING = 0.3
"""A cell is divided by its own spread plus this many mean spreads, so that a calm one is not blown up."""


def shape_of(length: Values, style: Values, likeness: Sequence[Values]) -> Values:
    """Cells x slots x numbers. `likeness` is in text and in opening, among the same slots."""
    others = length.there.sum(axis=1, keepdims=True) - 1
    text, opening = (ratio(values.sum(axis=2), others, 0)[..., None] for values, _ in likeness)
    there = length.there & (others > 0)
    parts = [length.values, text, opening, style.values / (views.STYLE.byte_scale or 1)]
    return Values(np.concatenate(parts, axis=2, dtype=np.float32) * there[..., None], there)


def outline_of(centred: Array) -> Array:
    """From shapes less their cell's mean: the numbers before the style, each in its cell's own scale."""
    outline = centred[..., :_OUTLINE]
    spread = np.sqrt((outline**2).sum(axis=1, keepdims=True))
    return ratio(outline, spread + _OUTLINE_DAMPING * spread.mean(axis=0), 0)


def whitening(covariance: Array) -> Array:
    """A matrix that makes the numbers of a shape about equally noisy, and takes out what they repeat."""
    scale = 1 / np.sqrt(np.diagonal(covariance) + _LEAST_SPREAD**2)
    scale[:2] *= _MAIN_WEIGHT
    correlation = covariance * scale[:, None] * scale
    lower = np.linalg.cholesky(correlation + _RIDGE * np.eye(len(scale)))
    return (scale[:, None] * np.linalg.inv(lower).T).astype(np.float32)
