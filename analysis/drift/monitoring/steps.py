"""The monitor's second test: did questions step further than they usually do?

This is the noise floor again, one level up. A question's step is set against its own other steps, helped
out by those of all questions and, while there are few, by those of an ordinary search engine.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...measure import views
from ...stats.arrays import Array, ratio
from ...stats.intervals import summed_by
from ...stats.tails import summed_surprise_p, surprise
from .window import Onset, Sign, Steps, Window

_SPANS = (1, 2)
"""Periods on each side of a step. Two see a smaller change, and more would leave too few other steps."""
_ASSUMED_STEPS = 5
"""The ordinary engine counts as this many steps of one question, so that real ones soon outweigh it."""
_ASSUMED_SITE_STEPS = 8
"""The same for the shift of a site. A large site is seldom replaced, so a calm window proves little."""
_ASSUMED_SPREAD = 0.6
"""How much the ordinary engine's steps vary, as a share of their size."""
_ORDINARY_SITE_SHIFT = 0.08
"""As from a share of 0.3 to one of 0.4."""
_BORROWED_STEPS = 8
"""A question has few steps of its own, so it is also given this many like those of all questions."""
_WIDENING = 1.2
"""A new step lies further from the centre than those from which centre and scale were estimated."""
_NEGLIGIBLE = 0.1
"""Of an ordinary step. So little comes of one shared source being replaced, which is rare but no news."""
_LONGEST_STRETCH = 4
"""A step over a longer gap may be so much larger, up to this factor. By then turnover has run its course."""
_ASSUMED_CALM_STEPS = 2
"""Before any is seen, the engine is credited with so many steps that the questions took independently."""
_EXTRA_DF = 20
"""Scales are pooled over questions, so they are better known than the number of steps says."""


class Surprises(NamedTuple):
    """Of an engine's steps, against its usual ones. The last two axes are views x cells; NaN is no value."""

    now: Array
    usual: Array  # has an axis of steps in front


def stepped_further(window: Window, onsets: Sequence[Onset], notable_p: float) -> Iterator[Sign]:
    """Only the signs whose p is at most `notable_p`."""
    source = window.source
    if not source.stepped:
        return
    for onset in onsets:
        for span in _SPANS:
            if not onset.baseline + span <= onset.first <= len(window.periods) - span:
                continue
            steps = window.steps_at(onset.first, span)
            found = cell_surprises(window, steps)
            for row, p in enumerate(_p_values(found, source.panel.intent)):
                if p <= notable_p and source.stepped[row].tests_engines:
                    yield Sign(
                        p, source.stepped[row], onset, np.nan_to_num(found.now[row] - 1), is_shared=False
                    )
            if steps.now.site_shift > 0 and (p := _site_p(steps)) <= notable_p:
                yield Sign(p, views.DOMAIN_COUNTS, onset, steps.now.site_shifts, is_shared=True)


def cell_surprises(window: Window, steps: Steps) -> Surprises:
    ordinary = np.array([view.ordinary_loss for view in window.source.stepped]).reshape(-1, 1)
    losses = np.array([step.loss for step in (steps.now, *steps.usual)])
    return _surprises(losses[0], losses[1:], ordinary, _ASSUMED_STEPS, steps.gap_ratio)


def _site_p(steps: Steps) -> float:
    """Questions share their sources, so a site's rise or fall is judged as one step of the whole engine."""
    shifts = np.array([step.site_shift for step in (steps.now, *steps.usual)]).reshape(-1, 1, 1)
    found = _surprises(shifts[0], shifts[1:], _ORDINARY_SITE_SHIFT, _ASSUMED_SITE_STEPS, steps.gap_ratio)
    return float(np.exp(-found.now.item()))


def _surprises(
    now: Array, usual: Array, ordinary: Array | float, assumed: float, gap_ratio: float
) -> Surprises:
    """`now` is views x cells, and `usual` has an axis of steps in front."""
    known = ~np.isnan(usual)
    own_count = known.sum(axis=0)
    count = own_count.sum(axis=1, keepdims=True)

    def blended(values: Array, assumed_value: Array | float) -> Array:
        own = np.where(known, values, 0).sum(axis=0)
        of_all = (own.sum(axis=1, keepdims=True) + assumed * assumed_value) / (count + assumed)
        return (own + _BORROWED_STEPS * of_all) / (own_count + _BORROWED_STEPS)

    centre = blended(usual, ordinary)
    # Steps are skewed, so their scale is taken from those above the centre.
    scale = np.sqrt(blended(np.maximum(usual - centre, 0) ** 2, (_ASSUMED_SPREAD * ordinary) ** 2))
    stretch = min(max(gap_ratio, 1), _LONGEST_STRETCH)
    expected = centre + (stretch - 1) * np.maximum(centre, 0) + _NEGLIGIBLE * ordinary
    new_scale = _WIDENING * np.sqrt(stretch) * scale
    return Surprises(surprise(now - expected, new_scale), surprise(usual - centre, scale))


def _p_values(found: Surprises, intent: Array) -> list[float]:
    """Per view. The phrasings of an intent turn over together, so they count as one question."""
    surprises = np.concatenate([found.now[None], found.usual])  # steps x views x cells
    known = ~np.isnan(surprises)
    phrasings = summed_by(known, intent, -1)
    totals = ratio(summed_by(np.where(known, surprises, 0), intent, -1), phrasings, 0).sum(axis=-1)
    counts = np.count_nonzero(phrasings, axis=-1)  # steps x views, as are the totals
    # A state moves all questions at once. Their usual totals then vary more than independent ones would.
    steps = np.count_nonzero(counts[1:], axis=0)
    scatter = ratio((totals[1:] - counts[1:]) ** 2, counts[1:], 0).sum(axis=0)
    excess = np.maximum((scatter + _ASSUMED_CALM_STEPS) / (steps + _ASSUMED_CALM_STEPS), 1)
    return [
        summed_surprise_p(total / factor, count / factor, seen + _EXTRA_DF) if total > count else 1.0
        for total, count, factor, seen in zip(totals[0], counts[0], excess, steps, strict=True)
    ]
