"""What attempts used. Each attempt counts once, by its last reading, even where a later one replaced it."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from ...queries.draws import DRAW, IDENTITY, PriceBasis
from ...queries.outcomes import OBSERVED, Outcome
from .draws import _column_list, _query, _select
from .reader import Reader

_DRAW = ", ".join([*IDENTITY, "source"])
_SAME_DRAW = " AND ".join(f"other.{column} = attempts.{column}" for column in IDENTITY)
_ATTEMPTS = f"""(
    FROM all_draws AS attempts ANTI JOIN (FROM all_draws WHERE reading > 1) AS other
    ON {_SAME_DRAW} AND other.source IS NOT DISTINCT FROM attempts.source
        AND other.attempt = attempts.attempt AND other.reading > attempts.reading)"""
_WAS_ASKED = f"(captured_at IS NOT NULL OR outcome != '{Outcome.MISSING}')"


def captured_attempts(reader: Reader, wave: str, engine: str) -> pl.DataFrame:
    """Those that have evidence, with `is_last` for the one that stands for its draw."""
    rows = reader._frame(
        f"""SELECT {_column_list(list(DRAW))}, batch, "row",
                attempt = max(attempt) OVER (PARTITION BY {_DRAW}) AS is_last
            FROM {_ATTEMPTS} WHERE wave = ? AND engine = ? AND source IS NULL""",
        [wave, engine],
    )
    return rows.drop_nulls("evidence_sha256").sort("batch", "row").drop("batch", "row")


def attempts_since(reader: Reader, moment: datetime, engines: Sequence[str]) -> pl.DataFrame:
    """This study's own attempts on these engines, and all others that have a price, without their texts."""
    columns = [name if name not in ("answer", "citations") else f"NULL AS {name}" for name in DRAW]
    return reader._frame(
        f"""SELECT {", ".join(columns)} FROM {_ATTEMPTS}
            WHERE source IS NULL AND captured_at >= ?::TIMESTAMPTZ
                AND (list_contains(?::VARCHAR[], engine) OR dollars IS NOT NULL)""",
        [moment.isoformat(), list(engines)],
    )


def usage_by_wave(reader: Reader) -> pl.DataFrame:
    """Per wave and engine. A sum is null where no attempt gives the figure.

    A draw that was set aside was still paid for. An import that was set aside is not counted, since
    another may have taken its place. An export holds only last attempts, whose numbers count the others.
    """
    return _query(
        reader,
        f""", asked AS (
                SELECT wave, engine, sum(attempt)::BIGINT AS attempts FROM current_draws
                WHERE {_WAS_ASKED} AND (source IS NULL OR excluded IS NULL) GROUP BY ALL),
            used AS (
                SELECT wave, engine, sum(input_tokens)::BIGINT AS input_tokens,
                    sum(output_tokens)::BIGINT AS output_tokens, sum(searches)::BIGINT AS searches,
                    sum(dollars::DECIMAL(38, 12))::DOUBLE AS dollars, count(dollars) AS priced,
                    count_if(price_basis != '{PriceBasis.REPORTED}')::BIGINT AS estimated,
                    count(DISTINCT ({_DRAW})) FILTER (dollars IS NOT NULL) AS draws
                FROM {_ATTEMPTS} AS attempts
                ANTI JOIN (FROM current_draws WHERE source IS NOT NULL AND excluded IS NOT NULL) AS other
                ON {_SAME_DRAW} AND other.source = attempts.source
                WHERE coalesce(input_tokens, output_tokens, searches, dollars) IS NOT NULL GROUP BY ALL)
            SELECT wave, engine, attempts, input_tokens, output_tokens, searches, dollars,
                coalesce(priced, 0) AS attempts_priced, coalesce(estimated, 0) AS attempts_estimated,
                coalesce(draws, 0) AS draws_priced
            FROM asked LEFT JOIN used USING (wave, engine) ORDER BY wave, engine""",
    )


def search_queries(reader: Reader) -> pl.DataFrame:
    """The identity and `search_queries` of each kept answer that has any."""
    where = "excluded IS NULL AND outcome = ? AND len(search_queries) > 0"
    return _select(reader, [*IDENTITY, "search_queries"], where, [Outcome.ANSWERED.value])


def replies_of_search_engines(reader: Reader, always: Sequence[str], never: Sequence[str]) -> pl.DataFrame:
    """The kept and observed draws that searched, or are of an engine in `always`, in the order of capture.

    Each has its identity, the `characters` of its answer, and a `content` that is the same for the same
    question, set-up, answer and citations.
    """
    return _query(
        reader,
        f"""SELECT {", ".join(IDENTITY)}, coalesce(length(answer), 0) AS characters,
                hash(question, setup, answer, citations) AS content
            FROM current_draws
            WHERE excluded IS NULL AND battery IS NULL AND list_contains(?, outcome)
                AND (searches > 0 OR list_contains(?::VARCHAR[], engine))
                AND NOT list_contains(?::VARCHAR[], engine)
            ORDER BY captured_at, replicate""",
        [[outcome.value for outcome in OBSERVED], list(always), list(never)],
    )
