"""The draws as they stand: the last attempt and reading of each, and whether it was set aside."""

from collections.abc import Sequence

import polars as pl

from ...queries.draws import IDENTITY
from .database import Reader
from .exclusions import condition, in_force

_CURRENT = f"""
    FROM all_draws AS d ANTI JOIN (FROM all_draws WHERE attempt > 1 OR reading > 1) AS later
    ON {" AND ".join(f"later.{column} = d.{column}" for column in IDENTITY)}
        AND later.source IS NOT DISTINCT FROM d.source
        AND (later.attempt, later.reading) > (d.attempt, d.reading)"""


def query(reader: Reader, sql: str, parameters: Sequence[object] = ()) -> pl.DataFrame:
    """Runs SQL over a table `draws`, whose column `excluded` holds the reason for setting a draw aside."""
    cases, values = "", []
    for record in in_force(reader):
        test, named = condition(record.body["rule"])
        cases += f"WHEN {test} THEN ? "
        values += [*named, record.body["reason"]]
    excluded = f"CASE {cases} END" if cases else "NULL::VARCHAR"
    current = f"WITH draws AS NOT MATERIALIZED (SELECT *, {excluded} AS excluded {_CURRENT})"
    return reader.frame(f"{current} {sql}", [*values, *parameters])


def draws(
    reader: Reader, columns: Sequence[str], where: str = "true", parameters: Sequence[object] = ()
) -> pl.DataFrame:
    """In the order in which they were stored."""
    sql = f'SELECT {", ".join(columns)}, batch, "row" FROM draws WHERE {where}'
    return query(reader, sql, parameters).sort("batch", "row").select(columns)


def listed(reader: Reader, columns: Sequence[str]) -> pl.DataFrame:
    """Every draw without its texts, which `with_texts` can add later."""
    sql = f'SELECT {", ".join(columns)}, citations IS NULL AS citations_unread, batch, "row" FROM draws'
    return query(reader, sql).sort("batch", "row")


def with_texts(reader: Reader, draws: pl.DataFrame) -> pl.DataFrame:
    """A stored row never changes, so these are the listed draws' own, whatever was added since."""
    names = {column: draws[column].unique().to_list() or [None] for column in ("engine", "intent_id", "wave")}
    where = " AND ".join(f"{column} IN ({', '.join('?' * len(values))})" for column, values in names.items())
    sql = f'SELECT batch, "row", answer, citations FROM all_draws WHERE {where}'
    texts = reader.frame(sql, [value for values in names.values() for value in values])
    return draws.join(texts, ["batch", "row"], maintain_order="left")


def waves(reader: Reader) -> pl.DataFrame:
    """Per wave and engine: when it was first captured and listed, what was planned, and how it ended."""
    seen = query(
        reader,
        """SELECT wave, engine, min(captured_at) AS started_at, min(batch) AS batch,
               min(("batch", "row"))[2] AS "row"
           FROM draws WHERE excluded IS NULL GROUP BY ALL""",
    )
    ends = {record.key: record.body["state"] for record in reader.records("wave_end")}
    plans = pl.DataFrame(
        [
            (record.key, engine, planned, ends.get(record.key, "unfinished"))
            for record in reader.records("wave")
            for engine, planned in record.body["planned"].items()
        ],
        schema={"wave": pl.String, "engine": pl.String, "planned": pl.Int64, "state": pl.String},
        orient="row",
    )
    both = seen.join(plans, ["wave", "engine"], "full", coalesce=True)
    both = both.sort("batch", "row", "wave", "engine", nulls_last=True).drop("batch", "row")
    return both.with_columns(pl.col("state").fill_null("imported"))
