"""The scores of batteries that were made elsewhere and imported."""

import polars as pl

from .exclusions import named_by, rules_in_force
from .reader import Reader

SCORES = pl.Schema(
    {
        "battery": pl.String,
        "engine": pl.String,
        "wave": pl.String,
        "condition": pl.String,
        "replicate": pl.Int32,
        "scale": pl.String,
        "item_id": pl.String,
        "score": pl.Float64,  # of a scale
        "category": pl.String,
        "target": pl.String,
        "response": pl.String,  # to an item
        "source": pl.String,  # the id of the import that brought it
    }
)
SCORE_IDENTITY = ["battery", "engine", "wave", "condition", "replicate", "scale", "item_id"]


def has_scores(reader: Reader) -> bool:
    return not reader._frame("SELECT 1 FROM all_battery_scores LIMIT 1").is_empty()


def every_score(reader: Reader) -> pl.DataFrame:
    """In the order of their import, with `excluded`: whether an exclusion in force names the row."""
    scores = reader._frame("FROM all_battery_scores").sort("batch", "row").select(SCORES.names())
    return scores.with_columns(excluded=named_by(rules_in_force(reader), SCORES))


def current_scores(reader: Reader) -> pl.DataFrame:
    """Where an exclusion was undone after its rows had been replaced, the later import holds."""
    kept = every_score(reader).filter(~pl.col("excluded")).drop("excluded")
    return kept.unique(SCORE_IDENTITY, keep="last", maintain_order=True)


def scores_per_import(reader: Reader) -> pl.DataFrame:
    """`source`, and the number of its `scores`."""
    return reader._frame("SELECT source, count(*) AS scores FROM all_battery_scores GROUP BY ALL")
