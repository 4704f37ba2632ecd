"""The archive's format. Released steps are never edited: a change is one more step at the end."""

import duckdb

from ...queries.errors import DriftfloorError

STEPS = [
    # Every table has `batch` and `row`, which give the order in which its rows were appended.
    """
    CREATE TABLE migrations (version INTEGER PRIMARY KEY);
    CREATE TABLE batches (batch VARCHAR NOT NULL);
    CREATE TABLE draws (
        wave VARCHAR, intent_id VARCHAR, phrasing_id VARCHAR, topic VARCHAR, question VARCHAR,
        engine VARCHAR, replicate INTEGER, sitting VARCHAR, captured_at TIMESTAMPTZ, outcome VARCHAR,
        answer VARCHAR USING COMPRESSION zstd, citations VARCHAR[], model VARCHAR, audience VARCHAR,
        sent VARCHAR, system_sent VARCHAR,
        setup VARCHAR, detail VARCHAR, seconds DOUBLE, evidence_sha256 VARCHAR,
        screenshot_sha256 VARCHAR, collector VARCHAR, parser VARCHAR, attempt INTEGER, reading INTEGER,
        source VARCHAR, batch VARCHAR, "row" UINTEGER
    );
    CREATE TABLE records (
        kind VARCHAR, key VARCHAR, recorded_at TIMESTAMPTZ, body VARCHAR, batch VARCHAR, "row" UINTEGER
    );
    """,
]


def version(connection: duckdb.DuckDBPyConnection) -> int:
    tables = {name for (name,) in connection.execute("SHOW TABLES").fetchall()}
    if not tables:
        return 0
    if "migrations" not in tables:
        raise DriftfloorError("archive.duckdb is a DuckDB file, but not a driftfloor archive. Move it away.")
    [(found,)] = connection.execute("SELECT max(version) FROM migrations").fetchall()
    if found > len(STEPS):
        raise DriftfloorError(
            f"archive.duckdb has format {found}, and this driftfloor reads up to {len(STEPS)}. "
            "Upgrade driftfloor. The archive was left as it is."
        )
    return found


def migrate(connection: duckdb.DuckDBPyConnection) -> None:
    for number in range(version(connection) + 1, len(STEPS) + 1):
        connection.execute(f"BEGIN; {STEPS[number - 1]}; INSERT INTO migrations VALUES ({number}); COMMIT")
