"""The one reader of tables that users bring: CSV, TSV, xlsx, JSON, JSON Lines, Parquet and gzip."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from ..errors import BadInput
from ..files import as_stream, read_bytes
from .delimited import read_delimited
from .headers import best_header, header_key
from .json_objects import as_texts, read_records

FILE_LIMIT_MB = 4000  # a file is held in memory whole
_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"  # how such files start
_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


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


def trimmed(text: pl.Expr) -> pl.Expr:
    """Undoes what saving does to line ends and outer spaces. A blank becomes null."""
    # Only the texts that need it are copied, which halves the memory that a large file takes.
    untidy = pl.when(text.str.contains(r"^\s") | text.str.contains(r"\s$") | text.str.contains("\r")).then(
        text
    )
    return untidy.str.replace_all(r"\r\n?", "\n").str.strip_chars().fill_null(text).replace("", None)


def tidy(text: pl.Expr) -> pl.Expr:
    """For text that names something, and so must also be equal however its accents and spaces were saved."""
    return trimmed(text).str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)


def read_table(path: Path, known: Iterable[str], *, bare: str | None = None) -> Table:
    """The header is the early row with most `known` names. With none, lines become the column `bare`."""
    keys = set(map(header_key, known))
    data = read_bytes(path, FILE_LIMIT_MB)
    try:
        if data.startswith(_GZIP):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(FILE_LIMIT_MB * 1_000_000 + 1)
            if len(data) > FILE_LIMIT_MB * 1_000_000:
                raise BadInput(f"{path} unpacks to more than the limit of {FILE_LIMIT_MB:,} MB. Split it.")
        if data.startswith(_PARQUET):
            frame = pl.read_parquet(data)
            body = pl.DataFrame({str(n): _typed_as_text(column) for n, column in enumerate(frame)})
            return _table(path, frame.columns, body.with_row_index("#", 1), "row", keys)
        if data.startswith((_XLSX, _XLS)):
            return _table(path, *_workbook(path, data, keys), "row", keys)
        text = as_stream(path, data)
        del data
        return _text_table(path, text, keys, bare)
    except (OSError, EOFError, UnicodeError, zlib.error, pl.exceptions.PolarsError) as error:
        raise BadInput(f"{path} is damaged or cut short ({error}). Save or download it again.") from None


def _typed_as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List(pl.String):  # citations, which are many
        wrapped = pl.select(pl.when(column.is_not_null()).then(pl.struct(x=column).struct.json_encode()))
        return wrapped.to_series().str.strip_prefix('{"x":').str.strip_suffix("}")
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return as_texts(column.to_list())
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def _text_table(path: Path, text: io.TextIOWrapper, known: set[str], bare: str | None) -> Table:
    named = {".json", ".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]}
    is_json = named or re.match(r'\s*(\[\s*)?\{\s*"', text.read(1000))
    text.seek(0)
    with text:
        header, body = read_records(path, text, known) if is_json else read_delimited(path, text, known, bare)
    return _table(path, header, body, "record" if is_json else "line", known)


def _table(path: Path, header: Sequence[Any], body: pl.DataFrame, unit: str, known: set[str]) -> Table:
    headers: dict[str, str] = {}
    columns = [pl.col("#").cast(pl.Int64)]
    for written, column in zip(header, body.drop("#").get_columns(), strict=True):
        key = header_key(written)
        if key in headers and key in known:
            raise BadInput(f"{path}: two columns are called {written!r}. Rename or remove one.")
        if key and key not in headers:
            headers[key] = str(written).strip()
            columns.append(pl.lit(column.cast(pl.String).replace("", None)).alias(key))
    frame = body.select(columns)
    filled = pl.any_horizontal(pl.lit(False), pl.col(pl.String).str.contains(r"\S").fill_null(False))
    # Files that were joined end to end repeat the header, and its byte order mark.
    same = [
        pl.col(key).str.head(len(name) + 9).str.strip_chars(" \ufeff").eq_missing(name)
        for key, name in headers.items()
    ]
    return Table(path, frame.filter(filled, ~pl.all_horizontal(same or [False])), headers, unit)


def _workbook(path: Path, data: bytes, known: set[str]) -> tuple[Sequence[Any], pl.DataFrame]:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        sheets = {
            name: pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise BadInput(
            f"{path} is not a readable workbook ({cause}). Save it again as xlsx or CSV."
        ) from None
    headers = {name: best_header(enumerate(sheet.iter_rows(), 1), known) for name, sheet in sheets.items()}
    most = max(header.known_names for header in headers.values())
    best = [name for name in sheets if headers[name].known_names == most]
    if not most:
        raise BadInput(f"{path} has no sheet with a header row that driftfloor knows. Name the columns.")
    if len(best) > 1:
        raise BadInput(f"{path}: the sheets {' and '.join(best)} both fit. Save each as a file of its own.")
    _, place, header = headers[best[0]]
    return header, sheets[best[0]].with_row_index("#", 1)[place:]
