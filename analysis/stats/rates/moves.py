"""Watches one rate for real moves, sudden or gradual, and finds each of them once.

At every wave, the waves since the last move are split where the two sides differ most. That difference
is tested against the rate's noise, so evidence adds up for as long as a move lasts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import numpy as np

from ..arrays import Array, ratio
from ..student import two_sided_p
from .difference import INTERVAL_LEVEL, NORMAL_DF, Change
from .noise import Caution, Noise, Unexplained
from .shapes import Course
from .tally import Tally, even_starts, waves_a_week

_WINDOW_WEEKS, _RECENT_WEEKS = 26, 13
"""A look reads half a year, so its cost stays flat, and a move may begin in the later half of that."""
_CAUTION = Caution(carry=0.6, doubt=0)
"""An alert must not be raised by a state that lingers for some weeks. A rate that shows none pays little."""
_LONE_WEEK = 3
"""A move that is no older than a week may be one odd week, so it is held to a level this much stricter."""
_OVERLAP = 0.3
"""Looks within a week see nearly the same answers. Their level grows with this power of their number."""
_PER_MOVE = 15
"""Each earlier move adds this many variances to the noise: what a false one would have taken out of it."""
_WORTH_A_TEST = 5
"""To save time, a split is tested only if against luck alone it comes within this factor of the level."""
_FEWEST_POINTS = 4
_BLIP_WEEKS, _OVERSHOOT = 4, 1.5
"""A move that is undone within four weeks, and by no more than one and a half times its size, went back."""


class MoveKind(StrEnum):
    NEW = "new"
    CONTINUED = "continued"  # the last move has gone further
    WENT_BACK = "went_back"


@dataclass(frozen=True)
class Move:
    """The numbers are points. Those from `start` to before `split` were set against the rest to `found`."""

    kind: MoveKind
    start: int
    split: int
    found: int
    began: int  # the most likely first point of the move, which is before `split` if it was gradual
    sides: Tally  # those two, as a point each
    change: Change
    questions: Array  # those that carry it, the largest move first


def points_needed(days: Array) -> int:
    """How many points give what is found at the last of these days.

    A move is set beside the one found within a window before its split, which rests on a window of its own.
    """
    return (_RECENT_WEEKS + 2 * _WINDOW_WEEKS) * waves_a_week(days)


def watch(tally: Tally, days: Array, levels: Array) -> Iterator[Move]:
    """`tally` has one rate. `days` has the number of each point's day, and `levels` its level, or 0."""
    moves: list[Move] = []
    for now in range(1, len(tally)):
        week = waves_a_week(days[: now + 1])
        first = max(now + 1 - _WINDOW_WEEKS * week, 0)
        recent = [move for move in moves if move.split > first]
        start = recent[-1].split if recent else first
        level = min(levels[now] * week**_OVERLAP, INTERVAL_LEVEL)
        split = _best_split(tally[start : now + 1], _RECENT_WEEKS * week, _WORTH_A_TEST * level)
        if split is None:
            continue
        split += start
        window = tally[first : now + 1]
        breaks = [*(move.split - first for move in recent), split - first]
        sides = tally[start : now + 1].merged(np.array([0, split - start]))
        change = _tested(window, breaks, sides, week)
        if now - split < week:
            level /= _LONE_WEEK
        if change.p_value[0] >= level or not change.excludes_zero[0]:
            continue
        kind = MoveKind.NEW
        if moves and split - moves[-1].found <= _WINDOW_WEEKS * week:
            kind = _kind(tally[: now + 1], moves[-1], split, change, week)
        began = start + Course.of(tally[start : now + 1]).onset(split - start)
        if kind is MoveKind.CONTINUED:
            began = moves[-1].began
        moves.append(Move(kind, start, split, now, began, sides, change, _carriers(sides, change)))
        yield moves[-1]


def _best_split(tally: Tally, recent: int, level: float) -> int | None:
    """The first point of the later side, by Cochran's statistic, if that reaches the level.

    It is among the `recent` last points.
    """
    hits, answers = np.cumsum(tally.hits[..., 0], axis=1), np.cumsum(tally.answers, axis=1)
    total = np.maximum(answers[:, -1:], 1)
    rate = hits[:, -1:] / total
    surplus = (rate * answers - hits).sum(axis=0)
    variance = (answers * (answers[:, -1:] - answers) / total * rate * (1 - rate)).sum(axis=0)
    scores = ratio(np.abs(surplus), np.sqrt(variance), 0)[:-1]
    scores[:-recent] = 0
    return int(scores.argmax()) + 1 if two_sided_p(scores.max(), NORMAL_DF) <= level else None


def _tested(window: Tally, breaks: Sequence[int], sides: Tally, week: int) -> Change:
    """The last run between `breaks` against the one before it. Each run has a level of its own."""
    # Turnover shows only beside the luck of the draw, and that takes two answers at a point.
    lone_answers = np.median(window.answers.max(axis=0)) < 2
    size = max(min(max(week, 2 if lone_answers else 1), len(window) // _FEWEST_POINTS), 1)
    starts = np.concatenate([a + even_starts(b - a, size) for a, b in pairwise([0, *breaks, len(window)])])
    points, run = window.merged(starts), np.searchsorted(breaks, starts, "right")
    design = np.eye(len(breaks) + 1)[run]

    course, present = points.common_course(), points.answers > 0
    departures, counts = (points.rates - course)[..., 0] * present, present @ design
    own = (departures**2).sum(axis=1) - ratio((departures @ design) ** 2, counts, 0).sum(axis=1)
    common = (course**2).sum(axis=0) - ((course.T @ design) ** 2 / design.sum(axis=0)).sum(axis=1)
    common *= 1 + _PER_MOVE * (len(breaks) - 1) / max(len(points) - design.shape[1], 1)
    left = Unexplained(design, common, own[:, None], np.maximum(counts - 1, 0).sum(axis=1))
    noise = Noise.of(points, left, week, _CAUTION)
    return Change.of(sides, noise.slope(design[:, -1], among=run >= len(breaks) - 1))


def _kind(tally: Tally, last: Move, split: int, change: Change, week: int) -> MoveKind:
    against_last = float(change.value[0] / last.change.value[0])
    if against_last < 0:
        brief = split - last.split <= _BLIP_WEEKS * week and last.kind is MoveKind.NEW
        return MoveKind.WENT_BACK if brief and -against_last <= _OVERSHOOT else MoveKind.NEW
    if split <= last.found:
        return MoveKind.CONTINUED
    two_steps = Course.of(tally[last.start :]).climbs_in_steps([last.split - last.start, split - last.start])
    return MoveKind.NEW if two_steps else MoveKind.CONTINUED


def _carriers(sides: Tally, change: Change) -> Array:
    """The questions that moved the same way as the whole, by at least half as much as the one that led."""
    before, after = sides.rates[..., 0].T
    shifts = (after - before) * np.sign(change.value[0]) * sides.answers.all(axis=1)
    order = np.argsort(-shifts, kind="stable")
    return order[shifts[order] >= shifts.max() / 2]
