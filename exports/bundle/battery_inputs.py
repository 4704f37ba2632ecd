"""A study's battery scores as files in a bundle, and the check that they follow from the replies."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter

from ...analysis.batteries.features import Scores, score_unaudited
from ...analysis.batteries.item_scores import AUDIT_FAULTS
from ...queries.batteries.items import Item
from ...queries.batteries.prompts import Form
from ...queries.draws import IDENTITY
from ...queries.settings.batteries import Battery

_FRAMES = ("responses", "imported", "targets")


def write_scores(folder: Path, scores: Scores) -> None:
    folder.mkdir()
    (folder / "items.json").write_bytes(TypeAdapter(dict[str, list[Item]]).dump_json(scores.items, indent=1))
    for name in _FRAMES:
        getattr(scores, name).write_parquet(folder / f"{name}.parquet")


def read_scores(folder: Path) -> Scores | None:
    if not folder.exists():
        return None
    frames = {name: pl.read_parquet(folder / f"{name}.parquet", glob=False) for name in _FRAMES}
    items = TypeAdapter(dict[str, list[Item]]).validate_json((folder / "items.json").read_bytes())
    return Scores(items=items, **frames)


def forms_of(scores: Scores | None) -> dict[str, Form]:
    """Enough of each battery to score its replies."""
    return {name: Form(name, Battery(), items, {}) for name, items in scores.items.items()} if scores else {}


def unfounded(draws: pl.DataFrame, scores: Scores | None) -> Iterator[str]:
    """Names each of an engine's stored responses that its reply does not give, and each that is lacking."""
    if scores is None or draws.is_empty():
        return
    key = [*IDENTITY, "item_id"]
    stored = scores.responses.filter(engine=draws["engine"][0]).drop_nulls("intent_id")
    # What was sent is private, so a failed audit is taken as stated.
    faults = stored.filter(pl.col("unscored").is_in(AUDIT_FAULTS))
    columns = pl.exclude("audited", "reply_number")
    both = pl.concat(each.select(columns) for each in (stored, score_unaudited(draws, forms_of(scores))))
    alone = both.filter(both.is_unique()).join(faults, key, "anti")
    for row in alone.select(pl.col(key).cast(pl.String)).unique().sort(key).rows():
        yield f"the score of {', '.join(row)} does not follow from the texts"
