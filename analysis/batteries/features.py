"""The scores of a study's batteries, and a reply's scores as features for the engine's verdict."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from ...queries.batteries.items import Item
from ...queries.batteries.prompts import Form
from ...queries.outcomes import Outcome
from ...queries.settings.batteries import PREFIX
from ..measure.answers import Measure, Measured, runs
from ..stats.arrays import Array
from .item_scores import ASKED, score_draws

_BUCKETS = 64


@dataclass(frozen=True)
class Scores:
    """All that the battery tables need. It holds no reply and no biography."""

    responses: pl.DataFrame  # RESPONSES
    imported: pl.DataFrame  # scale scores and categories from elsewhere
    targets: pl.DataFrame  # battery, condition, target
    items: dict[str, list[Item]]  # by battery

    def within(self, waves: list[str]) -> Self:
        chosen = pl.col("wave").is_in(waves)
        return replace(self, responses=self.responses.filter(chosen), imported=self.imported.filter(chosen))


def is_battery() -> pl.Expr:
    return pl.col("intent_id").str.starts_with(PREFIX)


def score_unaudited(draws: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    """For the analysis's own draws, which do not say what was sent."""
    answers = draws.filter(is_battery(), outcome=Outcome.ANSWERED.value)
    return score_draws(answers.with_columns(sent=None, system_sent=None).select(ASKED), forms)


def with_scores(draws: pl.DataFrame, measure: Measure, forms: dict[str, Form]) -> Iterable[Measured]:
    """What `measure` gives, but with scores in the place of word overlap wherever a battery was asked."""
    cells = measure(draws)
    return _scored(draws, cells, forms) if draws.select(is_battery().any()).item() else cells


def _scored(draws: pl.DataFrame, cells: Iterable[Measured], forms: dict[str, Form]) -> Iterator[Measured]:
    battery, features = draws.select(is_battery()).to_series(), _features(draws, forms)
    for rows, measured in zip(runs(draws["cell"]), cells, strict=True):
        if battery[rows.start]:
            own = {name: values[rows] for name, values in features.items()}
            own["presence"], blank = measured.features["presence"], measured.blank()
            measured = replace(blank, features=blank.features | own)
        yield measured


def _features(draws: pl.DataFrame, forms: dict[str, Form]) -> dict[str, Array]:
    """A verdict sums features over cells. In "level" a scale has one column under all conditions, so that a
    shared shift adds up. In "profile" it has one per condition, so that opposite shifts do not cancel.
    """
    # The two sides of a comparison may share identities, so each draw is given one of its own.
    rows = score_unaudited(draws.with_columns(replicate=pl.row_index()), forms)
    rows = rows.filter(pl.col("unscored").ne_missing("edited")).rename({"replicate": "draw"})
    chosen = (pl.col("kind") == "choice") & pl.col("scale").is_null()
    what = pl.concat_str(
        "battery", pl.coalesce("scale", "item_id"), pl.when(chosen).then("response"), ignore_nulls=True
    )
    value = pl.when(chosen).then(0.5).otherwise(pl.col("unit_score") - 0.5)
    scored, features = rows.drop_nulls("response"), {}
    for view, some, name, amount in (
        ("battery:level", scored, what, value),
        ("battery:profile", scored, what + pl.col("condition"), value),
        ("battery:format", rows, pl.col("battery"), pl.col("response").is_null() / pl.len().over("draw")),
    ):
        draw, names, amounts = some.select("draw", name=name, amount=amount).get_columns()
        hashes = {text: zlib.crc32(text.encode()) for text in names.unique()}
        codes = names.replace_strict(hashes, return_dtype=pl.Int64).cast(pl.Int64).to_numpy()
        width = 1 if view == "battery:format" else _BUCKETS
        signs = 1 if width == 1 else 1 - 2 * (codes // width % 2)
        features[view] = np.full((draws.height, width), np.nan, np.float32)
        features[view][draw.to_numpy()] = 0
        np.add.at(features[view], (draw.to_numpy(), codes % width), signs * amounts.to_numpy())
    return features
