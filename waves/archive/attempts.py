"""Every row of the table `draws`: each attempt and reading, whether superseded, set aside or current."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from ...queries.draws import DRAW
from ...queries.outcomes import OBSERVED
from .draws import _column_list
from .reader import Reader


def every_attempt(reader: Reader, columns: Sequence[str] = tuple(DRAW)) -> pl.DataFrame:
    """In the order in which they were stored."""
    rows = reader._frame(f'SELECT {_column_list(columns)}, batch, "row" FROM all_draws')
    return rows.sort("batch", "row").select(columns)


def attempt_count(reader: Reader) -> int:
    return reader._frame("SELECT count(*) FROM all_draws").item()


def distinct_values(reader: Reader, column: str) -> pl.Series:
    """Sorted, and without null."""
    rows = reader._frame(f"SELECT DISTINCT {_column_list([column])} FROM all_draws ORDER BY ALL")
    return rows.to_series().drop_nulls()


def asked_since(reader: Reader, moment: datetime) -> pl.DataFrame:
    """The `engine` and `captured_at` of each time that this study has asked one."""
    return reader._frame(
        "SELECT engine, captured_at FROM all_draws "
        "WHERE reading = 1 AND source IS NULL AND captured_at >= ?::TIMESTAMPTZ",
        [moment.isoformat()],
    )


def usual_seconds(reader: Reader) -> dict[str, float]:
    """The median time of a draw, for each engine that has been timed. Failures say nothing about it."""
    medians = reader._frame(
        "SELECT engine, median(seconds) FROM all_draws "
        "WHERE seconds IS NOT NULL AND outcome IN ? GROUP BY ALL",
        [[outcome.value for outcome in OBSERVED]],
    )
    return dict(medians.iter_rows())


def imported_spans(reader: Reader) -> pl.DataFrame:
    """Per engine, model, audience, wave and source: the `first` and `last` time of its imported draws."""
    return reader._frame(
        """SELECT engine, model, audience, wave, source, min(captured_at) AS first, max(captured_at) AS last
           FROM all_draws WHERE source IS NOT NULL GROUP BY ALL ORDER BY ALL"""
    )


def screenshots_last_taken_before(reader: Reader, moment: datetime) -> list[str]:
    """Their hashes."""
    hashes = reader._frame(
        "SELECT screenshot_sha256 FROM all_draws WHERE screenshot_sha256 IS NOT NULL AND source IS NULL "
        "GROUP BY ALL HAVING max(captured_at) < ?::TIMESTAMPTZ",
        [moment.isoformat()],
    )
    return hashes.to_series().to_list()


def engines_citing(reader: Reader, part: str) -> list[str]:
    """Those that ever cited a link with this in it."""
    found = reader._frame(
        "SELECT DISTINCT engine FROM (SELECT engine, unnest(citations) AS link FROM all_draws) "
        "WHERE contains(link, ?)",
        [part],
    )
    return found.to_series().to_list()
