"""The evidence that an engine has changed: beyond its turnover, and beyond the noise of its sittings.

Two tests allow for turnover, each in many views and at each onset. Whatever they point to must then also
pass the permutation test of whole sittings, in the same views. The larger p is the evidence.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ....queries.settings.study import Settings
from ...measure.panel import Panel
from ...measure.views import PRESENCE, View
from ...stats.arrays import Array, seeded
from ..contrast import Contrast
from .confirmation import beyond_noise_p
from .periods import WINDOW, Period, Periods
from .size import Size, Unit, size_of
from .steps import stepped_further
from .together import moved_together
from .window import Onset, Sign, Window

TRIES = 3
"""The smallest p of all views and onsets is multiplied by this. They overlap, and each p errs upwards, so
that on unchanged engines they behave like fewer independent tests than this (docs/benchmarks.md)."""
_MAIN_SHARE = 0.8
"""A finding names the fewest questions that make up this much of its move."""
_SHARE_DIGITS = 3  # beyond these, machines differ


@dataclass(frozen=True)
class Evidence:
    p_value: float
    onset: int  # the number of the window's period in which `after` begins
    before: Period
    after: Period  # begins with the wave at which the change most likely began
    contrast: Contrast  # of those two sides
    views: tuple[View, ...]  # all that point to the change
    view: View  # the one in which it is measured
    size: Size
    cells: Array  # the numbers of those that carry it, the foremost first


def weigh(
    panel: Panel,
    before: Sequence[int],
    after: Sequence[int],
    settings: Settings,
    level: float,
    *,
    earlier: Sequence[int] = (),
    days: Mapping[int, float] | None = None,
) -> Evidence | None:
    """These waves against those, given the `earlier` ones, which only show the engine's usual pace.

    None stands for a p above alpha. `level` is the p that matters, and sets how many splits are tried.
    `days` has the waves' dates as numbers.
    """
    source = Periods(panel, settings, days)
    history, early, late = (source.of(waves) for waves in (earlier, before, after))
    history = history[max(len(history) + len(early) - WINDOW, 0) :]
    onset = Onset(len(history), len(history) + len(early))
    return strongest(Window(source, history + early + late), [onset], level)


def strongest(window: Window, onsets: Sequence[Onset], level: float) -> Evidence | None:
    """At the likeliest of these onsets. None stands for a p above alpha."""
    if not onsets:
        return None
    alpha = window.source.settings.analysis.alpha
    tests = (moved_together, stepped_further)
    signs = [sign for test in tests for sign in test(window, onsets, alpha / TRIES)]
    signs.sort(key=lambda sign: sign.p_value)
    best = None
    for onset in dict.fromkeys(sign.onset for sign in signs):
        own = [sign for sign in signs if sign.onset == onset]
        # A later candidate matters only if it can pass the level where the likelier ones did not.
        if best and (best.p_value <= level or own[0].p_value * TRIES > level):
            break
        found = _confirmed(window, own, level)
        if found and found.p_value <= (best.p_value if best else alpha):
            best = found
    return best


def _confirmed(window: Window, signs: Sequence[Sign], level: float) -> Evidence | None:
    """`signs` are of one onset, the strongest first."""
    source, onset = window.source, signs[0].onset
    before, after = window.waves(onset.baseline, onset.first), window.waves(onset.first)
    rng = seeded(source.settings.analysis.seed, len(before), len(after))
    contrast = Contrast(source.panel, before, after, source.settings, rng)
    if contrast.p_floor == 1:
        return None
    beyond_turnover = signs[0].p_value * TRIES
    # A weak sign must not vouch for a strong one: turnover alone passes the permutation test.
    strong = [sign for sign in signs if sign.p_value * TRIES <= max(level, beyond_turnover)]
    views = tuple(dict.fromkeys(sign.view for sign in strong))
    p = max(beyond_turnover, beyond_noise_p(contrast, strong, max(level, beyond_turnover)))
    sized = [(sign, size) for sign in strong if (size := _size(contrast, sign))]
    if not sized:
        return None
    sign, size = min(sized, key=lambda pair: pair[1].unit is Unit.SPREAD)  # the hardest unit to read
    return Evidence(
        float(f"{p:.3g}"),
        onset.first,
        before,
        after,
        contrast,
        views,
        sign.view,
        size,
        _foremost(sign.shares),
    )


def _size(contrast: Contrast, sign: Sign) -> Size | None:
    """How often an engine answers is read as a figure for all of its questions."""
    overall = sign.view is PRESENCE and size_of(contrast, sign.view, np.arange(len(sign.shares)))
    return overall or size_of(contrast, sign.view, _moved(sign))


def _moved(sign: Sign) -> Array:
    """A shared move is measured on all cells. Any other would be lost in the noise of those that stayed."""
    return np.arange(len(sign.shares)) if sign.is_shared else _foremost(sign.shares)


def _foremost(shares: Array) -> Array:
    shares = np.maximum(shares / np.abs(shares).max(), 0).round(_SHARE_DIGITS)
    order = np.argsort(-shares, kind="stable")
    return order[: np.searchsorted(np.cumsum(shares[order]), _MAIN_SHARE * shares.sum()) + 1]
