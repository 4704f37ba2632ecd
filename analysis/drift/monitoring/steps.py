"""The monitor's second test: did questions step further than they usually do?

This is the noise floor again, one level up. A question's step is set against its own other steps, helped
out by those of all questions and, while there are few, by those of an ordinary search engine.
The questions are then summed in two ways: for a few that went far, and for many that went a little further.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...measure import views
from ...stats.arrays import Array, ratio
from ...stats.intervals import summed_by
from ...stats.tails import summed_surprise_p, surprise, upper_p
from .window import Onset, Sign, Steps, Window

_SPANS = (1, 2)
"""Periods on each side of a step. Two see a smaller change, and more would leave too few other steps."""
_ASSUMED_STEPS = 5
"""The ordinary engine counts as this many steps of one question, so that real ones soon outweigh it."""
_ASSUMED_SITE_STEPS = 8
"""The same for the shift of a site. A large site is seldom replaced, so a calm window proves little."""
_ASSUMED_SPREAD = 0.6
"""How much the ordinary engine's steps vary, as a share of their size."""
_ORDINARY_SITE_SHIFT = 0.06
"""As from a share of 0.3 to one of 0.37."""
_SITE_TAIL = 1.4
"""A site's surprise is divided by this. Most weeks nothing happens to sites, and then a large one goes."""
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

_BROAD_VIEWS = (views.TEXT, views.MEANING)
"""In which many small steps count. In sources, one shared site that is replaced makes every question step."""
_FEWEST_FOR_BROAD = 3
"""Usual steps, for each period of the span. A small excess means nothing beside an assumed step."""
_MOST_SPREADS = 3
"""No question counts for more than this many spreads there, since steps have long tails."""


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
            for row, view in enumerate(source.stepped):
                if view in _BROAD_VIEWS and len(steps.usual) >= _FEWEST_FOR_BROAD * span:
                    p, scores = _broad_p(steps, row, source.panel.intent)
                    if p <= notable_p:
                        yield Sign(p, view, onset, scores, is_shared=True)
            if steps.now.site_shift > _ORDINARY_SITE_SHIFT and (p := _site_p(steps)) <= notable_p:
                yield Sign(p, views.DOMAIN_COUNTS, onset, steps.now.site_shifts, is_shared=True)


def cell_surprises(window: Window, steps: Steps) -> Surprises:
    ordinary = np.array([view.ordinary_loss for view in window.source.stepped]).reshape(-1, 1)
    losses = np.array([step.loss for step in (steps.now, *steps.usual)])
    return _surprises(losses[0], losses[1:], ordinary, _ASSUMED_STEPS, steps.gap_ratio)


def _site_p(steps: Steps) -> float:
    """Questions share their sources, so a site's rise or fall is judged as one step of the whole engine."""
    shifts = np.array([step.site_shift for step in (steps.now, *steps.usual)]).reshape(-1, 1, 1)
    found = _surprises(shifts[0], shifts[1:], _ORDINARY_SITE_SHIFT, _ASSUMED_SITE_STEPS, steps.gap_ratio)
    return float(np.exp(-found.now.item() / _SITE_TAIL))


def _broad_p(steps: Steps, row: int, intent: Array) -> tuple[float, Array]:
    """Whether the questions' effects in one view lie above their usual ones, and by how many spreads each."""
    effects = np.array([step.effect[row] for step in (steps.now, *steps.usual)])[:, None]  # steps x 1 x cells
    centre = _blended(effects[1:])
    if np.nansum(effects[0] - centre) <= 0:
        return 1.0, np.zeros(len(intent))
    spread = np.sqrt(_blended((effects[1:] - centre) ** 2))
    stretch = _stretch(steps.gap_ratio)
    excess = effects - centre
    excess[0] = (excess[0] - (stretch - 1) * np.maximum(centre, 0)) / stretch
    scores = np.clip(ratio(excess, spread), -_MOST_SPREADS, _MOST_SPREADS)
    totals, counts = (figures[:, 0] for figures in _summed_over_intents(scores, intent))
    sums = ratio(totals, np.sqrt(counts), 0)
    seen = np.count_nonzero(counts[1:])
    if seen < _FEWEST_FOR_BROAD:
        return 1.0, scores[0, 0]
    # A state moves all questions at once, and then the engine's few steps are all that there is to go by.
    variance = max(float((sums[1:] ** 2).sum()) / (seen - 1), 1)
    t = sums[0] / (_WIDENING * np.sqrt(variance * (1 + 1 / seen)))
    return upper_p(t, seen + _EXTRA_DF / variance**2), np.nan_to_num(scores[0, 0])


def _stretch(gap_ratio: float) -> float:
    return min(max(gap_ratio, 1), _LONGEST_STRETCH)


def _blended(values: Array, assumed: float = 0, assumed_value: Array | float = 0) -> Array:
    """From steps x views x cells: each cell's mean, drawn towards that of all cells and the assumed one."""
    own, own_count = np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    count = own_count.sum(axis=1, keepdims=True) + assumed
    of_all = ratio(own.sum(axis=1, keepdims=True) + assumed * assumed_value, count)
    return (own + _BORROWED_STEPS * of_all) / (own_count + _BORROWED_STEPS)


def _summed_over_intents(values: Array, intent: Array) -> tuple[Array, Array]:
    """Over the last axis, with the number of terms. An intent's phrasings turn over together, and are one."""
    known = ~np.isnan(values)
    phrasings = summed_by(known, intent, -1)
    means = ratio(summed_by(np.where(known, values, 0), intent, -1), phrasings, 0)
    return means.sum(axis=-1), np.count_nonzero(phrasings, axis=-1)


def _surprises(
    now: Array, usual: Array, ordinary: Array | float, assumed: float, gap_ratio: float
) -> Surprises:
    """`now` is views x cells, and `usual` has an axis of steps in front."""
    centre = _blended(usual, assumed, ordinary)
    # Steps are skewed, so their scale is taken from those above the centre.
    scale = np.sqrt(_blended(np.maximum(usual - centre, 0) ** 2, assumed, (_ASSUMED_SPREAD * ordinary) ** 2))
    stretch = _stretch(gap_ratio)
    expected = centre + (stretch - 1) * np.maximum(centre, 0) + _NEGLIGIBLE * ordinary
    new_scale = _WIDENING * np.sqrt(stretch) * scale
    return Surprises(surprise(now - expected, new_scale), surprise(usual - centre, scale))


def _p_values(found: Surprises, intent: Array) -> list[float]:
    """Per view."""
    totals, counts = _summed_over_intents(
        np.concatenate([found.now[None], found.usual]), intent
    )  # steps x views
    # A state moves all questions at once. Their usual totals then vary more than independent ones would.
    steps = np.count_nonzero(counts[1:], axis=0)
    scatter = ratio((totals[1:] - counts[1:]) ** 2, counts[1:], 0).sum(axis=0)
    excess = np.maximum((scatter + _ASSUMED_CALM_STEPS) / (steps + _ASSUMED_CALM_STEPS), 1)
    return [
        summed_surprise_p(total / factor, count / factor, seen + _EXTRA_DF) if total > count else 1.0
        for total, count, factor, seen in zip(totals[0], counts[0], excess, steps, strict=True)
    ]
