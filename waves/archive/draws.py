"""The current draws: the last attempt and reading of each, and whether it was set aside."""

from collections.abc import Sequence

import polars as pl

from ...queries.draws import DRAW, IDENTITY, WaveState
from ...queries.outcomes import Outcome
from .exclusions import in_force
from .reader import Reader
from .records import ExclusionRule, WaveEnded, WaveOpened

_NOT_SUPERSEDED = f"""
    FROM all_draws AS draw ANTI JOIN (FROM all_draws WHERE attempt > 1 OR reading > 1) AS later
    ON {" AND ".join(f"later.{column} = draw.{column}" for column in IDENTITY)}
        AND later.source IS NOT DISTINCT FROM draw.source
        AND (later.attempt, later.reading) > (draw.attempt, draw.reading)"""


def _query(reader: Reader, sql: str, parameters: Sequence[object] = ()) -> pl.DataFrame:
    """Runs SQL over `current_draws`, whose column `excluded` holds the reason for setting a draw aside."""
    cases, values = [], []
    for exclusion in in_force(reader):
        condition, named = _condition(exclusion.rule)
        cases.append(f"WHEN {condition} THEN ?")
        values += [*named, exclusion.reason]
    excluded = f"CASE {' '.join(cases)} END" if cases else "NULL::VARCHAR"
    current = f"WITH current_draws AS NOT MATERIALIZED (SELECT *, {excluded} AS excluded {_NOT_SUPERSEDED})"
    return reader._frame(f"{current} {sql}", [*values, *parameters])


def _condition(rule: ExclusionRule) -> tuple[str, list[object]]:
    """SQL that is true of the draws which the rule names, and its parameters."""
    return " AND ".join(f"{column} = ?" for column in rule.by_column), list(rule.by_column.values())


def _column_list(columns: Sequence[str]) -> str:
    if unknown := set(columns) - {*DRAW, "excluded"}:
        raise ValueError(f"A draw has no column {min(unknown)!r}.")
    return ", ".join(columns)


def _select(
    reader: Reader, columns: Sequence[str], where: str, parameters: Sequence[object] = ()
) -> pl.DataFrame:
    """In the order in which they were stored."""
    sql = f'SELECT {_column_list(columns)}, batch, "row" FROM current_draws WHERE {where}'
    return _query(reader, sql, parameters).sort("batch", "row").select(columns)


def current_draws(reader: Reader, columns: Sequence[str]) -> pl.DataFrame:
    """With those that were set aside. Here and below, `columns` are those of DRAW, and `excluded`."""
    return _select(reader, columns, "true")


def kept_draws(reader: Reader, columns: Sequence[str]) -> pl.DataFrame:
    return _select(reader, columns, "excluded IS NULL")


def draws_in_waves(reader: Reader, waves: Sequence[str], columns: Sequence[str]) -> pl.DataFrame:
    return _select(reader, columns, "list_contains(?, wave)", [list(waves)])


def captured_draws(reader: Reader, wave: str, columns: Sequence[str]) -> pl.DataFrame:
    """Those of a wave that were not imported."""
    return _select(reader, columns, "wave = ? AND source IS NULL", [wave])


def battery_replies(reader: Reader, columns: Sequence[str]) -> pl.DataFrame:
    """The answered draws of batteries' questions that were not set aside."""
    where = "battery IS NOT NULL AND outcome = ? AND excluded IS NULL"
    return _select(reader, columns, where, [Outcome.ANSWERED.value])


def draws_named_by(reader: Reader, rule: ExclusionRule, columns: Sequence[str]) -> pl.DataFrame:
    return _select(reader, columns, *_condition(rule))


def undoing_would_double_draws(reader: Reader, rule: ExclusionRule) -> bool:
    """It would if a later import has replaced some of the draws that the rule set aside."""
    condition, values = _condition(rule)
    return _select(reader, IDENTITY, f"excluded IS NULL OR ({condition})", values).is_duplicated().any()


def listed(reader: Reader, columns: Sequence[str]) -> pl.DataFrame:
    """Every draw with `citations_unread` and its place in the archive, by which `with_texts` finds it."""
    selected = f'{_column_list(columns)}, citations IS NULL AS citations_unread, batch, "row"'
    return _query(reader, f"SELECT {selected} FROM current_draws").sort("batch", "row")


def with_texts(reader: Reader, draws: pl.DataFrame) -> pl.DataFrame:
    """A stored row never changes, so these are the listed draws' own, whatever was added since."""
    conditions, parameters = [], []
    for column in ("engine", "intent_id", "wave"):
        names = draws[column].unique().to_list() or [None]
        conditions.append(f"{column} IN ({', '.join('?' * len(names))})")
        parameters += names
    sql = f'SELECT batch, "row", answer, citations FROM all_draws WHERE {" AND ".join(conditions)}'
    return draws.join(reader._frame(sql, parameters), ["batch", "row"], maintain_order="left")


def waves(reader: Reader) -> pl.DataFrame:
    """Per wave and engine, in the order first stored: `started_at`, `planned` and `state`, a WaveState."""
    seen = _query(
        reader,
        """SELECT wave, engine, min(captured_at) AS started_at, min(batch) AS batch,
               min(("batch", "row"))[2] AS "row"
           FROM current_draws WHERE excluded IS NULL GROUP BY ALL""",
    )
    states = {end.wave: end.state for end in reader.records(WaveEnded)}
    plans = pl.DataFrame(
        [
            (opened.wave, engine, planned, states.get(opened.wave, WaveState.UNFINISHED).value)
            for opened in reader.records(WaveOpened)
            for engine, planned in opened.planned.items()
        ],
        schema={"wave": pl.String, "engine": pl.String, "planned": pl.Int64, "state": pl.String},
        orient="row",
    )
    both = seen.join(plans, ["wave", "engine"], "full", coalesce=True)
    both = both.sort("batch", "row", "wave", "engine", nulls_last=True).drop("batch", "row")
    return both.with_columns(pl.col("state").fill_null(WaveState.IMPORTED.value))


def outcome_counts(reader: Reader) -> pl.DataFrame:
    """Per wave, engine, source, outcome and `kept`: the number of `draws`, and one `example` of a detail."""
    return _query(
        reader,
        """SELECT wave, engine, source, outcome, excluded IS NULL AS kept, count(*) AS draws,
               min(detail) AS example
           FROM current_draws GROUP BY ALL""",
    )


def wordings(reader: Reader) -> pl.DataFrame:
    """Each `intent_id`, `phrasing_id` and `question` of the draws that are kept."""
    return _query(
        reader,
        "SELECT DISTINCT intent_id, phrasing_id, question FROM current_draws "
        "WHERE excluded IS NULL ORDER BY ALL",
    )


def citation_counts(reader: Reader) -> pl.DataFrame:
    """Per captured wave, cell, wording and set-up, over the kept answers whose citations could be read.

    It has `answers`, those `citing` any, their `links`, the sum of the `squares` of each one's links,
    `started_at` and `on_a_page`.
    """
    return _query(
        reader,
        """SELECT wave, engine, intent_id, phrasing_id, question, setup, count(*) AS answers,
               count_if(len(citations) > 0)::BIGINT AS citing, sum(len(citations))::BIGINT AS links,
               sum(len(citations) * len(citations))::BIGINT AS squares, min(captured_at) AS started_at,
               bool_or(coalesce(browser, screenshot_sha256) IS NOT NULL) AS on_a_page
           FROM current_draws WHERE source IS NULL AND excluded IS NULL AND citations IS NOT NULL
           GROUP BY ALL""",
    )


def latest_answer_evidence(reader: Reader, waves: Sequence[str] | None = None) -> dict[str, str]:
    """By engine, the hash of the evidence of its last captured answer, in these waves or any."""
    latest = _query(
        reader,
        """SELECT engine, arg_max(evidence_sha256, captured_at) FROM current_draws
           WHERE source IS NULL AND outcome = ? AND coalesce(list_contains(?::VARCHAR[], wave), true)
           GROUP BY engine""",
        [Outcome.ANSWERED.value, waves and list(waves)],
    )
    return dict(latest.iter_rows())
