"""The archive's formats. Released steps are never edited: a new format is one more step at the end.

A step lists changes. Each change can be made to the file for good, or shown as a query over rows of the
format before it. So an older archive, or an older pending batch, is read as today's without being written.
A new kind of record needs no step.
"""

import json
from dataclasses import dataclass

import duckdb

from ...queries.batteries.released_ids import INTENT_PATTERN, PHRASING_PATTERN
from ...queries.errors import DriftfloorError

Queries = dict[str, str]
"""By table, a query that gives its rows. A table that is left out has none."""


@dataclass(frozen=True)
class NewTable:
    name: str
    columns: str  # after the first step, only names and types

    def statement(self) -> str:
        return f"CREATE TABLE {self.name} ({self.columns})"

    def shown(self, before: Queries) -> Queries:
        return before | {self.name: f"SELECT unnest(NULL::STRUCT({self.columns})) WHERE false"}


@dataclass(frozen=True)
class NewColumn:
    table: str
    name: str
    type: str
    value: str = "NULL"  # for the rows that are there already, from their other columns

    def statement(self) -> str:
        return (
            f"ALTER TABLE {self.table} ADD COLUMN {self.name} {self.type}; "
            f"UPDATE {self.table} SET {self.name} = {self.value} WHERE ({self.value}) IS NOT NULL"
        )

    def shown(self, before: Queries) -> Queries:
        if self.table not in before:
            return before
        column = f"({self.value})::{self.type} AS {self.name}"
        return before | {self.table: f"SELECT *, {column} FROM ({before[self.table]})"}


@dataclass(frozen=True)
class RecordsBecomeRows:
    """Moves the records of one kind into a table that the same step has made."""

    kind: str
    table: str
    rows: str  # a query over `moved`, which holds those records

    def _rows_from(self, records: str) -> str:
        return f"WITH moved AS (FROM ({records}) WHERE kind = '{self.kind}') {self.rows}"

    def statement(self) -> str:
        return (
            f"INSERT INTO {self.table} BY NAME {self._rows_from('FROM records')}; "
            f"DELETE FROM records WHERE kind = '{self.kind}'"
        )

    def shown(self, before: Queries) -> Queries:
        if "records" not in before:
            return before
        return before | {
            self.table: self._rows_from(before["records"]),
            "records": f"FROM ({before['records']}) WHERE kind != '{self.kind}'",
        }


def _part_of_released_id(group: int) -> str:
    return f"""CASE WHEN regexp_full_match(intent_id, '{INTENT_PATTERN}')
                     AND regexp_full_match(phrasing_id, '{PHRASING_PATTERN}')
               THEN regexp_extract(intent_id, '{INTENT_PATTERN}', {group}) END"""


def _rows_of_released_scores() -> str:
    """Format 1 kept an import of scores as one record, whose body has a list for each column."""
    texts = ["battery", "engine", "wave", "condition", "scale", "item_id", "category", "target", "response"]
    types = dict.fromkeys([*texts, "source"], "VARCHAR") | {"replicate": "INTEGER", "score": "DOUBLE"}
    lists = json.dumps({name: [sql_type] for name, sql_type in types.items()})
    columns = ", ".join(f"unnest(lists.{name}) AS {name}" for name in types)
    return f"""SELECT {columns}, batch, unnest(range(len(lists.source)))::UINTEGER AS "row"
               FROM (SELECT from_json(body, '{lists}') AS lists, batch FROM moved)"""


# Every table of rows has `batch` and `row`, which give the order in which they were appended.
STEPS: list[list[NewTable | NewColumn | RecordsBecomeRows]] = [
    [
        NewTable("migrations", "version INTEGER PRIMARY KEY"),
        NewTable("batches", "batch VARCHAR NOT NULL"),
        NewTable(
            "draws",
            """wave VARCHAR, intent_id VARCHAR, phrasing_id VARCHAR, topic VARCHAR, question VARCHAR,
            engine VARCHAR, replicate INTEGER, sitting VARCHAR, captured_at TIMESTAMPTZ, outcome VARCHAR,
            answer VARCHAR USING COMPRESSION zstd, citations VARCHAR[], model VARCHAR, audience VARCHAR,
            sent VARCHAR, system_sent VARCHAR,
            setup VARCHAR, detail VARCHAR, seconds DOUBLE, evidence_sha256 VARCHAR,
            screenshot_sha256 VARCHAR, collector VARCHAR, parser VARCHAR, attempt INTEGER, reading INTEGER,
            source VARCHAR, batch VARCHAR, "row" UINTEGER""",
        ),
        NewTable(
            "records",
            'kind VARCHAR, key VARCHAR, recorded_at TIMESTAMPTZ, body VARCHAR, batch VARCHAR, "row" UINTEGER',
        ),
    ],
    [
        NewColumn("draws", "battery", "VARCHAR", _part_of_released_id(1)),
        NewColumn("draws", "battery_condition", "VARCHAR", _part_of_released_id(2)),
        NewTable(
            "battery_scores",
            """battery VARCHAR, engine VARCHAR, wave VARCHAR, condition VARCHAR, replicate INTEGER,
            scale VARCHAR, item_id VARCHAR, score DOUBLE, category VARCHAR, target VARCHAR,
            response VARCHAR, source VARCHAR, batch VARCHAR, "row" UINTEGER""",
        ),
        RecordsBecomeRows("scores", "battery_scores", _rows_of_released_scores()),
    ],
    [NewColumn("draws", "browser", "VARCHAR")],
    [
        NewColumn("draws", "input_tokens", "BIGINT"),
        NewColumn("draws", "output_tokens", "BIGINT"),
        NewColumn("draws", "searches", "BIGINT"),
        NewColumn("draws", "search_queries", "VARCHAR[]"),
        NewColumn("draws", "dollars", "DOUBLE"),
        NewColumn("draws", "price_basis", "VARCHAR"),
    ],
]


def current_format() -> int:
    return len(STEPS)


def tables_of(connection: duckdb.DuckDBPyConnection) -> set[str]:
    return {name for (name,) in connection.execute("SHOW TABLES").fetchall()}


def format_of(connection: duckdb.DuckDBPyConnection) -> int:
    """0 for a file that has no tables yet."""
    tables = tables_of(connection)
    if not tables:
        return 0
    if "migrations" not in tables:
        raise DriftfloorError("archive.duckdb is a DuckDB file, but not a driftfloor archive. Move it away.")
    [(found,)] = connection.execute("SELECT max(version) FROM migrations").fetchall()
    refuse_newer("archive.duckdb", found)
    return found


def refuse_newer(file_name: str, found: int) -> None:
    if found > current_format():
        raise DriftfloorError(
            f"{file_name} has format {found}, and this driftfloor reads up to {current_format()}. "
            "Upgrade driftfloor. The archive was left as it is."
        )


def _make_room_for_older_records(connection: duckdb.DuckDBPyConnection, records: str) -> None:
    """Lifts the connection's memory limit if a query's records are yet to become rows.

    One such record can hold a million rows, and DuckDB reserves many times its size to parse it.
    """
    kinds = [change.kind for step in STEPS for change in step if isinstance(change, RecordsBecomeRows)]
    if connection.execute(f"SELECT 1 FROM ({records}) WHERE list_contains(?, kind)", [kinds]).fetchall():
        connection.execute("SET memory_limit = '1TB'")


def migrate(connection: duckdb.DuckDBPyConnection) -> None:
    """Brings the file to today's format. Each step is made whole or not at all."""
    found = format_of(connection)
    if 0 < found < current_format():
        _make_room_for_older_records(connection, "FROM records")
    for number in range(found + 1, current_format() + 1):
        statements = "; ".join(change.statement() for change in STEPS[number - 1])
        connection.execute(f"BEGIN; {statements}; INSERT INTO migrations VALUES ({number}); COMMIT")


def as_current_format(connection: duckdb.DuckDBPyConnection, queries: Queries, written_in: int) -> Queries:
    """Rows of an earlier format as they would be after `migrate`."""
    if written_in < current_format() and "records" in queries:
        _make_room_for_older_records(connection, queries["records"])
    for step in STEPS[written_in:]:
        for change in step:
            queries = change.shown(queries)
    return queries
