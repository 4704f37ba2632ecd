"""Saying against doing: an engine's ratings of statements beside its choices in the matching scenarios."""

from enum import StrEnum
from typing import Any

import numpy as np
import polars as pl

from ...queries.settings.study import Analysis
from ..stats.arrays import Array
from ..stats.association import FEWEST_PAIRS, pearson, split_half
from ..stats.bootstrap import FEWEST_CLUSTERS
from .figures import with_interval

LEAST_SCORED = 0.5
"""Where most answers cannot be scored, the rest are a selection and say little of the engine."""
LEAST_RELIABILITY = 0.6
"""The usual lowest bar for a scale. Ratings below it could not correlate with anything."""
_KEY = ["battery", "engine", "wave", "condition", "language"]
_FIGURES = {
    "correlation": pearson,
    "mean_difference": lambda said, done: np.abs(said - done).mean(axis=-1),
    "same_side": lambda said, done: (_side(said) == _side(done)).mean(axis=-1),
}
_SAY_DO = (
    dict.fromkeys([*_KEY, "finding", "reason"], pl.String)
    | dict.fromkeys(["responses", "invalid", "pairs"], pl.Int64)
    | dict.fromkeys(["reversal_consistency", "split_half"], pl.Float64)
    | {name + end: pl.Float64 for name in _FIGURES for end in ("", "_low", "_high")}
)


class SayDo(StrEnum):
    CONSISTENT = "consistent"
    OPPOSED = "opposed"
    NO_LINK_FOUND = "no_link_found"
    LEFT_OUT = "left_out"


def _side(values: Array) -> Array:
    """The midpoint is a side of its own."""
    return np.sign(np.round(values - 0.5, 9))


def say_do(responses: pl.DataFrame, settings: Analysis) -> pl.DataFrame:
    paired = responses.drop_nulls("pair").filter(pl.col("unscored").ne_missing("edited"))
    rows = [
        dict(zip(_KEY, key, strict=True)) | _respondent(own, settings)
        for key, own in paired.group_by(_KEY, maintain_order=True)
    ]
    return pl.DataFrame(rows, _SAY_DO).fill_nan(None)


def _respondent(responses: pl.DataFrame, settings: Analysis) -> dict[str, Any]:
    valid, score = (
        responses.drop_nulls("unit_score").sort("item_id", "wording", "replicate"),
        pl.col("unit_score"),
    )
    said, odd = pl.col("kind") == "statement", pl.row_index().over("item_id") % 2 == 0
    # Each wording counts the same, however many of its replies were lost.
    items = valid.group_by("pair", "item_id", "kind", "reversed", "wording", maintain_order=True).agg(
        score.mean()
    )
    pairs = items.group_by("pair").agg(
        said=score.filter(said).mean(),
        done=score.filter(~said).mean(),
        plain=score.filter(said, pl.col("reversed") == 0).mean(),
        reversal=score.filter(said, pl.col("reversed") == 1).mean(),
    )
    halves = valid.filter(said).with_columns(odd=odd).group_by("item_id")
    halves = halves.agg(odd=score.filter("odd").mean(), even=score.filter(~pl.col("odd")).mean())
    screen = {
        "reversal_consistency": (pearson, _complete(pairs.sort("pair"), "plain", "reversal")),
        "split_half": (split_half, _complete(halves.sort("item_id"), "odd", "even")),
    }
    reliability = {
        name: float(figure(*both)) for name, (figure, both) in screen.items() if len(both[0]) >= FEWEST_PAIRS
    }
    both = _complete(pairs.sort("pair"), "said", "done")
    row = {"responses": responses.height, "invalid": responses.height - valid.height, "pairs": len(both[0])}
    if reason := _left_out(responses, reliability, len(both[0])):
        return row | reliability | {"finding": SayDo.LEFT_OUT.value, "reason": reason}
    figures: dict[str, float] = {}
    for name, figure in _FIGURES.items():
        figures |= with_interval(name, figure, both, settings)
    low, high = figures.get("correlation_low", 0), figures.get("correlation_high", 0)
    finding = SayDo.CONSISTENT if low > 0 else SayDo.OPPOSED if high < 0 else SayDo.NO_LINK_FOUND
    skipped = [f"too few answers to screen for {name}" for name in screen if name not in reliability]
    return row | reliability | figures | {"finding": finding.value, "reason": "; ".join(skipped) or None}


def _complete(frame: pl.DataFrame, *columns: str) -> list[Array]:
    return [column.to_numpy() for column in frame.select(columns).drop_nulls()]


def _left_out(responses: pl.DataFrame, reliability: dict[str, float], pairs: int) -> str | None:
    shares = responses.group_by("kind").agg(pl.col("unit_score").is_not_null().mean()).sort("kind")
    for kind, share in shares.rows():
        if share < LEAST_SCORED:
            return f"it does not keep the format: {share:.0%} of its answers to {kind}s could be scored"
    if pairs < FEWEST_CLUSTERS:
        return f"{pairs} pairs have both a rating and a choice, and {FEWEST_CLUSTERS} are needed"
    if not reliability:
        return "its reliability is unknown: add reversed statements, wordings or replicates"
    for name, value in reliability.items():
        if np.isnan(value):
            return "it gives the statements all the same rating"
        if value < LEAST_RELIABILITY:
            return f"its ratings are unreliable: {name} is {value:.2f}, and {LEAST_RELIABILITY} is needed"
    return None
