"""An answer file, ours or another tracker's, as draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import polars as pl

from ..capture.trouble import SHORT_REPLY, failure_in_reply
from ..queries.dates import DateOrder, read_dates
from ..queries.draws import DRAW
from ..queries.errors import BadInput
from ..queries.fields import one_spelling, whole_number
from ..queries.headers import header_key
from ..queries.outcomes import Outcome
from ..queries.questions import HEADERS as QUESTION_HEADERS
from ..queries.questions import intent_from
from ..queries.spreadsheet import unguarded
from ..queries.tables import Table, read_table, tidy, trimmed
from .citations import read_citations

ANSWER_LIMIT = 1_000_000
WaveBy = Literal["day", "week", "month"]
HEADERS = (
    {name: [name] for name in [*DRAW, "excluded"] if name != "source"}
    | QUESTION_HEADERS
    | {
        "wave": ["wave", "wave_id", "batch_id", "batch", "round"],
        "engine": ["engine", "platform", "provider", "assistant", "llm", "model", "model_name"],
        "replicate": ["replicate", "rep", "repeat", "repetition", "trial"],
        "captured_at": [
            "captured_at",
            "timestamp",
            "ts",
            "datetime",
            "created_at",
            "date",
            "run_date",
            "day",
        ],
        "answer": ["answer", "response", "raw_response", "response_text", "answer_text", "output", "reply"],
        "citations": ["citations", "citation_urls", "sources", "source_urls", "urls", "links"],
        "citation": ["citation_url", "source_url", "citation"],
        "model": ["model_returned", "served_model", "model", "model_name", "model_requested"],
        "error": ["error"],
        "region": ["region"],
        "persona": ["persona"],
    }
)


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the file's header
    wave_by: WaveBy | None = None
    dates: DateOrder | None = None


@dataclass(frozen=True)
class AnswerFile:
    table: Table
    draws: pl.DataFrame  # phrasing_id is null where the file gives none
    understood: dict[str, str]  # our name -> where it came from


def read_answers(path: Path, options: ImportOptions, engines: Sequence[str]) -> AnswerFile:
    """`engines` are those that the study has imported already."""
    if unknown := set(options.columns) - set(HEADERS):
        raise BadInput(f"--column: {min(unknown)!r} is not one of {', '.join(HEADERS)}.")
    headers = HEADERS | {name: [header] for name, header in options.columns.items()}
    table = read_table(path, [header for names in headers.values() for header in names])
    found = _match_columns(table, headers, options)
    # Our own exports come back exactly as they were; other files are tidied.
    ours = {"evidence_sha256", "sent", "setup"} <= set(found)
    if ours and table.unit == "line":
        table = replace(table, frame=unguarded(table.frame))

    def column(name: str) -> pl.Expr:
        if name not in found:
            return pl.lit(None, pl.String)
        if ours:
            return pl.col(found[name])
        return (trimmed if name == "answer" else tidy)(pl.col(found[name]))

    frame = table.frame.select("#", *(column(name).alias(name) for name in HEADERS if name != "citations"))
    if not ours:
        frame = frame.with_columns(
            one_spelling(frame["engine"], engines), one_spelling(frame["wave"]), one_spelling(frame["topic"])
        )
    if "captured_at" in found:
        frame = frame.with_columns(captured_at=read_dates(table, found["captured_at"], options.dates))
    frame = frame.with_columns(
        pl.col("captured_at").cast(DRAW["captured_at"]),
        citations=read_citations(table, found.get("citations")),
    )
    frame = _with_outcomes(table, _with_numbers(table, _with_identity(table, frame, found, options)))
    if "citation" in found and "citations" not in found:
        frame = _one_row_per_answer(frame)
    understood = {name: table.headers[key] for name, key in found.items()}
    if options.wave_by:
        understood |= {"wave": f"the {options.wave_by} of {understood['captured_at']}"}
    return AnswerFile(replace(table, frame=pl.DataFrame()), _with_replicates(frame, options), understood)


def _match_columns(table: Table, headers: dict[str, list[str]], options: ImportOptions) -> dict[str, str]:
    found = {name: key for name, names in headers.items() if (key := table.find(names))}
    if "intent_id" not in found and "intent_id" not in options.columns and (key := table.find(["intent"])):
        found["intent_id"] = key
    needed = ["question", "engine", "answer", "captured_at" if options.wave_by else "wave", *options.columns]
    if absent := next((name for name in needed if name not in found), None):
        fix = f"Name the column with --column {absent}=HEADER."
        if absent == "wave" and "captured_at" in found:
            fix += " Or group its dates into waves with --wave-by week (or day, or month)."
        elif table.find(["score", "item_id", "category"]) and not table.find(headers["question"]):
            fix += " If it holds the scores of a battery, import it with --scores."
        listed = ", ".join(table.headers.values())
        raise BadInput(f"{table.path} has no column for {absent}. Its header has: {listed}. {fix}")
    if table.frame.is_empty():
        raise BadInput(f"{table.path} has a header but no answers.")
    if options.wave_by:
        found.pop("wave", None)
    return found


def _with_identity(
    table: Table, frame: pl.DataFrame, found: dict[str, str], options: ImportOptions
) -> pl.DataFrame:
    if options.wave_by:
        table.check(frame, pl.col("captured_at").is_null(), "--wave-by needs a date in every row.")
        pattern = {"day": "%F", "week": "%G-W%V", "month": "%Y-%m"}[options.wave_by]
        frame = frame.with_columns(wave=pl.col("captured_at").dt.strftime(pattern))
    for name in ("wave", "engine", "question", *({"intent_id"} & set(found))):
        table.check(frame, pl.col(name).is_null(), f"{name} is empty. Fill it in, or delete the row.")
    if "intent_id" not in found:
        ids = {question: intent_from(question) for question in frame["question"].unique()}
        frame = frame.with_columns(intent_id=pl.col("question").replace_strict(ids))
    # Set-ups that were asked side by side are engines of their own, not replicates of one.
    by_vendor = found["engine"] == header_key("provider")
    for name in ["region", "persona", *(["model"] if by_vendor else [])]:
        if name in found:
            together = ["engine", "question", "wave", "replicate", pl.col("captured_at").dt.date()]
            several = pl.col(name).drop_nulls().n_unique().over(together).max().over("engine") > 1
            named = pl.concat_str("engine", name, separator=" / ", ignore_nulls=True)
            frame = frame.with_columns(engine=pl.when(several).then(named).otherwise("engine"))
    return frame


def _with_numbers(table: Table, frame: pl.DataFrame) -> pl.DataFrame:
    for name in ("replicate", "attempt", "reading"):
        distinct = frame.select("#", name).drop_nulls().unique(name, keep="first", maintain_order=True)
        distinct = distinct.with_columns(number=whole_number(name))
        wrong = pl.col("number").fill_null(-1) < 0
        table.check(distinct, wrong, f"{name} is {{{name}!r}}. It should be a whole number such as 1.")
        numbers = frame[name].replace_strict(distinct[name], distinct["number"], default=None)
        frame = frame.with_columns(numbers.cast(pl.Int32))
    if frame["replicate"].count():
        table.check(frame, pl.col("replicate").is_null(), "replicate is empty. Number it like the others.")
    seconds = pl.col("seconds").str.replace(",", ".").cast(pl.Float64, strict=False)
    return frame.with_columns(seconds, pl.col("attempt", "reading").fill_null(1))


def _with_outcomes(table: Table, frame: pl.DataFrame) -> pl.DataFrame:
    too_long = pl.col("answer").str.len_chars() > ANSWER_LIMIT
    table.check(frame, too_long, f"the answer is longer than the limit of {ANSWER_LIMIT:,} characters.")
    blank = ~pl.col("answer").str.contains(r"\S").fill_null(False)
    failed = ~pl.col("error").str.to_lowercase().is_in(["false", "0", "none", "null", "no", "nan", "na"])
    implied = pl.when(failed).then(pl.lit("error")).when(blank).then(pl.lit("missing"))
    # Other trackers store a site's error page as its answer.
    short = frame.filter(pl.col("outcome").is_null(), pl.col("answer").str.len_chars() <= SHORT_REPLY)
    asked = short.group_by("answer", "question").agg("#").rows()
    notices = {
        place: found.outcome.value
        for *texts, places in asked
        if (found := failure_in_reply(*texts))
        for place in places
    }
    noticed = pl.col("#").replace_strict(notices, default="answered", return_dtype=pl.String)
    frame = frame.with_columns(
        pl.col("outcome")
        .str.to_lowercase()
        .str.replace_all("[ -]", "_")
        .fill_null(implied.otherwise(noticed)),
        pl.col("detail").fill_null(pl.when(failed).then("error")),
    )
    known = [outcome.value for outcome in Outcome]
    table.check(frame, ~pl.col("outcome").is_in(known), f"outcome is {{outcome!r}}. Use {', '.join(known)}.")
    empty = blank & (pl.col("outcome") == "answered")
    table.check(
        frame, empty, "the outcome is answered, but the answer is empty. Make it missing or no_answer."
    )
    return frame


def _one_row_per_answer(frame: pl.DataFrame) -> pl.DataFrame:
    """For trackers that repeat an answer once for each of its citations."""
    same = ["wave", "engine", "intent_id", "question", "replicate", "captured_at", "answer"]
    links = pl.col("citation").drop_nulls().implode().over(same)
    return frame.with_columns(citations=links).unique(same, keep="first", maintain_order=True)


def _with_replicates(frame: pl.DataFrame, options: ImportOptions) -> pl.DataFrame:
    asking = ["wave", "engine", "intent_id", "phrasing_id", "question"]
    if options.wave_by in ("week", "month"):
        # Numbered by the day, so that overlapping exports of one tracker agree on each draw's identity.
        date = pl.col("captured_at").dt.date()
        day = (date.dt.weekday() if options.wave_by == "week" else date.dt.day()).cast(pl.Int32)
        again = (pl.col("replicate") - pl.col("replicate").min()).fill_null(
            pl.row_index().over(*asking, date)
        )
        frame = frame.with_columns(replicate=day + 100 * again, sitting=date.cast(pl.String))
    return frame.with_columns(
        pl.col("replicate").fill_null(pl.row_index().over(asking) + 1).cast(pl.Int32)
    ).select(
        "#",
        *(name for name in DRAW if name not in ("source", "sitting")),
        "excluded",
        sitting=pl.col("sitting").fill_null(pl.col("replicate").cast(pl.String)),
    )
