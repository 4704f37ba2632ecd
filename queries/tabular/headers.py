"""Finding a table's header among its first rows."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

_HEADER_WITHIN = 30  # rows


def header_key(header: object) -> str:
    """Makes "Intent ID", "intent_id" and "intentId" one header."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(header or ""))).casefold()


def best_header(rows: Iterable[tuple[int, Sequence[Any]]], known: set[str]) -> tuple[int, int, Sequence[Any]]:
    """Of the early row with most known names: how many it has, its place, and the row."""
    scored = (
        (len(known.intersection(map(header_key, row))), place, row)
        for place, row in islice(rows, _HEADER_WITHIN)
    )
    return max(scored, key=lambda each: each[0], default=(0, 0, []))
