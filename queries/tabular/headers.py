"""Finding a table's header among its first rows."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

_HEADER_WITHIN = 30  # rows; exports put a title and a few lines of filters above their header


def header_key(header: object) -> str:
    """Makes "Intent ID", "intent_id" and "intentId" one header."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(header or ""))).casefold()


class HeaderRow(NamedTuple):
    known_names: int
    place: int
    cells: Sequence[Any]


def best_header(rows: Iterable[tuple[int, Sequence[Any]]], known: set[str]) -> HeaderRow:
    """The early row with most known names."""
    candidates = (
        HeaderRow(len(known.intersection(map(header_key, row))), place, row)
        for place, row in islice(rows, _HEADER_WITHIN)
    )
    return max(candidates, key=lambda each: each.known_names, default=HeaderRow(0, 0, []))
