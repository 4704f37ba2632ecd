"""CSV and its kin as a header and a frame of text, whose column `#` is each row's first line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from ..errors import BadInput
from .headers import best_header

_ROWS_AT_ONCE = 5000  # held as Python objects, which take several times the memory of a frame
_SNIFFED_CHARACTERS = 200_000  # enough for the rows above a header, even if they are long answers
_WIDE = 5  # people type narrow tables, and leave off blanks at a row's end; programs write wide ones whole
_REMARK = re.compile(r"#|```\s*$")  # a comment, or the fence around a table copied from a chat
_Rows = Iterator[tuple[int, Sequence[str | None]]]


class _OpenQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def read_delimited(
    path: Path, text: TextIO, known: set[str], bare: str | None
) -> tuple[Sequence[str], pl.DataFrame]:
    start = text.read(_SNIFFED_CHARACTERS)
    text.seek(0)
    headers = {
        separator: best_header(_records(io.StringIO(start, newline=""), separator, strict=False), known)
        for separator in ",;\t|"
    }
    separator = max(headers, key=lambda each: headers[each].known_names)
    found, header_at, header = headers[separator]
    if bare and (not found or len(header) == 1):
        return [bare], _bare(text.read(), header_at if found else 0)
    if not found:
        first = start.lstrip().partition("\n")[0][:200].strip()
        problem = (
            f"has no header row that driftfloor knows; it starts with {first!r}" if first else "is empty"
        )
        raise BadInput(f"{path} {problem}. The first row should name the columns.")
    # The csv module takes a space after a closing quote for an error. Looking for those is slow.
    spaced = re.compile(rf'(?<!")((?:"")*") +(?=[{separator}\r\n]|\Z)')
    place = None
    for lines in (text, (spaced.sub(r"\1", line) for line in text)):
        text.seek(0)
        try:
            return header, _frame(_body(path, lines, separator, header_at, header), len(header))
        except _OpenQuote as error:
            place = error.line
    raise BadInput(
        f"{path}, line {place}: a double quote in this row is not closed, or the file is cut short. "
        'Quote the whole field, and write a quote inside it as "".'
    )


def _records(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(2**31 - 1)
    reader, place = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 1
    try:
        for row in reader:
            yield place, row
            place = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise _OpenQuote(place) from error


def _body(path: Path, lines: Iterable[str], separator: str, header_at: int, header: Sequence[str]) -> _Rows:
    """The rows below the header, all as wide as it is."""
    width, named = len(header), max(index + 1 for index, name in enumerate(header) if name)
    line, ragged = "", False

    def remembered() -> Iterator[str]:
        nonlocal line
        for line in lines:  # noqa: UP028
            yield line

    for place, row in _records(remembered(), separator, strict=True):
        if place <= header_at:
            continue
        if len(row) == width == named:
            yield place, row
        elif any(map(str.strip, row)) and not (len(row) == 1 and _REMARK.match(row[0])):
            # Excel leaves off blanks at the ends of rows too. But it ends its last row with a line break.
            cut = named >= _WIDE and len(row) < named and not ragged and not line.endswith(("\n", "\r"))
            ragged = ragged or len(row) < named
            if cut or any(map(str.strip, row[named:])):
                raise BadInput(
                    f"{path}, line {place}: this row has {len(row)} fields and the header has {named}. "
                    "Give every row all of its separators, put double quotes around text that holds one, "
                    "and check that the file is not cut short."
                )
            yield place, [*row, *[None] * width][:width]


def _frame(rows: _Rows, width: int) -> pl.DataFrame:
    schema = pl.Schema({"#": pl.Int64} | dict.fromkeys(map(str, range(width)), pl.String))
    frames = [schema.to_frame()]
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        places, fields = zip(*some, strict=True)
        frames.append(pl.DataFrame([places, *zip(*fields, strict=True)], schema, orient="col"))
    return pl.concat(frames)


def _bare(text: str, after: int) -> pl.DataFrame:
    """One value a line. Commas are part of it, and a spreadsheet's quotes are not."""
    text, rows, place = re.sub("\r\n?", "\n", text), [], 1
    for line in re.finditer(r'(?m)^[ \t]*(?:"((?:[^"]|"")*)"[,; \t]*$|(.*))', text):
        if place > after and not line[0].startswith("```"):
            rows.append((place, line[2].rstrip(",; \t") if line[1] is None else line[1].replace('""', '"')))
        place += 1 + line[0].count("\n")
    return pl.DataFrame(rows, {"#": pl.Int64, "0": pl.String}, orient="row")
