"""The category that each engine gives each persona: against the target, the panel and the wave before."""

from collections import Counter

import numpy as np
import polars as pl

from ...queries.settings.batteries import OWN_VOICE, Battery
from ...queries.settings.study import Settings
from ..stats.association import cohen_kappa, fleiss_kappa
from .figures import FEWEST_PERSONAS, with_interval

ALL_ENGINES = "panel"
"""Stands in the column `engine` for all of them together."""
_KEY = ["battery", "engine", "wave", "condition"]
_STEP = ["battery", "engine", "wave", "against"]
_AGREEMENT = (
    dict.fromkeys(["battery", "wave", "engine"], pl.String)
    | dict.fromkeys(["kappa", "kappa_low", "kappa_high"], pl.Float64)
    | dict.fromkeys(["personas", "matches", "engines"], pl.Int64)
)
_MISSES = dict.fromkeys(["battery", "wave", "persona", "target", "category"], pl.String) | dict.fromkeys(
    ["agreeing", "matches", "engines"], pl.Int64
)
_FLIPS = dict.fromkeys([*_STEP, "persona", "category_before", "category_after"], pl.String) | {
    "explained_by_level": pl.Int8
}


def categories(
    runs: pl.DataFrame, given: pl.DataFrame, targets: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    """From the mean of a wave's runs. An imported category comes first: the commonest, unless tied."""
    means = runs.group_by(*_KEY, "order", "scale", maintain_order=True).agg(pl.mean("score"))
    found = {}
    for *key, scales, values in means.group_by(*_KEY, "order").agg("scale", "score").iter_rows():
        if battery := settings.batteries.get(key[0]):
            found[*key] = _category(battery, scales, values)
    per_run = given.drop_nulls("category").unique([*_KEY, "replicate", "category"])
    for *key, modes in per_run.group_by(*_KEY, "order").agg(pl.col("category").mode()).iter_rows():
        found[*key] = modes[0] if len(modes) == 1 else None
    schema = dict.fromkeys(_KEY, pl.String) | {"order": pl.Int64, "category": pl.String}
    table = pl.DataFrame([(*key, name) for key, name in found.items() if name], schema, orient="row")
    return table.join(targets, ["battery", "condition"], "left").sort(
        "battery", "order", "engine", "condition"
    )


def agreement(table: pl.DataFrame, settings: Settings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Kappas, and the personas whose target most of the panel misses in one and the same way."""
    kappas, misses = [], []
    personas = table.filter(~pl.col("condition").is_in(OWN_VOICE))
    for (battery, wave), own in personas.group_by("battery", "wave", maintain_order=True):
        place, engines = {"battery": battery, "wave": wave}, own["engine"].n_unique()
        names = np.unique([*own["category"], *own["target"].drop_nulls()])
        for (engine,), rows in own.drop_nulls("target").group_by("engine", maintain_order=True):
            x, y = (np.searchsorted(names, rows[column].to_list()) for column in ("category", "target"))
            counts = {"engine": engine, "personas": len(x), "matches": int((x == y).sum()), "engines": 1}
            kappas.append(place | counts | with_interval("kappa", cohen_kappa, [x, y], settings.analysis))
        votes = own.group_by("condition", "target").agg("category").sort("condition").rows()
        whole = [(target, given) for _, target, given in votes if len(given) == engines]
        if engines > 1 and whole:
            counted = np.array([[given.count(name) for _, given in whole] for name in names])
            matches = sum(set(given) == {target} for target, given in whole)
            counts = {"engine": ALL_ENGINES, "personas": len(whole), "matches": matches, "engines": engines}
            kappas.append(place | counts | with_interval("kappa", fleiss_kappa, [counted], settings.analysis))
        for persona, target, given in votes:
            [(category, agreeing)] = Counter(given).most_common(1)
            if target not in (None, category) and agreeing > max(len(given) / 2, 1):
                counts = {"agreeing": agreeing, "matches": given.count(target), "engines": len(given)}
                misses.append(place | counts | {"persona": persona, "target": target, "category": category})
    return pl.DataFrame(kappas, _AGREEMENT).fill_nan(None), pl.DataFrame(misses, _MISSES)


def flips(table: pl.DataFrame, given: pl.DataFrame, means: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Categories that differ from the wave before, by the scores or else as they were imported."""
    same = ["battery", "engine", "condition"]
    imported = table.join(given.drop_nulls("category"), _KEY, "semi", maintain_order="left").with_columns(
        persona="condition",
        against=pl.col("wave").shift().over(same),
        category_before=pl.col("category").shift().over(same),
        category_after="category",
        explained_by_level=pl.lit(None, pl.Int8),
    )
    both = pl.concat([_by_scores(means, settings), imported.select(list(_FLIPS))])
    both = both.unique([*_STEP, "persona"], keep="first", maintain_order=True)
    return both.filter(pl.col("category_before") != pl.col("category_after"))


def _by_scores(means: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The level explains a flip if the old scores, moved by the personas' mean shift, give the same flip."""
    shift = (
        pl.when(pl.len() >= FEWEST_PERSONAS)
        .then((pl.col("after") - pl.col("before")).mean())
        .over(*_STEP, "scale")
    )
    moved = means.with_columns(shifted=pl.col("before") + shift)
    personas = moved.group_by(*_STEP, "condition", maintain_order=True).agg(
        "scale", "before", "after", "shifted"
    )
    rows = []
    for *key, scales, old, new, old_shifted in personas.iter_rows():
        if battery := settings.batteries.get(key[0]):
            before, after, shifted = (_category(battery, scales, side) for side in (old, new, old_shifted))
            rows.append((*key, before, after, None if shifted is None else int(shifted == after)))
    return pl.DataFrame(rows, _FLIPS, orient="row").drop_nulls(["category_before", "category_after"])


def _category(battery: Battery, scales: list[str], scores: list[float | None]) -> str | None:
    pairs = zip(scales, scores, strict=True)
    return battery.category({scale: score for scale, score in pairs if score is not None})
