"""The append-only store of a study.

DuckDB lets one process at a time write to a file, and then lets no other read it. So rows are first
saved as a batch in `pending/`, and move into the archive whenever it is free. Readers see both.
"""

import json
import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from filelock import AcquireReturnProxy, FileLock, Timeout

from ...queries.draws import DRAW
from ...queries.errors import DriftfloorError
from ...queries.files import replacing
from .batches import TABLES, batches_in, not_yet_in, rows_of, write_batch
from .migrations import current_format, format_of, migrate

QUIET_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 3, 600
_HELD_ELSEWHERE = ("Could not set lock", "used by another process", "File is already open")


@dataclass(frozen=True)
class Record:
    """A dated fact that is not a draw: a wave's plan or end, an alert sent, an exclusion."""

    key: str
    recorded_at: datetime
    body: dict[str, Any]


class Reader:
    """One consistent view of the archive, with the tables `all_draws` and `all_records`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def frame(self, sql: str, parameters: Sequence[object] = ()) -> pl.DataFrame:
        return pl.DataFrame(self._connection.sql(sql, params=list(parameters)))

    def records(self, kind: str) -> list[Record]:
        """Oldest first."""
        rows = self.frame(
            "SELECT key, recorded_at, body FROM all_records WHERE kind = ? ORDER BY batch", [kind]
        )
        return [Record(key, at, json.loads(body)) for key, at, body in rows.iter_rows()]


class Archive:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "archive.duckdb"
        self._pending = folder / "pending"
        # Our own processes take turns here, so a DuckDB lock can only be some other program's.
        self._turn = FileLock(folder / ".archive.lock")

    def add_draws(self, draws: pl.DataFrame) -> None:
        """Stores all of the rows or none. Columns that are left out are null."""
        self._append("draws", pl.concat([DRAW.to_frame(), draws], how="diagonal_relaxed").cast(DRAW))

    def add_record(self, kind: str, key: str, body: dict[str, Any], at: datetime | None = None) -> None:
        at = (at or datetime.now(UTC)).astimezone(UTC)
        row = {"kind": kind, "key": key, "recorded_at": at, "body": json.dumps(body, default=str)}
        self._append("records", pl.DataFrame([row]))

    def _append(self, table: str, rows: pl.DataFrame) -> None:
        write_batch(self._pending, table, rows)

    def flush(self) -> None:
        """Moves pending batches into the archive, unless it is in use. They are safe either way."""
        with suppress(Timeout), self._turn.acquire(timeout=0), self._explained(), ExitStack() as stack:
            if not self.path.exists():
                with replacing(self.path) as partial, _connect(partial) as fresh:
                    migrate(fresh)
            connection = self._open(read_only=False)
            if connection is None:
                return
            stack.enter_context(connection)
            migrate(connection)
            waiting = batches_in(self._pending)
            new = not_yet_in(connection, waiting)
            connection.execute("SET checkpoint_threshold = '1MB'; BEGIN")
            for queries in rows_of(new):
                for table, rows in queries.items():
                    connection.execute(f"INSERT INTO {table} BY NAME {rows}")
            connection.execute("INSERT INTO batches SELECT unnest(?)", [[batch.id for batch in new]])
            connection.execute("COMMIT")
            for batch in waiting:
                batch.path.unlink()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._our_turn(), self._explained(), ExitStack() as stack:
            connection = self._open(read_only=True) if self.path.exists() else None
            if connection is not None and format_of(stack.enter_context(connection)) < current_format():
                connection.close()
                connection = None
            if connection is None:
                connection = stack.enter_context(self._copy())
            new = rows_of(not_yet_in(connection, batches_in(self._pending)))
            for table in TABLES:
                more = " ".join(f"UNION ALL BY NAME ({rows[table]})" for rows in new if table in rows)
                connection.execute(f"CREATE TEMP VIEW all_{table} AS SELECT * FROM {table} {more}")
            connection.execute("SET memory_limit = '400MB'")  # it would keep every block that it has read
            yield Reader(connection)

    def _our_turn(self) -> AcquireReturnProxy:
        with suppress(Timeout):
            return self._turn.acquire(timeout=QUIET_WAIT_SECONDS)
        held = f"Another driftfloor command is using {self.path}. If one is suspended, resume or end it."
        logging.getLogger("driftfloor").warning("%s Waiting...", held)
        try:
            return self._turn.acquire(timeout=LONGEST_WAIT_SECONDS)
        except Timeout:
            raise DriftfloorError(held) from None

    def _open(self, *, read_only: bool) -> duckdb.DuckDBPyConnection | None:
        """None if another program, such as a notebook, holds the file."""
        try:
            return _connect(self.path, read_only)
        except duckdb.ConnectionException:
            # This very process has it open in the other mode; a writable connection can be shared.
            return _connect(self.path) if read_only else None
        except duckdb.IOException as error:
            if any(words in str(error) for words in _HELD_ELSEWHERE):
                return None
            raise

    @contextmanager
    def _copy(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A private copy in today's format, for an archive that is held elsewhere, older or absent."""
        with tempfile.TemporaryDirectory() as folder:
            for file in self.path.parent.glob(self.path.name + "*"):
                if file.suffix in (".duckdb", ".wal"):
                    shutil.copyfile(file, Path(folder, file.name))
            with _connect(Path(folder, self.path.name)) as connection:
                migrate(connection)
                yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            raise DriftfloorError(
                f"{self.path} cannot be used: {str(error).splitlines()[0]}\nNothing was changed in it. "
                "If the disk is full, free some space; if a file is damaged, restore it from a backup."
            ) from error
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # how DuckDB reports Ctrl-C
                raise KeyboardInterrupt from None
            raise


def _connect(path: Path, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, read_only=read_only)
    connection.execute(
        "SET autoinstall_known_extensions = false; SET enable_progress_bar = false; "
        "SET TimeZone = 'UTC'; SET memory_limit = '1GB'"
    )
    return connection
