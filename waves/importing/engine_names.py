"""Engines of their own for the regions, personas and models that a tracker lists under one platform."""

from collections.abc import Callable

import polars as pl

from .earlier_imports import EarlierImports

_DAY = pl.col("captured_at").dt.date()


def with_engine_names(draws: pl.DataFrame, earlier: EarlierImports, *, by_model: bool) -> pl.DataFrame:
    if by_model:
        draws = _split(draws, "model", _models_mix, earlier)
    return _split(draws, "audience", _audiences_mix, earlier)


def _split(
    draws: pl.DataFrame, column: str, mix: Callable[[pl.DataFrame], bool], earlier: EarlierImports
) -> pl.DataFrame:
    """Adds a value of `column` to its engine's name where pooling would `mix` set-ups. Names in use stay."""
    if not draws[column].count():
        return draws
    engines, names = earlier.engines, {}
    asked = draws.select("engine", "question", "wave", "replicate", "captured_at", column)
    for (engine,), rows in asked.group_by("engine"):
        own = set(earlier.spans.filter(engine=engine)[column].drop_nulls())
        only_in_parts = engine in engines and engine not in earlier.spans["engine"]
        # A new model is the very change that is watched for. A new audience is not.
        new_go = mix(rows) or (column == "audience" and (only_in_parts or bool(own)))
        own_go = mix(rows.filter(pl.col(column).is_in(own)))
        for value in rows[column].drop_nulls().unique():
            if (name := f"{engine} / {value}") in engines or (own_go if value in own else new_go):
                names[f"{engine}\n{value}"] = name
    key = pl.concat_str("engine", column, separator="\n")
    return draws.with_columns(engine=key.replace_strict(names, default=pl.col("engine"))) if names else draws


def _audiences_mix(rows: pl.DataFrame) -> bool:
    """A blank counts as an audience only beside another, since a tracker may begin to fill the column in."""
    ever = pl.col("audience").drop_nulls().n_unique().over("question") > 1
    return rows.select((ever | (pl.n_unique("audience").over("question", "wave", _DAY) > 1)).any()).item()


def _models_mix(rows: pl.DataFrame) -> bool:
    """Whether they ran side by side, and one did not just follow another in the course of a day."""
    rows = rows.drop_nulls("model")
    shared = rows.group_by("question", "wave", "replicate", _DAY).agg(pl.n_unique("model") > 1)["model"]
    spans = rows.group_by("model").agg(first=pl.min("captured_at"), last=pl.max("captured_at")).sort("first")
    follow = (spans["first"] > spans["last"].cum_max().shift())[1:].fill_null(False).all()
    return shared.any() and (shared.all() or not follow)
