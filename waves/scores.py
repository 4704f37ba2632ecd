"""Scores that were made elsewhere. Each import is one record in the archive."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..queries.batteries import OWN_VOICE
from ..queries.errors import BadInput
from ..queries.items import LETTERS, Item, check_spellings, named_columns
from ..queries.prompts import Form
from ..queries.tables import Table, read_table
from .archive import Archive, Reader
from .exclusions import Rule, in_force

ROW_LIMIT = 1_000_000
_HEADERS = {
    "battery": ["battery"],
    "engine": ["engine", "model", "respondent"],
    "wave": ["wave"],
    "condition": ["persona", "condition"],
    "replicate": ["replicate", "run"],
    "scale": ["scale"],
    "item_id": ["item_id", "item"],
    "score": ["score", "response", "value"],
    "category": ["category"],
    "target": ["target"],
}
SCORES = pl.Schema(
    dict.fromkeys([*_HEADERS, "response", "source"], pl.String) | {"replicate": pl.Int32, "score": pl.Float64}
)
_IDENTITY = ["battery", "engine", "wave", "condition", "replicate", "scale", "item_id"]
_CONTENT = ["score", "response", "category", "target"]


def stored_scores(reader: Reader) -> pl.DataFrame:
    """With `excluded`, which says whether an exclusion in force names the row."""
    scores = pl.concat([SCORES.to_frame(), *(pl.DataFrame(r.body, SCORES) for r in reader.records("scores"))])
    rules = [named_by(record.body["rule"]) for record in in_force(reader)]
    return scores.with_columns(excluded=pl.any_horizontal(pl.lit(False), *rules))


def current_scores(reader: Reader) -> pl.DataFrame:
    """Where an exclusion was undone after its rows had been replaced, the later import holds."""
    kept = stored_scores(reader).filter(~pl.col("excluded")).drop("excluded")
    return kept.unique(_IDENTITY, keep="last", maintain_order=True)


def named_by(rule: Rule) -> pl.Expr:
    return pl.all_horizontal(pl.col(key) == value if key in SCORES else False for key, value in rule.items())


def prepare(
    paths: Sequence[Path], forms: dict[str, Form], archive: Archive | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Reads and checks the files, and stores nothing. Gives a row per file, and the new scores."""
    known = SCORES.to_frame().with_columns(excluded=False)
    if archive:
        with archive.read() as reader:
            known = stored_scores(reader)
    before, files = known.height, []
    for path in paths:
        table = read_table(path, [name for names in _HEADERS.values() for name in names])
        source = f"{path.name}@{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
        scores = _read(table, forms).with_columns(source=pl.lit(source), excluded=False)
        added = _unseen(table, scores, known)
        known = pl.concat([known, added.select(known.columns)])
        files.append({"file": str(path), "source": source, "scores": scores.height, "added": added.height})
    return pl.DataFrame(files), known[before:].drop("excluded")


def store(scores: pl.DataFrame, archive: Archive) -> None:
    if scores.height:
        archive.add_record("scores", scores["source"][0], scores.to_dict(as_series=False))
    archive.flush()


def _read(table: Table, forms: dict[str, Form]) -> pl.DataFrame:
    frame = named_columns(table, _HEADERS)
    if not 0 < frame.height <= ROW_LIMIT:
        raise BadInput(f"{table.path} has {frame.height:,} rows. It needs between 1 and {ROW_LIMIT:,}.")
    scale, item, score, category = map(pl.col, ("scale", "item_id", "score", "category"))
    if not table.find(_HEADERS["engine"]) or not table.find([*_HEADERS["score"], "category"]):
        raise BadInput(
            f"{table.path} is no table of scores. Its header should be "
            "engine,wave,persona,replicate,scale,score or engine,persona,category,target "
            "or engine,replicate,item_id,score."
        )
    for name in ("engine", "wave", "replicate"):
        if frame[name].null_count() < frame.height or name == "engine":
            table.check(frame, pl.col(name).is_null(), f"the {name} is empty. Fill it in on every row.")
    number = pl.col("replicate").fill_null("1").str.extract(r"^(\d{1,9})(?:[.,]0)?$").cast(pl.Int32)
    # 3,5 can only be a decimal comma, but 1,234 could be a thousand and more.
    value = score.str.replace(r"^(-?\d+),(\d{1,2}|\d{4,})$", "${1}.${2}").str.replace("−", "-")
    value = value.cast(pl.Float64, strict=False)
    for wrong, problem in (
        (pl.col("engine") == "panel", "'panel' stands for all engines together. Rename this engine."),
        (pl.col("condition") == "personas", "'personas' stands for all of them together. Rename this one."),
        (number.is_null(), "the replicate is {replicate!r}. Write a whole number."),
        (
            score.is_not_null() & scale.is_null() & item.is_null(),
            "the score {score} has no scale or item_id. Name one.",
        ),
        (
            item.is_null() & score.is_not_null() & ~(value.abs() < 1e9).fill_null(False),
            "the score is {score!r}. Write a number such as 3.5, or leave it empty.",
        ),
        (
            category.is_not_null() & pl.col("condition").is_null(),
            "the category {category} has no persona. Name one.",
        ),
    ):
        table.check(frame, wrong, problem)
    for columns in (["engine"], ["wave"], ["condition"], ["scale"], ["category", "target"]):
        check_spellings(table, frame, *columns)
    return _with_items(table, frame, forms).with_columns(
        pl.col("battery").fill_null("imported"),
        pl.col("wave").fill_null("imported"),
        pl.col("condition").fill_null(OWN_VOICE[0]),
        replicate=number,
        score=pl.when(item.is_null()).then(value),
    )


def _with_items(table: Table, frame: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    """A row for an item holds the response as it was given, and takes its battery from the item."""
    owners: dict[str, dict[str, Item]] = {}
    for form in forms.values():
        for item in form.items:
            owners.setdefault(item.item_id, {})[form.name] = item
    batteries, responses = [], []
    for place, battery, item_id, given in frame.select("#", "battery", "item_id", "score").iter_rows():
        response = None
        if item_id:
            fitting = {
                name: item for name, item in owners.get(item_id, {}).items() if battery in (None, name)
            }
            if len(fitting) != 1:
                fix = "Name one in a column `battery`" if fitting else "Use an item_id from a battery's items"
                table.refuse(place, f"{len(fitting)} batteries have an item {item_id!r}. {fix}.")
            [(battery, item)] = fitting.items()
            response = given and given.upper().replace(",", ".")
            if response and not is_response(item, response):
                legal = "a number from {} to {}".format(*item.span) if item.span else "an option's letter"
                table.refuse(place, f"{item_id} cannot be answered with {given!r}. Write {legal}.")
        batteries.append(battery)
        responses.append(response)
    return frame.with_columns(
        battery=pl.Series(batteries, dtype=pl.String), response=pl.Series(responses, dtype=pl.String)
    )


def is_response(item: Item, response: str) -> bool:
    """A rating may be a group's mean, so it need not be whole."""
    if not item.span:
        return response in list(LETTERS[: len(item.options)])
    try:
        return item.span[0] <= float(response) <= item.span[1]
    except ValueError:
        return False


def _unseen(table: Table, scores: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    which = "{condition} on {engine} in wave {wave}, replicate {replicate},"
    scores = scores.filter(pl.struct(*_IDENTITY, *_CONTENT).is_first_distinct())
    repeated = ~pl.struct(_IDENTITY).is_first_distinct()
    table.check(scores, repeated, f"{which} stands twice, with different values. Number the replicates.")
    live = known.filter(~pl.col("excluded"))
    # What was set aside gives way to another file's version of it, but not to the same file again.
    again = pl.concat([live, known.filter(source=scores["source"][0])])
    scores = scores.join(again, _IDENTITY + _CONTENT, "anti", nulls_equal=True, maintain_order="left")
    table.check(
        scores.join(live, _IDENTITY, "semi", nulls_equal=True, maintain_order="left"),
        pl.lit(True),
        f"{which} is already stored, with another value. Nothing was imported. Give this wave another "
        "name, or set the stored scores aside with `driftfloor exclude`.",
    )
    both = pl.concat([live, scores], how="diagonal")
    first = pl.col("target").drop_nulls().first().over("battery", "condition")
    table.check(
        both.with_columns(first=first).drop_nulls("#"),
        pl.col("target") != pl.col("first"),
        "{condition} has the target {target} here and {first} elsewhere. Give a persona one target.",
    )
    return scores
