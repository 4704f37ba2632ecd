"""The monitor's first test: did the questions move together?

Turnover moves each question its own way, and a change moves them the same way. So the questions' mean move
must stand out against how their moves differ. A state that lasts a week moves them the same way too, so it
must also stand out against how that mean has moved from one period to the next.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...measure import views
from ...measure.panel import Values, of_last_version
from ...stats.arrays import Array, ratio
from ...stats.intervals import summed_by
from ...stats.tails import Yardstick
from ..shape import whitening
from .window import Onset, Sign, Window

_FEWEST_INTENTS = 3
"""The scatter of two says nothing of its own reliability."""
_MOST_DIRECTIONS = 3
"""A spread that is pooled over many features is better known than one feature's, but not without limit."""
_ASSUMED_STEPS = 2
"""Before any is seen, the engine is credited with so many steps in which the questions shared nothing."""
_EARLY_DOUBT = 3
"""The assumed steps are larger by this, over the number of steps: a short history cannot rule out a state."""
_STEP_WORTH = 2 / 3
"""Neighbouring steps share a period, so each is worth this much of an independent one."""
_EXTRA_DF = 15
"""Most engines have no shared state. Doubting that as much as a few steps allow would halve the power."""
_MOST_CARRY_OVER, _CARRY_OVER_DOUBT = 0.9, 4
"""How much of a state may last into the next period, and the steps at which its estimate is half believed."""
_ROUNDING = 1e-5
"""Relative to the features. What is left of equal values must not be taken for a move."""


def moved_together(window: Window, onsets: Sequence[Onset], notable_p: float) -> Iterator[Sign]:
    """Only the signs whose p is at most `notable_p`."""
    means = [window.source.means(period) for period in window.periods]
    comparable, _ = of_last_version(np.stack([period.version for period in means], axis=1))
    for view in means[-1].sums:
        counts = np.stack([period.counts[view] for period in means], axis=1) * comparable
        values = np.stack([period.sums[view] for period in means], axis=1)
        values *= ratio(1, counts, 0).astype(np.float32)[..., None]
        if view is views.SHAPE:
            values = values @ whitening(np.mean([period.shape_covariance for period in means], axis=0))
        weights = _weights(counts, onsets)
        moves = weights @ values  # cells x onsets x features
        if np.abs(moves).max() <= _ROUNDING * np.abs(values[:, -1]).max():
            continue
        for number, onset in enumerate(onsets):
            cells = np.flatnonzero(weights[:, number].any(axis=1))
            p, shared = _p_value(
                window, onset, moves[cells, number], cells, Values(values, counts > 0), notable_p
            )
            if p <= notable_p:
                yield Sign(p, view, onset, moves[:, number] @ shared, is_shared=True)


def _weights(counts: Array, onsets: Sequence[Onset]) -> Array:
    """Cells x onsets x periods. They give the later mean less the earlier, and are 0 where one is lacking."""
    numbers = np.arange(counts.shape[1])
    baseline, first = np.array(onsets).T[..., None]
    early = counts[:, None] * ((baseline <= numbers) & (numbers < first))
    late = counts[:, None] * (first <= numbers)
    early_count, late_count = early.sum(axis=2, keepdims=True), late.sum(axis=2, keepdims=True)
    return ratio(late * early_count - early * late_count, early_count * late_count, 0).astype(np.float32)


def _p_value(
    window: Window, onset: Onset, moves: Array, cells: Array, means: Values, notable_p: float
) -> tuple[float, Array]:
    """Of the move that these cells share, which is given too. `means` is all cells x periods x features."""
    # The phrasings of an intent turn over together, so they count as one question.
    intents = window.source.panel.intent[cells]
    by_intent = summed_by(moves, intents, 0) / summed_by(np.ones((len(cells), 1)), intents, 0)
    count = len(by_intent)
    shared = by_intent.sum(axis=0) / max(count, 1)
    squared_length = float(shared @ shared)
    if count < _FEWEST_INTENTS or squared_length * count**2 <= np.vdot(by_intent, by_intent):
        return 1.0, shared  # the moves of different questions agree no more than they disagree
    among = Yardstick.of(shared, (by_intent - shared) / np.sqrt(count), count - 1)
    directions = among.expected**2 / among.across if among.across else 1
    p = among.p_value(squared_length, (count - 1) * min(max(directions, 1), _MOST_DIRECTIONS))
    if p > notable_p:
        return p, shared
    over_time, df = _over_time(window, onset, shared, means.values[cells], means.there[cells], among)
    return max(p, over_time.p_value(squared_length, df)), shared


def _over_time(
    window: Window, onset: Onset, shared: Array, values: Array, there: Array, among: Yardstick
) -> tuple[Yardstick, float]:
    """The yardstick that the engine's other steps give, and its degrees of freedom."""
    steps, double_steps = (_mean_moves(window, onset, values, there, lag) for lag in (1, 2))
    df = _STEP_WORTH * len(steps) + _ASSUMED_STEPS
    doubt = 1 + _EARLY_DOUBT / df
    assumed = Yardstick(doubt * among.expected, doubt * among.along, among.across)
    if not steps.any():
        return Yardstick(*(figure * _ASSUMED_STEPS / df for figure in assumed)), df + _EXTRA_DF
    sizes = (steps**2).sum(axis=1)
    carry_over = 0.0
    if len(double_steps):
        growth = (double_steps**2).sum(axis=1).mean() / sizes.mean() - 1
        belief = len(double_steps) / (len(double_steps) + _CARRY_OVER_DOUBT)
        carry_over = belief * min(max(growth, 0), _MOST_CARRY_OVER)
    scale = _in_steps(onset.first - onset.baseline, len(window.periods) - onset.first, carry_over)
    seen = 1 - _ASSUMED_STEPS / df
    expected = seen * scale * sizes.mean() + (1 - seen) * assumed.expected
    along = seen * scale * float(np.mean((steps @ shared) ** 2)) + (1 - seen) * assumed.along
    across = max(assumed.across, seen * scale**2 * sizes.var() / 2)
    explained = min(float(ratio(among.along, along, 1)), float(ratio(among.expected, expected, 1)), 1)
    return Yardstick(expected, along, across), df + _EXTRA_DF * explained**2


def _mean_moves(window: Window, onset: Onset, values: Array, there: Array, lag: int) -> Array:
    """Usual steps x features: the questions' mean move over `lag` periods."""
    both = there[:, lag:] & there[:, :-lag]  # cells x steps
    starts = [
        start
        for start in np.flatnonzero(both.sum(axis=0) >= len(both) / 2).tolist()
        if window.is_usual(start, start + lag + 1, onset.first)
    ]
    moves = [(values[:, start + lag] - values[:, start])[both[:, start]].mean(axis=0) for start in starts]
    return np.array(moves, np.float64).reshape(len(starts), values.shape[2])


def _in_steps(early: int, late: int, carry_over: float) -> float:
    """The variance of a later mean less an earlier one, in single steps, for an autoregressive state."""
    weights = np.repeat([-1 / early, 1 / late], [early, late])
    lags = np.abs(np.subtract.outer(np.arange(early + late), np.arange(early + late)))
    return float(weights @ carry_over**lags @ weights) / (2 * (1 - carry_over))
