"""Rows that wait in `pending/` until the archive's file is free: a Parquet file for each append."""

import re
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl

from ...queries.files import replacing
from .migrations import Queries, as_current_format, current_format, refuse_newer

TABLES = ("draws", "records", "battery_scores")
"""Those to which rows are appended."""
# ID.FORMAT.TABLE, where format 1 left its number out. Ids sort by time.
_FILE_NAME = re.compile(r"(?P<id>[0-9][0-9a-z-]*)(?:\.(?P<format>[0-9]+))?\.(?P<table>[a-z_]+)")
_ROWS_PER_GROUP = 8192  # small enough for DuckDB to read a large batch on several threads


@dataclass(frozen=True)
class Batch:
    path: Path
    id: str
    format: int
    table: str


def write_batch(folder: Path, table: str, rows: pl.DataFrame) -> None:
    batch_id = f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}"
    numbered = rows.with_columns(batch=pl.lit(batch_id)).with_row_index("row")
    with replacing(folder / f"{batch_id}.{current_format()}.{table}") as partial:
        numbered.write_parquet(partial, compression="lz4", statistics=False, row_group_size=_ROWS_PER_GROUP)


def batches_in(folder: Path) -> list[Batch]:
    """Oldest first. Files with other names are not ours, and are left alone."""
    batches = []
    for path in sorted(folder.glob("*")):
        if name := _FILE_NAME.fullmatch(path.name):
            batch = Batch(path, name["id"], int(name["format"] or 1), name["table"])
            refuse_newer(f"pending/{path.name}", batch.format)
            if batch.table in TABLES:
                batches.append(batch)
    return batches


def not_yet_in(connection: duckdb.DuckDBPyConnection, batches: Sequence[Batch]) -> list[Batch]:
    """A batch's file is deleted only after its rows are committed, so for a while they are in both."""
    if not batches:
        return []
    oldest = min(batch.id for batch in batches)
    applied = set(connection.execute("SELECT batch FROM batches WHERE batch >= ?", [oldest]).fetchall())
    return [batch for batch in batches if (batch.id,) not in applied]


def rows_of(connection: duckdb.DuckDBPyConnection, batches: Sequence[Batch]) -> list[Queries]:
    """The batches' rows in today's format: one set of queries for each format that they were written in."""
    files: dict[int, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for batch in batches:
        files[batch.format][batch.table].append(batch.path)
    rows = []
    for written_in, tables in files.items():
        as_written = {table: _read_parquet(paths) for table, paths in tables.items()}
        rows.append(as_current_format(connection, as_written, written_in))
    return rows


def _read_parquet(files: Sequence[Path]) -> str:
    # A view takes no parameters, and DuckDB reads these characters in a path as wildcards.
    literal = str.maketrans({"'": "''", "[": "[[]", "*": "[*]", "?": "[?]"})
    names = ", ".join(f"'{str(file).translate(literal)}'" for file in files)
    return f"SELECT * FROM read_parquet([{names}], union_by_name = true, hive_partitioning = false)"
