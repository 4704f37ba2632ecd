"""Answers before and after, side by side, with what came and went marked."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
import regex

from ...analysis.drift.shifts import Direction, ShiftKind, Side
from ...analysis.measure.tokens import UNSPACED
from ...queries.draws import CELL
from ..digest.cells import CellDigest
from ..digest.study import Digest

Quoter = Callable[[pl.DataFrame], pl.DataFrame]
"""Adds `answer` and `citations` to rows that identify draws, and drops those that it no longer has."""

# These keep the report of a large study within the few megabytes that an e-mail can carry.
MOST_CELLS, MOST_SHIFTS = 500, 8
_MOST_CHARACTERS, _MOST_CITATIONS = 3000, 8

_SPACED = rf"[\w--[{UNSPACED}]]"
_WORD_EDGE = f"(?!(?<={_SPACED}){_SPACED})"  # unspaced script has one between any two characters


@dataclass(frozen=True)
class Quote:
    side: Side
    direction: Direction  # of the shifts that are marked in it
    wave: str
    pieces: list[str]  # of which every second is marked
    characters_cut: int
    citations: list[str]
    citations_cut: int


@dataclass(frozen=True)
class QuotedCell:
    cell: CellDigest
    quotes: list[Quote]  # before and after


def marked(text: str, names: list[str]) -> list[str]:
    """The text in pieces, of which every second is one of the names."""
    if not names:
        return [text]
    pattern = "|".join(map(regex.escape, sorted(names, key=len, reverse=True)))
    return regex.split(f"{_WORD_EDGE}((?i-f:{pattern})){_WORD_EDGE}", text, flags=regex.V1)


def quoted_cells(digest: Digest, typical_draws: pl.DataFrame, quoter: Quoter) -> list[QuotedCell]:
    """The changed ones first."""
    cells = sorted((cell for engine in digest.engines for cell in engine.cells), key=_urgency)[:MOST_CELLS]
    if not cells:
        return []
    keys = [(cell.row.intent_id, cell.row.phrasing_id, cell.row.engine) for cell in cells]
    chosen = typical_draws.join(pl.DataFrame(keys, CELL, orient="row"), CELL, "semi")
    answers = {
        (*draw[:-3],): draw[-3:]
        for draw in quoter(chosen).select(*CELL, "side", "wave", "answer", "citations").rows()
    }
    return [
        QuotedCell(cell, [_quote(cell, side, *answers[*key, side]) for side in Side])
        for cell, key in zip(cells, keys, strict=True)
        if all((*key, side) in answers for side in Side)
    ]


def _urgency(cell: CellDigest) -> tuple[bool, bool, float, int]:
    p_value = float("inf") if cell.row.p_value is None else cell.row.p_value
    return not cell.changed, cell.row.noise is None, p_value, cell.number


def _quote(cell: CellDigest, side: Side, wave: str, answer: str | None, citations: list[str] | None) -> Quote:
    text, links = answer or "", citations or []
    direction = Direction.CAME if side is Side.AFTER else Direction.WENT
    kinds = ShiftKind.BRANDS, ShiftKind.WORDS
    names = [shift.name for kind in kinds for shift in cell.shifts(kind, direction)[:MOST_SHIFTS]]
    return Quote(
        side,
        direction,
        wave,
        marked(text[:_MOST_CHARACTERS], names),
        len(text[_MOST_CHARACTERS:]),
        links[:_MOST_CITATIONS],
        len(links[_MOST_CITATIONS:]),
    )
