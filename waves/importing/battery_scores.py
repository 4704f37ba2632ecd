"""Adding files of battery scores that were made elsewhere: all of their new rows, or none."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...queries.batteries.prompts import Form
from ...queries.errors import BadInput
from ...queries.settings.batteries import OWN_VOICE
from ...queries.tabular.fields import check_spellings, number, read_fields, whole_number
from ...queries.tabular.tables import Table
from ..archive.battery_scores import SCORE_IDENTITY, SCORES, every_score
from ..archive.database import Archive

ROW_LIMIT = 1_000_000  # a file is checked in memory, against all that is stored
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
    "response": ["response", "score", "value"],  # beside a response, a score may already be reversed
}
_CONTENT = ["score", "response", "category", "target"]
_NAMES = (["battery"], ["engine"], ["wave"], ["condition"], ["scale"], ["category", "target"])
_BLANKS = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan"]  # as R, pandas and spreadsheets write no value


def prepare(
    paths: Sequence[Path], forms: dict[str, Form], archive: Archive | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Reads and checks the files, and stores nothing. Gives a row per file, and the new scores."""
    known = SCORES.to_frame().with_columns(excluded=False)
    if archive:
        with archive.read() as reader:
            known = every_score(reader)
    before, files = known.height, []
    for path in paths:
        table, fields = read_fields(path, _HEADERS)
        import_id = f"{path.name}@{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
        scores = _scores(table, fields, forms).with_columns(source=pl.lit(import_id), excluded=False)
        added = _unseen(table, scores, known)
        known = pl.concat([known, added.select(known.columns)])
        files.append({"file": str(path), "source": import_id, "scores": scores.height, "added": added.height})
    return pl.DataFrame(files), known[before:].drop("excluded")


def store(scores: pl.DataFrame, archive: Archive) -> None:
    if scores.height:
        archive.add_battery_scores(scores)
    archive.flush()


def _scores(table: Table, fields: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    _check_table(table, fields)
    # NA is also the usual name of a scale, negative affect.
    blanked = pl.col("condition", "item_id", "score", "response", "category", "target").replace(_BLANKS, None)
    of_item, condition = pl.col("item_id").is_not_null(), pl.col("condition")
    fields = fields.with_columns(blanked).with_columns(
        pl.col("replicate").fill_null("1"),
        pl.when(~of_item).then(pl.col("scale", "score")),
        pl.when(of_item).then("response"),
    )
    fields = fields.with_columns(value=number("score"), run=whole_number("replicate"))
    _check_rows(table, fields)
    own_voice = pl.when(condition.str.to_lowercase().is_in(OWN_VOICE)).then(condition.str.to_lowercase())
    return _with_responses(table, fields, forms).select(
        "#",
        *("engine", "scale", "item_id", "response", "category", "target"),
        pl.col("battery", "wave").fill_null("imported"),
        condition=pl.coalesce(own_voice, condition, pl.lit("baseline")),
        replicate="run",
        score="value",
    )


def _check_table(table: Table, fields: pl.DataFrame) -> None:
    if not 0 < fields.height <= ROW_LIMIT:
        raise BadInput(f"{table.path} has {fields.height:,} rows. It needs between 1 and {ROW_LIMIT:,}.")
    if not table.find(_HEADERS["engine"]) or not table.find([*_HEADERS["score"], "category"]):
        raise BadInput(
            f"{table.path} is no table of scores. Its header should be "
            "engine,wave,persona,replicate,scale,score or engine,persona,category,target "
            "or respondent,replicate,item_id,response."
        )
    for name in ("engine", "wave", "replicate"):
        if fields[name].null_count() < fields.height or name == "engine":
            table.check(fields, pl.col(name).is_null(), f"the {name} is empty. Fill it in on every row.")


def _check_rows(table: Table, fields: pl.DataFrame) -> None:
    has_score, no_persona = pl.col("score").is_not_null(), pl.col("condition").is_null()
    unnamed = pl.col("scale").is_null() & pl.col("item_id").is_null()
    for wrong, problem in (
        (pl.col("engine") == "panel", "'panel' stands for all engines together. Rename this engine."),
        (pl.col("condition") == "personas", "'personas' stands for all of them together. Rename this one."),
        (pl.col("run").fill_null(-1) < 0, "the replicate is {replicate!r}. Write a whole number."),
        (has_score & unnamed, "the score {score} has no scale or item_id. Name one."),
        (
            has_score & pl.col("value").is_null(),
            "the score is {score!r}. Write a number such as 3.5, or leave it empty.",
        ),
        (pl.col("category").is_not_null() & no_persona, "the category {category} has no persona. Name one."),
        (unnamed & no_persona, "this row has no scale, item_id or persona. Name one, or delete the row."),
    ):
        table.check(fields, wrong, problem)


def _with_responses(table: Table, fields: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    """A row for an item takes its battery from the item, and holds its response as "4", "2.5" or "B"."""
    rating = number("response").cast(pl.String).str.strip_suffix(".0")
    fields = fields.with_columns(
        given="response", response=rating.fill_null(pl.col("response").str.to_uppercase())
    )
    items = {name: {item.item_id: item for item in form.items} for name, form in forms.items()}
    distinct = fields.drop_nulls("item_id").filter(
        pl.struct("battery", "item_id", "response").is_first_distinct()
    )
    owners = {}
    for row in distinct.iter_rows(named=True):
        item_id = row["item_id"]
        names = [name for name in items if item_id in items[name] and row["battery"] in (None, name)]
        if len(names) != 1:
            fix = "Name one in a column `battery`" if names else "Use an item_id from a battery's items"
            table.refuse(row["#"], f"{len(names)} batteries have an item {item_id!r}. {fix}.")
        owners[item_id], item = names[0], items[names[0]][item_id]
        if row["response"] and not item.allows(row["response"]):
            legal = "a number from {} to {}".format(*item.span) if item.span else "an option's letter"
            table.refuse(row["#"], f"{item_id} cannot be answered with {row['given']!r}. Write {legal}.")
    owner = pl.col("item_id").replace_strict(owners, default=None, return_dtype=pl.String)
    return fields.with_columns(pl.col("battery").fill_null(owner))


def _unseen(table: Table, scores: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    live = known.filter(~pl.col("excluded"))
    for columns in _NAMES:
        check_spellings(table, pl.concat([live, scores], how="diagonal"), *columns)
    which = "{condition} on {engine} in wave {wave}, replicate {replicate}, {what},"
    scores = scores.with_columns(what=pl.coalesce("scale", "item_id", pl.lit("category")))
    scores = scores.filter(pl.struct(*SCORE_IDENTITY, *_CONTENT).is_first_distinct())
    repeated = ~pl.struct(SCORE_IDENTITY).is_first_distinct()
    table.check(scores, repeated, f"{which} stands twice, with different values. Number the replicates.")
    # What was set aside gives way to another file's version of it, but not to the same file again.
    again = pl.concat([live, known.filter(source=scores["source"][0])])
    scores = scores.join(again, SCORE_IDENTITY + _CONTENT, "anti", nulls_equal=True, maintain_order="left")
    table.check(
        scores.join(live, SCORE_IDENTITY, "semi", nulls_equal=True, maintain_order="left"),
        pl.lit(True),
        f"{which} is already stored, with another value. Nothing was imported. Give this wave another "
        "name, or set the stored scores aside with `driftfloor exclude`.",
    )
    first = pl.col("target").drop_nulls().first().over("battery", "condition")
    table.check(
        pl.concat([live, scores], how="diagonal").with_columns(first=first).drop_nulls("#"),
        pl.col("target") != pl.col("first"),
        "{condition} has the target {target} here and {first} elsewhere. Give a persona one target.",
    )
    return scores
