"""A reply's scores as features, which take the place of its words in the engine's verdict."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ...queries.batteries.prompts import Form
from ...queries.draws import QuestionKind, question_kind
from ...queries.outcomes import Outcome
from ..measure import views
from ..measure.measured import Measured, row_spans
from ..measure.views import View
from ..stats.arrays import Array
from .item_scores import ASKED, score_draws

_BUCKETS = 64
"""Scales are summed in this many signed buckets, so that a draw takes the same room whatever the battery."""


def score_unaudited(draws: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    """For the analysis's own draws, which do not say what was sent."""
    replies = draws.filter(question_kind() == QuestionKind.BATTERY, outcome=Outcome.ANSWERED.value)
    return score_draws(replies.with_columns(sent=None, system_sent=None).select(ASKED), forms)


def with_scores(draws: pl.DataFrame, cells: Iterable[Measured], forms: dict[str, Form]) -> Iterable[Measured]:
    """The draws' measured `cells`, but with scores in the place of words wherever a battery was asked."""
    is_battery = draws.select(question_kind() == QuestionKind.BATTERY).to_series()
    return _scored(draws, is_battery, cells, forms) if is_battery.any() else cells


def _scored(
    draws: pl.DataFrame, is_battery: pl.Series, cells: Iterable[Measured], forms: dict[str, Form]
) -> Iterator[Measured]:
    features = _features(draws, forms)
    for rows, measured in zip(row_spans(draws["cell"]), cells, strict=True):
        if is_battery[rows.start]:
            own = {view: values[rows] for view, values in features.items()}
            own[views.PRESENCE] = measured.features[views.PRESENCE]
            blank = measured.blank()
            measured = replace(blank, features=blank.features | own)
        yield measured


def _features(draws: pl.DataFrame, forms: dict[str, Form]) -> dict[View, Array]:
    """A verdict sums features over cells. In the level a scale has one column under all conditions, so that
    a shared shift adds up. In the profile it has one per condition, so that opposite shifts do not cancel.
    """
    # The two sides of a comparison may share identities, so each draw is given one of its own.
    items = score_unaudited(draws.with_columns(replicate=pl.row_index()), forms)
    items = items.filter(pl.col("unscored").ne_missing("edited")).rename({"replicate": "draw"})
    is_lone_choice = (pl.col("kind") == "choice") & pl.col("scale").is_null()
    scale = pl.concat_str(
        "battery",
        pl.coalesce("scale", "item_id"),
        pl.when(is_lone_choice).then("response"),
        ignore_nulls=True,
    )
    score = pl.when(is_lone_choice).then(0.5).otherwise(pl.col("unit_score") - 0.5)
    scored = items.drop_nulls("response")
    unscored_share = pl.col("response").is_null() / pl.len().over("draw")
    return {
        views.BATTERY_LEVEL: _summed(scored.select("draw", name=scale, amount=score), draws.height, _BUCKETS),
        views.BATTERY_PROFILE: _summed(
            scored.select("draw", name=scale + pl.col("condition"), amount=score), draws.height, _BUCKETS
        ),
        views.BATTERY_FORMAT: _summed(
            items.select("draw", name="battery", amount=unscored_share), draws.height, 1
        ),
    }


def _summed(amounts: pl.DataFrame, draws: int, buckets: int) -> Array:
    """Draws x buckets, with NaN for a draw that has no amount. Each name has a sign of its own."""
    hashes = {name: zlib.crc32(name.encode()) for name in amounts["name"].unique()}
    codes = amounts["name"].replace_strict(hashes, return_dtype=pl.Int64).cast(pl.Int64).to_numpy()
    signs = 1 if buckets == 1 else 1 - 2 * (codes // buckets % 2)
    draw = amounts["draw"].to_numpy()
    sums = np.full((draws, buckets), np.nan, np.float32)
    sums[draw] = 0
    np.add.at(sums, (draw, codes % buckets), signs * amounts["amount"].to_numpy())
    return sums
