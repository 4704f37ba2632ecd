"""What the batteries' tables share."""

from collections.abc import Callable

import numpy as np

from ...queries.settings.study import Analysis
from ..rows import interval_columns
from ..stats.arrays import Array
from ..stats.association import bootstrapped

FEWEST_PERSONAS = 3
"""With two, a shift that they share cannot be told from a change of their order."""


def with_interval(
    name: str, statistic: Callable[..., Array], arrays: list[Array], settings: Analysis
) -> dict[str, float]:
    """A figure's columns, without those of its interval if it has none."""
    figures = bootstrapped(statistic, arrays, settings.resamples, settings.seed)
    if np.isnan(figures[1]):
        return {name: figures[0]}
    return dict(zip(interval_columns(name), figures, strict=True))
