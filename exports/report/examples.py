"""Answers before and after, side by side, with what came and went marked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl
import regex

from ...analysis.measure.tokens import UNSPACED
from ...analysis.result import Result
from ...analysis.source import Source
from ...queries.draws import CELL
from ...queries.outcomes import OBSERVED

MOST_CELLS = 500
_CHARACTERS, _CITATIONS = 3000, 8
_SHIFT = re.compile(r"(.+?) \((\d+) of (\d+) to (\d+) of (\d+)\)(?:; |$)", re.DOTALL)
_SPACED = rf"[\w--[{UNSPACED}]]"
_WORD_EDGE = f"(?!(?<={_SPACED}){_SPACED})"  # unspaced script has one between any two characters


def shifts(listed: str | None) -> list[tuple[str, ...]]:
    """Takes a list of cell_verdicts apart: each name, and its "a of b" answers before and after."""
    return _SHIFT.findall(listed or "")


def marked(text: str, names: list[str]) -> list[str]:
    """The text in pieces, of which every second is one of the names."""
    if not names:
        return [text]
    pattern = "|".join(map(regex.escape, sorted(names, key=len, reverse=True)))
    return regex.split(f"{_WORD_EDGE}((?i-f:{pattern})){_WORD_EDGE}", text, flags=regex.V1)


def side_by_sides(result: Result, source: Source) -> list[dict[str, Any]]:
    """Rows of cell_verdicts with their `number` and two `sides`, the changed ones first."""
    cells = result.cell_verdicts.with_row_index("number")
    urgency = pl.col("verdict") != "changed", pl.col("noise").is_null(), "p_value", "number"
    cells = cells.sort(*urgency, nulls_last=True).head(MOST_CELLS)
    if cells.is_empty():
        return []
    drawn = []
    for engine, wave in cells.select("engine", "wave").unique().rows():
        baseline = result.verdicts.filter(engine=engine, wave=wave)["baseline_waves"].item()
        waves = [name for name in result.summary["waves"] if f"; {name}; " in f"; {baseline}; "]
        drawn.append(source.of(engine, source.waves.filter(pl.col("wave").is_in([*waves, wave]))))
    draws = pl.concat(drawn).filter(pl.col("outcome").is_in(list(OBSERVED))).join(cells, CELL, "semi")
    draws = source.with_texts(draws).sort("order", "outcome", "replicate", descending=[True, False, False])
    by_cell, found = draws.partition_by(CELL, as_dict=True), []
    for row in cells.iter_rows(named=True):
        own = by_cell.get(tuple(row[name] for name in CELL), draws.clear()).to_dicts()
        if len(sides := list(_sides(row, own))) == 2:
            found.append(row | {"sides": sides})
    return found


def _sides(cell: dict[str, Any], draws: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """`draws` has the newest first. Another wording or set-up is never shown as the same cell."""
    draws = [draw for draw in draws if all(draw[key] == draws[0][key] for key in ("question", "setup"))]
    for side, way in (("before", "went"), ("after", "came")):
        own = [draw for draw in draws if (draw["wave"] == cell["wave"]) == (side == "after")]
        if not own:
            continue
        typical = [draw for draw in own if draw["answer"] and draw["answer"] == cell[f"typical_{side}"]]
        draw = (typical or own)[0]
        text, citations = draw["answer"] or "", draw["citations"] or []
        names = [name for kind in ("brands", "words") for name, *_ in shifts(cell[f"{kind}_{way}"])]
        yield {
            "name": side,
            "way": way,
            "wave": draw["wave"],
            "typical": bool(typical),
            "pieces": marked(text[:_CHARACTERS], names),
            "cut": max(len(text) - _CHARACTERS, 0),
            "citations": citations[:_CITATIONS],
            "more_citations": len(citations[_CITATIONS:]),
        }


def domain_shifts(cells: pl.DataFrame, way: str) -> list[tuple[str, int]]:
    """Each domain that `came` or `went`, with the number of cells in which it did, the commonest first."""
    counts: dict[str, int] = defaultdict(int)
    for listed in cells[f"domains_{way}"].drop_nulls():
        for name, *_ in shifts(listed):
            counts[name] += 1
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))
