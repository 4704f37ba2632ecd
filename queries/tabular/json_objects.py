"""JSON as a header and a frame of text: an array of objects, objects one after another, or an object that
holds such an array. The column `#` counts the records.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from ..errors import BadInput
from .headers import header_key

_CHARACTERS_AT_ONCE = 10_000_000  # parsed into Python objects, which take several times their size
_NAMES_OF_A_RECORD = (
    3  # an object with this many known keys is a record, and no wrapper around a list of them
)
_GAP = re.compile(r"(?:[\s,]|```\w*)*")  # fences come with text that is copied from a chat


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # NaN is how pandas writes a blank.
    return None if value != value else json.dumps(value, default=str, ensure_ascii=False)


def as_texts(values: Iterable[Any]) -> pl.Series:
    texts = list(map(_as_text, values))
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:  # a script that shortens a text can leave half of an emoji
        return pl.Series(
            [text and re.sub("[\ud800-\udfff]", "\ufffd", text) for text in texts], dtype=pl.String
        )


def read_records(path: Path, text: TextIO, known: set[str]) -> tuple[list[str], pl.DataFrame]:
    headers: dict[str, str] = {}  # key -> its first spelling
    frames, count = [], 0
    for records in _blocks(path, text):
        if not count and len(records) == 1:
            records = _unwrapped(records[0], known)
        for place, record in enumerate(records, count + 1):
            if not isinstance(record, dict):
                raise BadInput(f'{path}, record {place}: expected an object such as {{"question": "..."}}.')
        count += len(records)
        columns: dict[str, pl.Series] = {}
        for name in dict.fromkeys(chain.from_iterable(records)):
            key, column = header_key(name), as_texts(record.get(name) for record in records)
            headers.setdefault(key, name)
            columns[key] = columns[key].fill_null(column) if key in columns else column
        frames.append(pl.DataFrame({f"_{key}": column for key, column in columns.items()}))
    if not headers:
        raise BadInput(f"{path} is empty.")
    return list(headers.values()), pl.concat(frames, how="diagonal").with_row_index("#", 1)


def _blocks(path: Path, file: TextIO) -> Iterator[list[Any]]:
    """The values in some whole lines at a time, so that a large JSON Lines file is never held as objects."""
    decoder, text, line = json.JSONDecoder(strict=False), "", 0
    while (more := file.read(max(_CHARACTERS_AT_ONCE, 4 * len(text))) + file.readline()) or text:
        text, position = text + more, 0
        values: list[Any] = []
        try:
            while (gap := _GAP.match(text, position)) and (position := gap.end()) < len(text):
                value, position = decoder.raw_decode(text, position)
                values.extend(value if isinstance(value, list) else [value])
        except json.JSONDecodeError as error:
            if not more:  # or else the value may go on in the next lines
                place = line + error.lineno
                raise BadInput(
                    f"{path}, line {place}: not valid JSON ({error.msg}). Mend that line."
                ) from None
        except RecursionError:
            raise BadInput(f"{path} nests too deeply to be a table. Give one flat object per row.") from None
        line, text = line + text.count("\n", 0, position), text[position:]
        if values:
            yield values


def _unwrapped(value: Any, known: set[str]) -> list[Any]:
    if isinstance(value, dict) and len(known.intersection(map(header_key, value))) < _NAMES_OF_A_RECORD:
        inner = [
            each for each in value.values() if isinstance(each, list) and each and isinstance(each[0], dict)
        ]
        if len(inner) == 1:
            return inner[0]
    return [value]
