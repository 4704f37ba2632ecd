"""The one reader of tables that users bring: CSV, TSV, xlsx, JSON, JSON Lines, Parquet and gzip."""

import csv
import gzip
import io
import json
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from .errors import BadInput
from .files import decode, read_bytes

FILE_LIMIT_MB = 4000
_HEADER_WITHIN = 30
_WIDE = 5  # people type narrow tables, and leave off blanks at a row's end; programs write wide ones whole
Rows = Iterator[tuple[int, Sequence[Any]]]


@dataclass(frozen=True)
class Table:
    """Cells as text, as typed, with blanks as null. `#` is each row's place in the file."""

    path: Path
    frame: pl.DataFrame
    headers: dict[str, str]  # column of the frame -> its header as written
    unit: str = "line"

    def refuse(self, place: int, problem: str) -> NoReturn:
        raise BadInput(f"{self.path}, {self.unit} {place}: {problem}")

    def check(self, frame: pl.DataFrame, wrong: pl.Expr, problem: str) -> None:
        """Refuses the first wrong row. `problem` may name that row's columns in braces."""
        rows = frame.filter(wrong)
        if rows.height:
            row = rows.row(0, named=True)
            self.refuse(row["#"], problem.format_map({key: str(value)[:80] for key, value in row.items()}))

    def find(self, names: Iterable[str]) -> str | None:
        return next((key for key in map(header_key, names) if key in self.headers), None)


def header_key(header: object) -> str:
    """ "Intent ID", "intent_id" and "intentId" are one header."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(header or ""))).casefold()


def trimmed(text: pl.Expr) -> pl.Expr:
    """Undoes what saving does to line ends and outer spaces. A blank becomes null."""
    return text.str.replace_all(r"\r\n?", "\n").str.strip_chars().replace("", None)


def tidy(text: pl.Expr) -> pl.Expr:
    """For text that names something, and so must also be equal however its accents and spaces were saved."""
    return trimmed(text).str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)


def read_table(path: Path, known: Iterable[str], *, bare: str | None = None) -> Table:
    """The header is the early row with most `known` names. With none, lines become the column `bare`."""
    keys = set(map(header_key, known))
    data = read_bytes(path, FILE_LIMIT_MB)
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(FILE_LIMIT_MB * 1_000_000 + 1)
            if len(data) > FILE_LIMIT_MB * 1_000_000:
                raise BadInput(f"{path} unpacks to more than the limit of {FILE_LIMIT_MB:,} MB. Split it.")
        if data.startswith(b"PAR1"):
            frame = pl.read_parquet(data)
            return _table(path, frame.columns, frame.with_row_index("#", 1), "row", keys)
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _workbook(path, data, keys)
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        raise BadInput(f"{path} is damaged or cut short ({error}). Save or download it again.") from None
    text = decode(data)
    del data
    if {".json", ".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]} or re.match(
        r'\s*(\[\s*)?\{\s*"', text
    ):
        return _json(path, text, keys)
    return _delimited(path, text, keys, bare)


def _table(path: Path, header: Sequence[Any], body: pl.DataFrame, unit: str, known: set[str]) -> Table:
    headers: dict[str, str] = {}
    columns = [pl.col("#").cast(pl.Int64)]
    for written, column in zip(header, body.drop("#").get_columns(), strict=True):
        key = header_key(written)
        if key in headers and key in known:
            raise BadInput(f"{path}: two columns are called {written!r}. Rename or remove one.")
        if key and key not in headers:
            headers[key] = str(written).strip()
            if column.dtype.is_nested() and column.dtype != pl.List(pl.String):
                column = pl.Series([_json_text(value) for value in column.to_list()], dtype=pl.String)
            elif not column.dtype.is_nested():
                column = column.cast(pl.String).replace("", None)
            columns.append(pl.lit(column).alias(key))
    frame = body.select(columns)
    filled = pl.any_horizontal(pl.lit(False), pl.col(pl.String).str.contains(r"\S").fill_null(False))
    return Table(path, frame.filter(filled), headers, unit)


def _best_header(rows: Iterable[tuple[int, Sequence[Any]]], known: set[str]) -> tuple[int, int]:
    """How many known names the best early row has, and its place."""
    scores = [
        (len(known.intersection(map(header_key, row))), place) for place, row in islice(rows, _HEADER_WITHIN)
    ]
    return max(scores, key=lambda score: score[0], default=(0, 0))


def _from_rows(path: Path, rows: Rows, header_at: int, unit: str, known: set[str]) -> Table:
    header = next(row for place, row in rows if place == header_at)
    width = len(header)
    named = max(index + 1 for index, name in enumerate(header) if name)
    places, body = [], []
    for place, row in rows:
        if len(row) != width or named < width:
            if len(row) == 1 and str(row[0]).startswith("#"):
                continue
            cut = len(row) < named and named >= _WIDE and any(field.strip() for field in row)
            if unit == "line" and (cut or any(field.strip() for field in row[named:])):
                raise BadInput(
                    f"{path}, line {place}: this row has {len(row)} fields and the header has {named}. "
                    "Give every row all of its separators, put double quotes around text that holds one, "
                    "and check that the file is not cut short."
                )
            row = [*row, *[None] * width][:width]
        if row != header:  # files that were joined end to end repeat it
            places.append(place)
            body.append(row)
    columns = list(zip(*body, strict=True)) or [()] * width
    frame = pl.DataFrame([pl.Series(str(index), column, pl.String) for index, column in enumerate(columns)])
    return _table(path, header, frame.with_columns(pl.Series("#", places, pl.Int64)), unit, known)


def _records(text: str, separator: str, *, strict: bool) -> Rows:
    csv.field_size_limit(2**31 - 1)
    lines = (match[0] for match in re.finditer(r"[^\n]+\n?|\n", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    place = 1
    try:
        for row in reader:
            yield place, row
            place = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise csv.Error(place) from error


def _delimited(path: Path, text: str, known: set[str], bare: str | None) -> Table:
    if "\r" in text.partition("\n")[0].rstrip("\r"):  # lines end in CR alone, as old Mac programs save them
        text = re.sub("\r\n?", "\n", text)
    start = text[:200_000]
    scores = {sep: _best_header(_records(start, sep, strict=False), known) for sep in ",;\t|"}
    separator = max(scores, key=lambda sep: scores[sep][0])
    found, header_at = scores[separator]
    header = dict(islice(_records(start, separator, strict=False), _HEADER_WITHIN)).get(header_at, [])
    if bare and (not found or len(header) == 1):
        return _bare(path, text, header_at if found else 0, bare)
    if not found:
        first = text.lstrip().partition("\n")[0][:200].strip()
        problem = (
            f"has no header row that driftfloor knows; it starts with {first!r}" if first else "is empty"
        )
        raise BadInput(f"{path} {problem}. The first row should name the columns.")
    try:
        return _from_rows(path, _records(text, separator, strict=True), header_at, "line", known)
    except csv.Error as error:
        spaced = rf'(?<!")((?:"")*") +(?=[{separator}\r\n]|\Z)'
        if (closed := re.sub(spaced, r"\1", text)) != text:
            return _delimited(path, closed, known, bare)
        raise BadInput(
            f"{path}, line {error}: a double quote in this row is not closed, or the file is cut short. "
            'Quote the whole field, and write a quote inside it as "".'
        ) from None


def _bare(path: Path, text: str, after: int, column: str) -> Table:
    """One value a line. Commas are part of it, and a spreadsheet's quotes are not."""
    values = {}
    for line in re.finditer(r'(?m)^[ \t]*(?:"((?:[^"]|"")*)"[,;\s]*?$|(.*))', text):
        place = text.count("\n", 0, line.start()) + 1
        if place > after:
            values[place] = line[2].rstrip(",; \t\r") if line[1] is None else line[1].replace('""', '"')
    frame = pl.DataFrame(
        {"#": list(values), column: list(values.values())}, {"#": pl.Int64, column: pl.String}
    )
    return _table(path, [column], frame, "line", set())


def _workbook(path: Path, data: bytes, known: set[str]) -> Table:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        sheets = {
            name: list(
                enumerate(
                    pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")).rows(),
                    1,
                )
            )
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise BadInput(
            f"{path} is not a readable workbook ({cause}). Save it again as xlsx or CSV."
        ) from None
    scores = {name: _best_header(rows, known) for name, rows in sheets.items()}
    found = max(score for score, _ in scores.values())
    best = [name for name in sheets if scores[name][0] == found]
    if not found:
        raise BadInput(f"{path} has no sheet with a header row that driftfloor knows. Name the columns.")
    if len(best) > 1:
        raise BadInput(f"{path}: the sheets {' and '.join(best)} both fit. Save each as a file of its own.")
    return _from_rows(path, iter(sheets[best[0]]), scores[best[0]][1], "row", known)


def _json_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return None if value != value else json.dumps(value, default=str)  # NaN is how pandas writes a blank


def _json(path: Path, text: str, known: set[str]) -> Table:
    """An array of objects, objects one after another, or one object that holds such an array."""
    decoder, blank = json.JSONDecoder(strict=False), re.compile(r"[\s,]*|")
    values: list[Any] = []
    position = 0
    try:
        while (gap := blank.match(text, position)) and gap.end() < len(text):
            value, position = decoder.raw_decode(text, gap.end())
            values.extend(value if isinstance(value, list) else [value])
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Mend that line."
        ) from None
    except RecursionError:
        raise BadInput(f"{path} nests too deeply to be a table. Give one flat object per row.") from None
    if len(values) == 1 and isinstance(values[0], Mapping):
        inner = [v for v in values[0].values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(inner) == 1 and len(known.intersection(map(header_key, values[0]))) < 3:
            values = inner[0]
    for place, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise BadInput(f'{path}, record {place}: expected an object such as {{"question": "..."}}.')
    if not values:
        raise BadInput(f"{path} is empty.")
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for value in values for name in value):
        spellings.setdefault(header_key(name), []).append(name)
    columns = {
        names[0]: [_json_text(next((v[name] for name in names if name in v), None)) for v in values]
        for names in spellings.values()
    }
    frame = pl.DataFrame([pl.Series(str(i), column, pl.String) for i, column in enumerate(columns.values())])
    return _table(path, list(columns), frame.with_row_index("#", 1), "record", known)
