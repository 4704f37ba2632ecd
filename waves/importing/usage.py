"""The tokens, searches and dollars in one of our own exports. A tracker's `cost` may be in any unit."""

import polars as pl

from ...queries.draws import DRAW, USAGE_COLUMNS, PriceBasis
from ...queries.errors import BadInput
from ...queries.tabular.tables import Table


def usage_columns(table: Table) -> dict[str, str]:
    return {name: key for name in USAGE_COLUMNS if (key := table.find([name]))}


def read_usage(table: Table, found: dict[str, str]) -> list[pl.Series | pl.Expr]:
    """In their own types. A column that the file lacks is null."""
    return [
        _typed(table, name, found[name]) if name in found else pl.lit(None, DRAW[name]).alias(name)
        for name in USAGE_COLUMNS
    ]


def _typed(table: Table, name: str, key: str) -> pl.Series:
    rows = table.frame.select("#", text=pl.col(key).replace("", None))
    text = pl.col("text")
    if name == "search_queries":
        try:
            return rows["text"].str.json_decode(DRAW[name]).alias(name)
        except pl.exceptions.PolarsError:
            raise BadInput(
                f'{table.path}: write each {name} as a list such as ["a search"], or [].'
            ) from None
    if name == "price_basis":
        bases = [basis.value for basis in PriceBasis]
        table.check(rows, ~text.is_in(bases), f"{name} is {{text!r}}. Use {', '.join(bases)}.")
        return rows["text"].alias(name)
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    is_amount = number.is_between(0, 2**53).fill_null(False)
    table.check(
        rows, text.is_not_null() & ~is_amount, f"{name} is {{text!r}}. It should be a number, or empty."
    )
    return rows.select(number.cast(DRAW[name]).alias(name)).to_series()
