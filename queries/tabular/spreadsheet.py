"""Keeps a spreadsheet from running text as a formula, in a way that can be undone exactly."""

import polars as pl

_STARTS_A_FORMULA = r"(\s*[=+\-@]|[\t\r])"


def guarded(frame: pl.DataFrame) -> pl.LazyFrame:
    """Text that already looks guarded gets one more apostrophe, so that `unguarded` gives it back."""
    return frame.lazy().with_columns(pl.col(pl.String).str.replace(f"^('*{_STARTS_A_FORMULA})", "'${1}"))


def unguarded(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.replace(f"^'('*{_STARTS_A_FORMULA})", "${1}"))
