"""One consistent view of the archive and its pending batches, in today's format."""

import json
from collections.abc import Sequence
from typing import TypeVar

import duckdb
import polars as pl

from ...queries.files import fingerprint
from .batches import TABLES, Batch, not_yet_in, rows_of
from .migrations import as_current_format, format_of, tables_of
from .records import (
    CitationsConfirmed,
    Exclusion,
    ExclusionUndone,
    PreregistrationEntry,
    Readable,
    StockReplySettled,
    StoredRecord,
    WaveEnded,
    WavePlan,
)

R = TypeVar("R", bound=Readable)

_RECORDS_BEHIND_RESULTS = (
    WavePlan,
    WaveEnded,
    Exclusion,
    ExclusionUndone,
    PreregistrationEntry,
    CitationsConfirmed,
    StockReplySettled,
)


class Reader:
    """Gives records itself. The other queries are the functions of this package that take a Reader."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, pending: Sequence[Batch]) -> None:
        self._connection = connection
        in_file = {table: f"FROM {table}" for table in tables_of(connection) if table in TABLES}
        parts = [as_current_format(connection, in_file, format_of(connection))]
        parts += rows_of(connection, not_yet_in(connection, pending))
        for table in TABLES:
            rows = " UNION ALL BY NAME ".join(f"({part[table]})" for part in parts if table in part)
            connection.execute(f"CREATE TEMP VIEW all_{table} AS {rows}")

    def _frame(self, sql: str, parameters: Sequence[object] = ()) -> pl.DataFrame:
        """For this package alone. The views are `all_draws`, `all_records` and `all_battery_scores`."""
        return pl.DataFrame(self._connection.sql(sql, params=list(parameters)))

    def records(self, of_type: type[R], key: str | None = None) -> list[R]:
        """Oldest first. The records of a wave have its name as their `key`."""
        rows = self._frame(
            "SELECT key, recorded_at, body FROM all_records "
            "WHERE kind = ? AND key = coalesce(?, key) ORDER BY batch",
            [of_type.KIND, key],
        )
        return [
            of_type.from_stored(StoredRecord(stored_key, recorded_at, json.loads(body)))
            for stored_key, recorded_at, body in rows.iter_rows()
        ]

    def revision(self) -> str:
        """Changes whenever something is added that a result depends on, and at no other time.

        Rows are only ever appended, so their number tells. The newest batch tells two archives apart.
        """
        sizes = self._frame(
            """SELECT 'draws' AS part, count(*) AS size, max(batch) AS newest FROM all_draws
               UNION ALL SELECT 'scores', count(*), max(batch) FROM all_battery_scores
               UNION ALL SELECT 'records', count(*), max(batch) FROM all_records WHERE kind IN ?
               ORDER BY part""",
            [[record.KIND for record in _RECORDS_BEHIND_RESULTS]],
        )
        return fingerprint(sizes.rows())
