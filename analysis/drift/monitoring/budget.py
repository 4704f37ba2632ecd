"""How a year's false alerts are shared out over engines and looks."""

from collections.abc import Sequence

import polars as pl

from ....queries.settings.study import Settings
from .periods import WEEK, WINDOW

_DAYS_A_YEAR = 365.25
_FIRST_LOOKS = 4
_FIRST_LOOK_DAYS = 3 * WEEK
"""The first looks have few sittings, and so cannot reach a small p. Each gets at least this share."""
_LATER_SHARE = 0.8
"""What the first looks take is saved from the others: 4 x 3 + 48 x 0.8 weeks are less than a year."""
_YOUNG_LOOKS = 12
"""Fewer than a window holds, so that a verdict does not depend on the waves before the window."""
_WEAKEST_ALERT = 0.03
"""Just what four sittings against four can reach. With few engines and looks, the budget would allow more."""


def engines_sharing(coverage: pl.DataFrame, order: int) -> int:
    """How many share the budget at a wave. Engines may keep different calendars, and share it still."""
    orders = coverage["order"]
    return coverage["engine"].filter((orders > order - WINDOW) & (orders <= order)).n_unique()


def level_of_look(settings: Settings, engines: int, gaps: Sequence[float]) -> float:
    """The p that a look must reach. `gaps` are the days between an engine's waves, up to this one.

    A look gets the share of the year that has passed since the last. Looks on one day split that day,
    but not in a young study: there someone is trying out edits, and each deserves a verdict.
    """
    days = gaps[-1]
    if days < 1:
        days = WEEK if len(gaps) <= _YOUNG_LOOKS else 1 / (1 + sum(gap < 1 for gap in gaps))
    days = max(days, _FIRST_LOOK_DAYS) if len(gaps) <= _FIRST_LOOKS else _LATER_SHARE * days
    share = settings.analysis.false_alerts_per_year * days / _DAYS_A_YEAR / engines
    return min(share, settings.analysis.alpha, _WEAKEST_ALERT)
