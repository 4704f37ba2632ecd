"""Trends, and the moves of an own brand, in the words that the terminal, the report and alerts share."""

from collections.abc import Iterator

from ...analysis.rows import Interval
from ...analysis.stats.rates.moves import MoveKind
from ...analysis.visibility.own_moves import BrandMove
from ..digest.engines import EngineDigest
from ..digest.rates import OwnMove
from .words import clipped

_QUESTIONS_SHOWN, _QUESTION_WIDTH = 3, 80
_TRENDS_SHOWN = 5


def points(share: Interval) -> str:
    value, low, high = (100 * (figure or 0) for figure in share)
    return f"{value:+z.0f} points (95% interval {low:+z.0f} to {high:+z.0f})"


def move_sentence(move: BrandMove) -> str:
    verb = "rose" if move.change.value > 0 else "fell"
    how = {MoveKind.NEW: verb, MoveKind.CONTINUED: f"{verb} further", MoveKind.WENT_BACK: "went back"}[
        move.kind
    ]
    began = str(move.began_date or "")
    when = f"wave {move.began_wave}" + ("" if began in move.began_wave else f" ({began})")
    return (
        f"{move.brand} {how} on {move.engine}{', provisionally' if move.provisional else ''}, "
        f"from {move.rate_before:.0%} to {move.rate_after:.0%} of answers: {points(move.change)}. "
        f"It most likely began in {when}."
    )


def question_lines(move: OwnMove) -> Iterator[str]:
    for row in move.questions[:_QUESTIONS_SHOWN]:
        before = f"{row.mentions_before} of {row.answers_before}"
        after = f"{row.mentions_after} of {row.answers_after}"
        yield f"{clipped(row.question, _QUESTION_WIDTH)} ({before} to {after})"
    if more := move.questions[_QUESTIONS_SHOWN:]:
        yield f"and {len(more)} more, in brand_move_questions.csv"


def brand_lines(engine: EngineDigest) -> Iterator[str]:
    for move in engine.last_own_moves:
        if move.row.wave == engine.capture.wave:
            yield f"  Your brand: {move_sentence(move.row)}"
            yield from (f"    {line}" for line in question_lines(move))
        else:
            yield f"  Your brand, found in {move.row.wave}: {move_sentence(move.row)}"
    trending = engine.trending_rates
    for rate in trending[:_TRENDS_SHOWN]:
        if rate.change_since_start:
            yield f"  {rate.name} is {rate.trend}: {points(rate.change_since_start)} since the start."
    if more := trending[_TRENDS_SHOWN:]:
        yield f"  {len(more)} more have a trend; see brands.csv and facts.csv."
