"""The append-only store of a study.

DuckDB lets one process at a time write to a file, and then lets no other read it. So rows are first
saved as a batch in `pending/`, and move into the file whenever it is free. Readers see both.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path

import polars as pl

from ...queries.draws import DRAW
from .batches import batches_in, not_yet_in, rows_of, write_batch
from .battery_scores import SCORES
from .connections import errors_explained, reading, writing
from .reader import Reader
from .records import Record


class Archive:
    def __init__(self, folder: Path) -> None:
        self.path = folder.resolve() / "archive.duckdb"
        self._pending = self.path.with_name("pending")

    def add_draws(self, draws: pl.DataFrame) -> None:
        """Stores all of the rows or none. Columns that are left out are null."""
        whole = pl.concat([DRAW.to_frame(), draws], how="diagonal_relaxed").cast(DRAW)
        write_batch(self._pending, "draws", whole)

    def add_battery_scores(self, scores: pl.DataFrame) -> None:
        write_batch(self._pending, "battery_scores", scores.select(SCORES.names()).cast(SCORES))

    def add(self, record: Record) -> None:
        stored = record.to_stored()
        row = {
            "kind": record.KIND,
            "key": stored.key,
            "recorded_at": stored.recorded_at.astimezone(UTC),
            "body": json.dumps(stored.body, default=str),
        }
        write_batch(self._pending, "records", pl.DataFrame([row]))

    def flush(self) -> None:
        """Moves pending batches into the file, unless it is in use. They are safe either way."""
        with errors_explained(self.path), writing(self.path) as connection:
            if connection is None:
                return
            waiting = batches_in(self._pending)
            new = not_yet_in(connection, waiting)
            # A large batch then goes straight into the file, and is not first written to the log as well.
            connection.execute("SET checkpoint_threshold = '1MB'; BEGIN")
            for queries in rows_of(connection, new):
                for table, rows in queries.items():
                    connection.execute(f"INSERT INTO {table} BY NAME {rows}")
            connection.execute("INSERT INTO batches SELECT unnest(?)", [[batch.id for batch in new]])
            connection.execute("COMMIT")
            for batch in waiting:  # while the file is still ours, so that no reader has them listed
                batch.path.unlink()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        """Writes nothing and keeps no other reader waiting. Batches stay pending while it is open."""
        with errors_explained(self.path), reading(self.path, self._pending) as (connection, pending):
            yield Reader(connection, pending)
