"""Hashes by which answers that may be one text find each other, so that no other answer has to be read."""

from collections.abc import Sequence

import polars as pl

from ...queries.outcomes import Outcome
from .draws import _query
from .reader import Reader

_DIGIT = "0-9٠-٩۰-۹०-९০-৯๐-๙０-９"
SERIAL = rf"[{_DIGIT}\w\\-]*(?:[{_DIGIT}_]|[a-z][A-Z][a-zA-Z]*[A-Z])[{_DIGIT}\w\\-]*"
"""A number, a time, an id or a run of escapes. Its letters are ASCII, so it leaves unspaced scripts whole."""

WHOLE_UP_TO = 480  # bytes; of a longer answer only the ends are looked at, which is what keeps this quick
_END_LENGTHS = (10, 20, 40, 80)  # characters
_LEAST_PART = 6
"""An end counts if it is a sixth of its answer. Real answers often open or close with the same few words."""
_LONG_OPENING = 80  # characters, which count however long the answer is
_LONG_CLOSE = 200
"""Bytes, which need no decoding. That is more than a footer that every answer may have."""
_ROOM_FOR_SERIALS = 80  # characters
_READ_AT_EACH_END = 1500  # characters; enough to tell two pages apart

_ENDS = {
    f"{side}_{size}": f"if(length(short) <= {size * _LEAST_PART}, hash({side}(short, {size})), NULL)"
    for side in ("left", "right")
    for size in _END_LENGTHS
} | {"opening": f"hash(left(masked, {_LONG_OPENING}))", "close": "close"}
LONG_ENDS = ["opening", "close"]
ENDS = [*_ENDS, "form"]
"""The columns that hash one end of a text, or all of it, without its numbers and its echo of the question."""

_WITHOUT_ECHO = "replace(answer, question, '')"


def _marked(texts: str, columns: str) -> str:
    """SQL for the marks of the column `text` in the query `texts`, beside its other `columns`."""
    looked_at = f"if(strlen(text) <= {WHOLE_UP_TO}, text, text[:{_LONG_OPENING + _ROOM_FOR_SERIALS}])"
    return f"""
        SELECT {columns}, size, exact, if(short IS NULL, exact, hash(short)) AS form,
            {", ".join(f"{sql} AS {name}" for name, sql in _ENDS.items())}
        FROM (SELECT *, if(size <= {WHOLE_UP_TO}, masked, NULL) AS short FROM (
            SELECT {columns}, strlen(text) AS size, hash(text) AS exact,
                regexp_replace({looked_at}, '{SERIAL}', '#', 'g') AS masked,
                hash(encode(text)[-{_LONG_CLOSE}:]) AS close
            FROM ({texts})))"""


def answer_marks(reader: Reader) -> pl.DataFrame:
    """A row for each kept answer to an open question, with its place in the archive.

    Without its echo of the question, an answer has a `size` in bytes, the hash `exact`, the hash `form`,
    which is the same for short answers that differ only in numbers, and ENDS.
    """
    columns = 'engine, wave, intent_id, batch, "row"'
    texts = f"""SELECT {columns}, {_WITHOUT_ECHO} AS text FROM current_draws
                WHERE outcome = ? AND excluded IS NULL AND battery IS NULL AND answer IS NOT NULL"""
    return _query(reader, _marked(texts, columns), [Outcome.ANSWERED.value])


def text_marks(reader: Reader, texts: Sequence[str]) -> pl.DataFrame:
    """The same marks for other texts, which are in the column `given`."""
    given = "SELECT text, text AS given FROM unnest(?::VARCHAR[]) AS texts(text)"
    return reader._frame(_marked(given, "given"), [list(texts)])


def marked_texts(reader: Reader, marks: pl.DataFrame) -> pl.DataFrame:
    """Adds the `question`, the `text` without its echo, the answer's `start`, and whether it `cites`.

    A link that is spelled out is no source here, as a notice may point to a status page.
    """
    ends = f"text[:{_READ_AT_EACH_END}] || ' ' || text[-{_READ_AT_EACH_END}:]"
    # The places go in as one text, since DuckDB takes a long Python list slowly.
    places = marks.select(pl.format("{} {}", "batch", "row").str.join(",")).item()
    found = reader._frame(
        f"""SELECT batch, "row", question, answer[:{_READ_AT_EACH_END}] AS start,
                if(length(text) > {2 * _READ_AT_EACH_END}, {ends}, text) AS text,
                coalesce(len([link FOR link IN citations IF NOT contains(answer, link)]), 0) > 0 AS cites
            FROM (SELECT *, {_WITHOUT_ECHO} AS text FROM all_draws
                  WHERE batch BETWEEN ? AND ? AND "row" BETWEEN ? AND ?
                      AND batch || ' ' || "row" IN (SELECT unnest(string_split(?, ','))))""",
        [marks["batch"].min(), marks["batch"].max(), marks["row"].min(), marks["row"].max(), places],
    )
    return marks.join(found, ["batch", "row"], maintain_order="left")


def first_questions(reader: Reader) -> pl.DataFrame:
    """Each `engine` and `intent_id`, with the `question` as it was first stored."""
    return _query(
        reader,
        """SELECT engine, intent_id, arg_min(question, (batch, "row")) AS question FROM current_draws
           WHERE excluded IS NULL AND battery IS NULL GROUP BY ALL""",
    )
