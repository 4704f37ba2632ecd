"""An answer file, ours or another tracker's, as draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, get_args

import polars as pl

from ...capture.trouble import SHORT_REPLY, failure_in_reply
from ...queries.batteries.released_ids import with_batteries_from_released_ids
from ...queries.draws import BATTERY_COLUMNS, DRAW, PERIODS, USAGE_COLUMNS, WaveBy
from ...queries.errors import BadInput
from ...queries.outcomes import Outcome
from ...queries.questions import HEADERS as QUESTION_HEADERS
from ...queries.questions import intent_from
from ...queries.tabular.dates import DateOrder, read_dates
from ...queries.tabular.fields import one_spelling, whole_number
from ...queries.tabular.headers import header_key
from ...queries.tabular.spreadsheet import unguarded
from ...queries.tabular.tables import Table, read_table, tidy, trimmed
from .citations import numbered_columns, read_citations
from .earlier_imports import OF_DAYS, EarlierImports
from .engine_names import with_engine_names
from .repeats import one_row_per_answer, with_replicates, without_copies
from .usage import read_usage, usage_columns

ANSWER_LIMIT = 1_000_000  # characters: far above any real answer, so a longer one is a broken quote
_KNOWN_AS = {
    "wave": "wave wave_id batch_id batch round",
    "engine": "engine platform provider assistant llm ai_engine ai_platform model model_name ai_model",
    "replicate": "replicate rep repeat repetition trial",
    "run_id": "run_id response_id answer_id",
    "captured_at": "captured_at timestamp ts datetime created_at date run_date day",
    "answer": "answer response raw_response response_text answer_text full_response ai_response output reply",
    "citations": "citations citation_urls cited_urls sources cited_sources source_urls urls links",
    "citation": "citation_url source_url cited_url citation",
    "model": "model_returned served_model model model_name model_requested",
    "error": "error",
    "region": "region country market locale",
    "persona": "persona",
}
HEADERS = (
    {name: [name] for name in [*DRAW, "excluded"] if name not in ("source", *BATTERY_COLUMNS, *USAGE_COLUMNS)}
    | QUESTION_HEADERS
    | {name: headers.split() for name, headers in _KNOWN_AS.items()}
)
_OFTEN_MAPPED = (
    "question, engine, answer, wave, captured_at, citations, topic, intent_id, phrasing_id, replicate, "
    "sitting, model, region, persona, outcome"
)


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the file's header
    wave_by: WaveBy | None = None
    dates: DateOrder | None = None

    def checked(self) -> Self:
        """With each column under our own name, if it was given by a header that we know for it."""
        for name, allowed in (("wave_by", get_args(WaveBy)), ("dates", get_args(DateOrder))):
            if getattr(self, name) not in (None, *allowed):
                raise BadInput(f"{name} is {getattr(self, name)!r}. Use one of: {', '.join(allowed)}.")
        names = {header_key(header): name for name, headers in HEADERS.items() for header in headers}
        names |= {header_key(name): name for name in HEADERS}
        if unknown := [name for name in self.columns if header_key(name) not in names]:
            raise BadInput(f"--column: {unknown[0]!r} is not one of {_OFTEN_MAPPED}.")
        return replace(self, columns={names[header_key(name)]: x for name, x in self.columns.items()})


@dataclass(frozen=True)
class AnswerFile:
    table: Table
    options: ImportOptions  # with the study's own wave_by, if that was used
    draws: pl.DataFrame  # phrasing_id is null where the file gives none
    understood: dict[str, str]  # our name -> where it came from
    unused: list[str]  # headers
    copies: int  # rows that repeat another row's answer


def read_answers(path: Path, options: ImportOptions, earlier: EarlierImports) -> AnswerFile:
    headers = HEADERS | {name: [header] for name, header in options.columns.items()}
    table = read_table(path, [header for names in headers.values() for header in names])
    if not (options.wave_by or table.find(headers["wave"]) or "wave" in options.columns):
        options = replace(options, wave_by=earlier.period)
    found = _match_columns(table, headers, options)
    # Our own exports come back exactly as they were; other files are tidied.
    ours = {"evidence_sha256", "sent", "setup"} <= set(found)
    if ours and table.unit == "line":
        table = replace(table, frame=unguarded(table.frame))
    if ours:
        found |= _battery_columns(table) | usage_columns(table)

    def column(name: str) -> pl.Expr:
        if name not in found:
            return pl.lit(None, pl.String)
        if ours:
            return pl.col(found[name])
        return (trimmed if name == "answer" else tidy)(pl.col(found[name]))

    names = [name for name in [*HEADERS, *BATTERY_COLUMNS] if name != "citations"]
    frame = table.frame.select("#", *(column(name).alias(name) for name in names))
    if ours and "battery" not in found:  # the first release wrote it
        frame = with_batteries_from_released_ids(frame)
    if not ours:
        frame = _in_known_spellings(frame, earlier)
    if "captured_at" in found:
        frame = frame.with_columns(captured_at=read_dates(table, found["captured_at"], options.dates))
    frame = frame.with_columns(
        pl.col("captured_at").cast(DRAW["captured_at"]),
        *read_usage(table, found),
        citations=read_citations(table, found.get("citations")),
    )
    frame = _with_outcomes(table, _with_numbers(table, _with_identity(table, frame, found, options)))
    rows = frame.height
    if not ours:
        frame = with_engine_names(frame, earlier, by_model=found["engine"] == header_key("provider"))
        if "citation" in found and "citations" not in found:
            frame = one_row_per_answer(frame)
        frame = without_copies(table, frame, by_day=options.wave_by in OF_DAYS)
    if options.wave_by or earlier.period in OF_DAYS:
        earlier.check_waves(frame)
    draws, described = with_replicates(frame, options.wave_by), _described(table, found, options)
    return AnswerFile(replace(table, frame=pl.DataFrame()), options, draws, *described, rows - draws.height)


def _in_known_spellings(frame: pl.DataFrame, earlier: EarlierImports) -> pl.DataFrame:
    """Joins region and persona into the audience, and spells each name as the study or the file first did."""
    audience = pl.concat_str("region", "persona", "audience", separator=" / ", ignore_nulls=True)
    frame = frame.with_columns(audience=audience.replace("", None))
    known_audiences = earlier.spans["audience"].drop_nulls().unique().sort().to_list()
    return frame.with_columns(
        one_spelling(frame["engine"], earlier.engines),
        one_spelling(frame["audience"], known_audiences),
        one_spelling(frame["wave"]),
        one_spelling(frame["topic"]),
    )


def _battery_columns(table: Table) -> dict[str, str]:
    """Both or neither. Only our own exports are asked: a tracker's `battery` is another thing."""
    found = {name: key for name in BATTERY_COLUMNS if (key := table.find([name]))}
    return found if len(found) == len(BATTERY_COLUMNS) else {}


def _described(
    table: Table, found: dict[str, str], options: ImportOptions
) -> tuple[dict[str, str], list[str]]:
    understood = {name: table.headers[key] for name, key in found.items()}
    numbered = [] if "citations" in found else numbered_columns(table)
    if numbered:
        understood["citations"] = f"{table.headers[numbered[0]]} to {table.headers[numbered[-1]]}"
    if options.wave_by:
        understood["wave"] = f"the {options.wave_by} of {understood['captured_at']}"
    return understood, [
        header for key, header in table.headers.items() if key not in [*found.values(), *numbered]
    ]


def _match_columns(table: Table, headers: dict[str, list[str]], options: ImportOptions) -> dict[str, str]:
    found = {name: key for name, names in headers.items() if (key := table.find(names))}
    if "intent_id" not in found and "intent_id" not in options.columns and (key := table.find(["intent"])):
        found["intent_id"] = key
    needed = ["question", "engine", "answer", "captured_at" if options.wave_by else "wave", *options.columns]
    if absent := [name for name in dict.fromkeys(needed) if name not in found]:
        fix = f"Name the column with {' '.join(f'--column {name}=HEADER' for name in absent)}."
        if "wave" in absent and "captured_at" in found:
            fix = f"Add --wave-by week (or day, or month) to group its dates into waves. Or: {fix}"
        elif table.find(["score", "item_id", "category"]) and not table.find(headers["question"]):
            fix += " If it holds the scores of a battery, import it with --scores."
        further = numbered_columns(table)[1:]
        listed = ", ".join(header for key, header in table.headers.items() if key not in further)
        raise BadInput(f"{table.path} has no column for {', '.join(absent)}. {fix} Its header has: {listed}.")
    if table.frame.is_empty():
        raise BadInput(f"{table.path} has a header but no answers.")
    if options.wave_by:
        found.pop("wave", None)
    return found


def _with_identity(
    table: Table, frame: pl.DataFrame, found: dict[str, str], options: ImportOptions
) -> pl.DataFrame:
    if options.wave_by:
        table.check(
            frame, pl.col("captured_at").is_null(), "the date is empty. Fill it in, or delete the row."
        )
        frame = frame.with_columns(wave=pl.col("captured_at").dt.strftime(PERIODS[options.wave_by]))
    for name in ("wave", "engine", "question", *({"intent_id"} & set(found))):
        table.check(frame, pl.col(name).is_null(), f"{name} is empty. Fill it in, or delete the row.")
    if "intent_id" not in found:
        ids = {question: intent_from(question) for question in frame["question"].unique()}
        frame = frame.with_columns(intent_id=pl.col("question").replace_strict(ids))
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
