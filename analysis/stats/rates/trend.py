"""Whether rates have risen or fallen since the start: their slope within questions, against their noise."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, ratio
from .difference import INTERVAL_LEVEL, can_stand_out
from .noise import Caution, Noise, Unexplained
from .tally import Tally, even_starts

FEWEST_WAVES = 4
_FULL_LEVEL_AT, _LEAST_LEVEL = 7, 0.2
"""A trend is looked for at every wave, and false ones add up. So only the seventh look has the full level.

Earlier looks can show little anyway. Later ones have evidence to spare, and fall to a fifth of the level.
"""
_MOST_POINTS = 13
"""A longer history is merged into this many runs of waves, whose means are nearly independent."""
_CAUTION = Caution(carry=0.1, doubt=1.5)
"""Mild, since a move that lasts is a trend whatever caused it."""
_JUMP_FITS = 0.4
"""A series jumped if one jump leaves under this share of what a line leaves. Noise alone seldom does."""


@dataclass(frozen=True)
class Trends:
    """Per rate."""

    direction: Array  # 1, -1, or 0 where no trend was found
    p_value: Array
    change: Array  # from the first wave to the last
    low: Array
    high: Array


def since_start(tally: Tally, week: int, alpha: float) -> Trends | None:
    """None if too little is known of the last wave's questions. `week` is the number of waves in a week."""
    count = len(tally)
    current = tally.answers[tally.answers[:, -1] > 0]
    if np.count_nonzero(current, axis=1).max(initial=0) < FEWEST_WAVES:
        return None
    starts = even_starts(count, max(math.ceil(count / _MOST_POINTS), min(week, count // FEWEST_WAVES)))
    points = tally.merged(starts)
    progress = (starts + (points.waves - 1) / 2) / (count - 1)
    if not can_stand_out(points, points.slope_weights(progress)):
        return None

    course, present = points.common_course(), points.answers > 0
    own, _ = _left_by_line_or_jump(points.rates - course, present, progress)
    (common,), (jumps,) = _left_by_line_or_jump(course[None], np.ones((1, len(points)), bool), progress)
    design = np.column_stack([np.ones(len(points)), progress])
    left = Unexplained(design, common, own, np.maximum(present.sum(axis=1) - 2, 0))
    noise = Noise.of(points, left, week, _CAUTION)
    line = noise.slope(progress)

    change, margin = line.value, line.margin
    for jump in np.unique(jumps[jumps > 0]):
        # A line through a jump overshoots it at both ends.
        step = noise.slope((np.arange(len(points)) >= jump).astype(float))
        fits = (jumps == jump) & (step.value * np.sign(line.value) > step.margin)
        change, margin = np.where(fits, step.value, change), np.where(fits, step.margin, margin)

    p_value = line.p_value()
    found = (p_value <= min(alpha, INTERVAL_LEVEL) * _share_of_level(count)) & (np.abs(change) > margin)
    change, low, high = np.clip([change, change - margin, change + margin], -1, 1)
    return Trends(np.sign(change) * found, p_value, change, low, high)


def _share_of_level(waves: int) -> float:
    if waves < _FULL_LEVEL_AT:
        return ((waves - FEWEST_WAVES + 1) / (_FULL_LEVEL_AT - FEWEST_WAVES + 1)) ** 2
    return max(_FULL_LEVEL_AT / waves, _LEAST_LEVEL)


def _left_by_line_or_jump(values: Array, present: Array, x: Array) -> tuple[Array, Array]:
    """The squares that a line leaves of series x points x rates, or one jump where that fits far better.

    Also gives the first point after each jump, or 0. A real jump must not be taken for noise, and so hide.
    """
    count = present.sum(axis=1, keepdims=True)
    values = values * present[..., None]
    centred = (values - ratio(values.sum(axis=1), count, 0)[:, None]) * present[..., None]
    total = (centred**2).sum(axis=1)
    along = (x - ratio((present @ x)[:, None], count, 0)) * present
    by_line = ratio(np.einsum("sp,spr->sr", along, centred) ** 2, (along**2).sum(axis=1, keepdims=True), 0)
    early = np.cumsum(present, axis=1)
    late = count - early
    lasting = (early >= 2) & (late >= 2)
    by_jump = np.cumsum(centred, axis=1) ** 2 * (ratio(count, early * late, 0) * lasting)[..., None]
    after_line, after_jump = np.maximum([total - by_line, total - by_jump.max(axis=1)], 0)
    jumped = after_jump < _JUMP_FITS * after_line
    return np.where(jumped, after_jump, after_line), np.where(jumped, by_jump.argmax(axis=1) + 1, 0)
