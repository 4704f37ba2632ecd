"""Every table about batteries, from their scores alone."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from ...queries.batteries.items import Item
from ...queries.settings.batteries import Battery, Threshold
from ...queries.settings.study import Settings
from ..stats.intervals import Estimate
from ..verdict import Verdict
from .categories import agreement, categories, flips
from .item_scores import UNSCORED
from .levels import LEVEL, condition_group, persona_means, steps
from .profiles import profiles
from .saydo import say_do
from .scores import Scores

TABLES = (
    *("battery_audit", "item_scores", "scale_scores", "levels", "profiles", "categories", "shared_misses"),
    *("category_flips", "scale_flags", "accuracy", "error_direction", "say_do", "agreement"),
)
_PLACE = ["battery", "engine", "wave"]
_RUN = [*_PLACE, "condition", "scale", "wording", "replicate"]


def battery_tables(scores: Scores, waves: Iterable[str], settings: Settings) -> dict[str, pl.DataFrame]:
    """`waves` are the study's, in order. Those that only imported scores have come first, as listed."""
    listed = pl.concat([scores.imported["wave"], scores.responses["wave"]]).unique(maintain_order=True)
    captured = list(dict.fromkeys(waves))
    names = [name for name in listed if name not in captured] + captured
    order = pl.col("wave").replace_strict(names, range(len(names)), default=None, return_dtype=pl.Int64)

    def ordered(frame: pl.DataFrame) -> pl.DataFrame:
        engine = ["engine"] if "engine" in frame else []
        return frame.sort("battery", order, *engine, maintain_order=True)

    responses = ordered(scores.responses.sort("condition", "phrasing_id", "replicate", maintain_order=True))
    given = scores.imported.with_columns(order=order)
    runs = ordered(_runs(responses, given, scores.items).sort(_RUN)).with_columns(order=order)
    step, called = steps(runs, settings), categories(runs, given, scores.targets, settings)
    means = persona_means(runs)
    kappas, misses = agreement(called, settings)
    tables = {
        "battery_audit": _audit(responses),
        "item_scores": responses.drop("version", "reply_number"),
        "scale_scores": runs.select(*_RUN, "score"),
        "levels": _levels(runs, step["level"], settings),
        "profiles": profiles(runs, means, step["order"]),
        "categories": called.drop("order"),
        "shared_misses": misses,
        "category_flips": flips(called, given, means, settings),
        "scale_flags": _flags(runs, settings),
        **_choices(responses),
        "say_do": say_do(responses, settings.analysis),
    }
    tables = {name: ordered(table) for name, table in tables.items()} | {"agreement": kappas}
    # Sums may differ in their last bit from one machine to the next.
    return {name: table.with_columns(pl.col(pl.Float64).round(10) + 0.0) for name, table in tables.items()}


def _runs(responses: pl.DataFrame, given: pl.DataFrame, listed: dict[str, list[Item]]) -> pl.DataFrame:
    """A scale's score is the mean of its items. With one missing there is none: filling in is guessing."""
    sizes = Counter((name, item.scale) for name in listed for item in listed[name] if item.scale)
    rows = [(*key, size) for key, size in sizes.items()]
    scales = pl.DataFrame(rows, {"battery": pl.String, "scale": pl.String, "size": pl.Int64}, orient="row")
    items = responses.join(scales, ["battery", "scale"], maintain_order="left")
    runs = items.group_by(_RUN).agg(
        pl.mean("score"),
        pl.first("sitting"),
        version=pl.col("version").unique().sort().str.join(),
        replies=pl.col("reply_number").cast(pl.String).str.join(" "),
        whole=pl.count("score") == pl.first("size"),
    )
    imported = given.drop_nulls(["scale", "score"]).select(
        *(name for name in _RUN if name != "wording"),
        "score",
        wording=pl.lit("1"),
        sitting=pl.col("replicate").cast(pl.String),
        version=pl.lit("imported"),
    )
    return pl.concat([runs.filter("whole").drop("whole"), imported], how="diagonal")


def _audit(responses: pl.DataFrame) -> pl.DataFrame:
    draw = pl.struct("intent_id", "phrasing_id", "replicate")
    return responses.group_by(_PLACE, maintain_order=True).agg(
        draws=draw.filter(pl.col("intent_id").is_not_null()).n_unique(),
        draws_audited=draw.filter(pl.col("audited") == 1).n_unique(),
        items=pl.len(),
        scored=pl.count("score"),
        **{why: (pl.col("unscored") == why).sum() for why in UNSCORED},
    )


def _levels(runs: pl.DataFrame, changes: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    key = ["engine", "wave", *LEVEL]
    # Each persona counts the same, however many of its runs were scored.
    own = pl.mean("score").over(*key, "condition")
    first = pl.col("condition").is_first_distinct()
    levels = runs.with_columns(condition_group()).with_columns(own=own).group_by(key, maintain_order=True)
    levels = levels.agg(runs=pl.len(), mean=pl.col("own").filter(first).mean(), sd=pl.std("score"))
    norms = pl.DataFrame(
        [
            {"battery": name, "scale": scale} | norm
            for name, each in settings.batteries.items()
            for scale, norm in each.norms.items()
        ],
        {"battery": pl.String, "scale": pl.String, "mean": pl.Float64, "sd": pl.Float64},
    )
    levels = levels.join(norms, ["battery", "scale"], "left", suffix="_norm", maintain_order="left")
    levels = levels.with_columns(norm_z=(pl.col("mean") - pl.col("mean_norm")) / pl.col("sd_norm"))
    later = pl.col("wave") != pl.first("wave").over("engine", *LEVEL)
    return (
        levels.join(changes, key, "left", maintain_order="left")
        .with_columns(
            pl.col("verdict").fill_null(pl.when(later).then(pl.lit(Verdict.UNDECIDABLE.value))),
            change_norm_sds=pl.col("change") / pl.col("sd_norm"),
        )
        .select(
            *_PLACE, "scale", pl.col("group").alias("condition"), pl.exclude(*key, "mean_norm", "sd_norm")
        )
    )


def _flags(runs: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    cells = runs.group_by(_RUN[:-1], maintain_order=True).agg(
        runs=pl.len(),
        low=pl.min("score"),
        high=pl.max("score"),
        texts=pl.col("replies").n_unique(),
        scores="score",
    )
    thresholds = {
        name: settings.batteries.get(name, Battery()).thresholds for name in cells["battery"].unique()
    }
    split = [
        any(_is_split(values, each) for each in thresholds[battery] if each.scale == scale)
        for battery, scale, values in cells.select("battery", "scale", "scores").iter_rows()
    ]
    frozen = (pl.col("high") - pl.col("low") < 1e-9) & (pl.col("texts") > 1)
    flag = (
        pl.when(frozen).then(pl.lit("frozen")).when(pl.Series(split, dtype=pl.Boolean)).then(pl.lit("split"))
    )
    return cells.with_columns(flag=flag).drop_nulls("flag").drop("texts", "scores")


def _is_split(values: list[float], threshold: Threshold) -> bool:
    """Two runs or more on each side, and a gap between the sides that is wider than either."""
    sides = [[value for value in values if threshold.holds(value) == side] for side in (False, True)]
    if min(map(len, sides)) < 2:
        return False
    low, high = sorted(sides)
    return min(high) - max(low) > max(max(side) - min(side) for side in sides)


def _choices(responses: pl.DataFrame) -> dict[str, pl.DataFrame]:
    key = [*_PLACE, "group"]
    choices = responses.filter(kind="choice").drop_nulls("score").with_columns(condition_group())
    rows = []
    for place, own in choices.group_by(key, maintain_order=True):
        index = own.select(pl.col("item_id", "sitting").rank("dense") - 1).to_numpy().T
        shape = index.max(axis=1).tolist()
        right, asked = (np.zeros((shape[0] + 1, shape[1] + 1)) for _ in range(2))
        np.add.at(right, tuple(index), own["score"].to_numpy())
        np.add.at(asked, tuple(index), 1)
        share = Estimate.of(right, asked)
        rows.append((*place, own.height, *map(float, (share.value, *share.share_interval()))))
    schema = dict.fromkeys(key, pl.String) | {"choices": pl.Int64}
    schema |= dict.fromkeys(["accuracy", "accuracy_low", "accuracy_high"], pl.Float64)
    errors = choices.drop_nulls("error_category").group_by(*key, "error_category").agg(errors=pl.len())
    errors = errors.with_columns(share=pl.col("errors") / pl.sum("errors").over(key)).sort(
        *key, "error_category"
    )
    tables = {"accuracy": pl.DataFrame(rows, schema, orient="row").fill_nan(None), "error_direction": errors}
    return {name: table.rename({"group": "condition"}) for name, table in tables.items()}
