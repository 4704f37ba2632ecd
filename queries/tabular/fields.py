"""Names and numbers in the tables that users bring."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import polars as pl

from .spreadsheet import unguarded
from .tables import Table, read_table, tidy

_LARGEST_NUMBER = 1e9  # fits 32 bits, and keeps out "inf" and "nan"


def read_fields(
    path: Path, headers: dict[str, list[str]], bare: str | None = None
) -> tuple[Table, pl.DataFrame]:
    """The table, and each of our columns as tidy text, whether the table has one of its headers or not."""
    table = read_table(path, chain(*headers.values()), bare=bare)
    columns = {
        name: tidy(pl.col(found)) if (found := table.find(names)) else pl.lit(None, pl.String)
        for name, names in headers.items()
    }
    return table, unguarded(table.frame.select("#", **columns))


def number(column: str) -> pl.Expr:
    """Null for what is no number. 1,234 counts as one only if the column has a plain decimal comma too."""
    text = pl.col(column).str.normalize("NFKC").str.replace("[−–]", "-")
    doubtful = text.str.contains(r"^[+-]?[1-9]\d{0,2},\d{3}$")
    value = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    decimal_commas = (text.str.contains(",") & ~doubtful & value.is_not_null()).any()
    return pl.when(value.abs() < _LARGEST_NUMBER, decimal_commas | ~doubtful).then(value)


def whole_number(column: str) -> pl.Expr:
    value = number(column)
    return pl.when(value % 1 == 0).then(value).cast(pl.Int32)


def _name_key(name: pl.Expr) -> pl.Expr:
    return name.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")


def one_spelling(names: pl.Series, known: Sequence[str] = ()) -> pl.Series:
    """Keeps to the first spelling, as "chatgpt" beside "ChatGPT" would silently split one history in two."""
    given = names.drop_nulls().unique(maintain_order=True)
    listed = pl.DataFrame({"name": [*known, *given]}, {"name": pl.String})
    listed = listed.with_columns(first=pl.first("name").over(_name_key(pl.col("name"))))
    return names.replace({name: first for name, first in listed.rows() if name not in known})


def check_spellings(table: Table, frame: pl.DataFrame, *columns: str) -> None:
    """Refuses "Calm" beside "calm", which would silently count as another scale or category.

    A row without a place in the table only shows the spelling to keep to.
    """
    names = frame.select("#", *columns).unpivot(index="#").drop_nulls("value").sort("#", maintain_order=True)
    key = _name_key(pl.col("value"))
    names = names.filter(pl.col("value").is_first_distinct()).with_columns(first=pl.first("value").over(key))
    wrong = (pl.col("value") != pl.col("first")) & pl.col("#").is_not_null()
    table.check(names, wrong, "{value!r} is also spelt {first!r}. Keep to one.")
