"""The questions of a study."""

import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from .errors import BadInput
from .files import fingerprint
from .tabular.fields import one_spelling, read_fields

QUESTION_LIMIT = 20_000
HEADERS = {
    "intent_id": ["intent_id", "prompt_id", "question_id", "query_id"],
    "phrasing_id": ["phrasing_id", "phrasing"],
    "question": [
        "question",
        "prompt",
        "prompt_text",
        "question_text",
        "query",
        "search_prompt",
        "questions",
        "prompts",
    ],
    "topic": ["topic"],
}


@dataclass(frozen=True)
class BatteryCondition:
    name: str  # of the battery
    condition: str  # a persona, "baseline" or "none"


@dataclass(frozen=True)
class Question:
    intent_id: str
    phrasing_id: str
    question: str
    topic: str | None = None
    system: str | None = None  # replaces the engine's system prompt; "" means none
    engines: tuple[str, ...] | None = None  # the only engines to ask
    battery: BatteryCondition | None = None  # None for an ordinary question


def intent_from(question: str) -> str:
    """An id for a question that has none. It comes from the text, so the order of rows cannot change it."""
    return "-".join(re.findall(r"\w+", question.casefold()))[:32].strip("-") + "-" + fingerprint(question)[:4]


def read_questions(path: Path) -> list[Question]:
    headers = HEADERS | {"intent_id": [*HEADERS["intent_id"], "id", "intent"]}
    table, frame = read_fields(path, headers, bare="question")
    if not table.find(headers["question"]):
        raise BadInput(f"{path} has no column called question. Its header should be: intent_id,question")
    if not 0 < frame.height <= QUESTION_LIMIT:
        raise BadInput(f"{path} has {frame.height:,} questions. It needs between 1 and {QUESTION_LIMIT:,}.")
    table.check(frame, pl.col("question").is_null(), "the question is empty. Write one, or delete the row.")
    frame = frame.with_columns(
        pl.col("intent_id").fill_null(pl.Series(list(map(intent_from, frame["question"])))),
        one_spelling(frame["topic"]),
    ).with_columns(pl.col("phrasing_id").fill_null(pl.row_index().add(1).over("intent_id").cast(pl.String)))
    repeated = ~pl.struct("intent_id", "question").is_first_distinct()
    table.check(frame, repeated, "{question!r} is already listed. Delete one of the two.")
    repeated = ~pl.struct("intent_id", "phrasing_id").is_first_distinct()
    table.check(frame, repeated, "{intent_id} already has a phrasing {phrasing_id}. Give it another id.")
    return [Question(**row) for row in frame.drop("#").iter_rows(named=True)]
