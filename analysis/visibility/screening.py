"""The rule for enough to tell, as it applies to rates."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ...queries.settings.study import Channel, Settings
from ..drift.engines import differ
from ..drift.enough import screened
from ..measure.panel import NO_DRAW, Panel

_MOST_TRIMMED = 0.15
"""Long answers name more brands. Where evening out a loss takes more than this, no rate is compared."""


def screened_for_rates(
    panel: Panel, draws: pl.DataFrame, coverage: pl.DataFrame, settings: Settings
) -> Panel:
    """Whether lost answers explain a difference is a test too, and the list of brands gets no say in it."""
    channels = [channel for channel in settings.analysis.channels if channel is not Channel.BRANDS]
    analysis = settings.analysis.model_copy(update={"channels": channels})
    still_differ = differ(settings.model_copy(update={"analysis": analysis}))

    def are_comparable(trimmed: Panel, before: Sequence[int], after: Sequence[int]) -> bool:
        kept = (_draws_in(trimmed, side) / _draws_in(panel, side) for side in (before, after))
        return min(kept) >= 1 - _MOST_TRIMMED and still_differ(trimmed, before, after)

    return screened(panel, draws, coverage, settings, are_comparable).panel


def _draws_in(panel: Panel, waves: Sequence[int]) -> int:
    return int(np.count_nonzero(panel.version[:, panel.slots(waves)] != NO_DRAW))
