"""A study's battery scores as files in a bundle, and the check that they follow from the replies."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ...analysis.batteries.features import score_unaudited
from ...analysis.batteries.item_scores import AUDIT_FAULTS
from ...analysis.batteries.scores import Scores
from ...analysis.inputs import Inputs
from ...queries.batteries.items import Item
from ...queries.batteries.prompts import Form
from ...queries.draws import IDENTITY, QuestionKind, question_kind
from ...queries.settings.batteries import Battery
from ..tables import as_json


def write_scores(folder: Path, scores: Scores) -> None:
    folder.mkdir()
    items = {battery: [item.to_stored() for item in own] for battery, own in scores.items.items()}
    (folder / "items.json").write_bytes(as_json(items))
    scores.responses.write_parquet(folder / "responses.parquet")
    scores.imported.write_parquet(folder / "imported.parquet")
    scores.targets.write_parquet(folder / "targets.parquet")


def read_scores(folder: Path) -> Scores | None:
    if not folder.exists():
        return None
    responses, imported, targets = (
        pl.read_parquet(folder / f"{name}.parquet", glob=False)
        for name in ("responses", "imported", "targets")
    )
    stored = json.loads((folder / "items.json").read_bytes())
    items = {battery: [Item.from_stored(item) for item in own] for battery, own in stored.items()}
    return Scores(responses, imported, targets, items)


def forms_of(scores: Scores | None) -> dict[str, Form]:
    """Enough of each battery to score its replies."""
    return {name: Form(name, Battery(), items, {}) for name, items in scores.items.items()} if scores else {}


def unfounded_scores(inputs: Inputs) -> Iterator[str]:
    """Names each stored response that its reply does not give, and each that is lacking."""
    for engine in inputs.engines:
        replies = inputs.of(engine).filter(question_kind() == QuestionKind.BATTERY)
        if inputs.scores and replies.height and "answer" in (replies := inputs.with_texts(replies)):
            yield from _unfounded(replies, inputs.scores)


def _unfounded(draws: pl.DataFrame, scores: Scores) -> Iterator[str]:
    key = [*IDENTITY, "item_id"]
    stored = scores.responses.filter(engine=draws["engine"][0]).drop_nulls("intent_id")
    # What was sent is private, so a failed audit is taken as stated.
    faults = stored.filter(pl.col("unscored").is_in(AUDIT_FAULTS))
    columns = pl.exclude("audited", "reply_number")
    both = pl.concat(each.select(columns) for each in (stored, score_unaudited(draws, forms_of(scores))))
    alone = both.filter(both.is_unique()).join(faults, key, "anti")
    for row in alone.select(pl.col(key).cast(pl.String)).unique().sort(key).rows():
        yield f"the score of {', '.join(row)} does not follow from the texts"
