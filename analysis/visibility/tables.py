"""The tables of brands and facts, put together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from ...queries.settings.study import Settings
from .. import schemas
from ..coverage import Shortfall
from ..measure.panel import Panel
from ..rows import table_of
from ..verdict import Verdict
from .history import RateHistory, Trend, trends, wave_verdicts
from .own_moves import own_moves
from .shares import brand_rates, fact_rates
from .tracked import Tracked, groups

_PLACE = ["kind", "name", "engine", "wave"]
_LABELS = ["engine", "wave", "date", "order"]


class RateTables(NamedTuple):
    brands: pl.DataFrame
    brand_topics: pl.DataFrame
    brand_moves: pl.DataFrame
    brand_move_questions: pl.DataFrame
    facts: pl.DataFrame


def rate_tables(
    panels: Sequence[Panel], draws: Mapping[str, pl.DataFrame], coverage: pl.DataFrame, settings: Settings
) -> RateTables:
    """`draws` has each panel's, by engine."""
    brands, topics, facts, moves, judgements = [], [], [], [], []
    for panel in panels:
        waves = coverage.filter(engine=panel.engine)
        labels = waves.select(_LABELS)
        if settings.brands:
            brands.append(_all_cells(panel, waves, settings))
            topics += _by_topic(panel, labels, settings)
        if settings.facts and len(panel.wave):
            facts.append(labels.join(fact_rates(panel, settings), "order", maintain_order="left_right"))
        histories = list(
            filter(None, (RateHistory.of(group, panel, waves, settings) for group in groups(settings)))
        )
        judgements.append(_judgements(histories, settings.analysis.alpha))
        for history in histories:
            if history.group.own:
                moves += own_moves(history, draws[panel.engine], coverage, settings)

    judged = pl.concat([_judgements([], settings.analysis.alpha), *judgements])
    move_table = table_of((move for move, _ in moves), schemas.BRAND_MOVES)
    return RateTables(
        _brand_table(_with_judgements(brands, Tracked.BRAND, judged), move_table, settings),
        _conformed(topics, schemas.BRAND_TOPICS),
        move_table,
        table_of(
            (question for _, questions in moves for question in questions), schemas.BRAND_MOVE_QUESTIONS
        ),
        _conformed([_with_judgements(facts, Tracked.FACT, judged)], schemas.FACTS),
    )


def _all_cells(panel: Panel, waves: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """A wave with too few draws for a rate keeps its rows, and says so."""
    too_few = pl.col("shortfall") == Shortfall.TOO_FEW_DRAWS.value
    labels = waves.select(*_LABELS, why_none=pl.when(too_few).then("shortfall_reason"))
    listed = labels.join(
        pl.DataFrame({"brand": list(settings.brands)}), how="cross", maintain_order="left_right"
    )
    missed = listed.filter(~pl.col("order").is_in(set(panel.wave.tolist())))
    parts = [missed.with_columns(answers=0, note=pl.lit("nothing was captured"))]
    if len(panel.wave):
        parts.append(listed.join(brand_rates(panel, settings), ["order", "brand"], maintain_order="left"))
    rows = pl.concat(parts, how="diagonal_relaxed").sort("order", maintain_order=True)
    return rows.with_columns(note=pl.coalesce("why_none", "note"))


def _by_topic(panel: Panel, waves: pl.DataFrame, settings: Settings) -> list[pl.DataFrame]:
    by_topic = [
        brand_rates(panel.of_cells(cells), settings).with_columns(topic=pl.lit(topic))
        for topic, cells in panel.topics().items()
    ]
    return [waves.join(pl.concat(by_topic), "order", maintain_order="left_right")] if by_topic else []


def _judgements(histories: Sequence[RateHistory], alpha: float) -> pl.DataFrame:
    """One engine's verdicts and trends, with a row for each rate and wave that has either."""
    place = schemas.texts(*_PLACE)
    verdicts = table_of(
        wave_verdicts(histories, alpha),
        pl.Schema(place | schemas.RATE_CHANGE | schemas.RATE_BASIS | schemas.WAVE_BEFORE),
    )
    found = (trend for history in histories for trend in trends(history, alpha))
    return verdicts.join(
        table_of(found, pl.Schema(place | schemas.RATE_TREND)), _PLACE, "full", coalesce=True
    )


def _with_judgements(parts: list[pl.DataFrame], kind: Tracked, judged: pl.DataFrame) -> pl.DataFrame:
    """An engine's first wave has no verdict. Any other that got none is undecidable."""
    place = [kind.value, "engine", "wave"]
    rates = pl.concat([pl.DataFrame(schema=schemas.texts(*place)), *parts], how="diagonal_relaxed")
    own = judged.filter(kind=kind.value).drop("kind").rename({"name": kind.value})
    is_later = pl.col("wave") != pl.first("wave").over("engine")
    return rates.join(own, place, "left", maintain_order="left").with_columns(
        pl.col("verdict").fill_null(pl.when(is_later).then(pl.lit(Verdict.UNDECIDABLE.value))),
        pl.col("trend").fill_null(Trend.UNDECIDABLE.value),
    )


def _brand_table(rates: pl.DataFrame, moves: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    place = ["brand", "engine", "wave"]
    rates = rates.join(moves.select(*place, "alert"), place, "left", maintain_order="left")
    return _conformed([rates], schemas.BRANDS).with_columns(
        pl.col("alert").fill_null(0),
        own=pl.col("brand").is_in(settings.own_brands).cast(pl.Int8),
        rank=pl.col("mention_rate").rank("min", descending=True).over("engine", "wave").cast(pl.Int32),
    )


def _conformed(parts: list[pl.DataFrame], schema: pl.Schema) -> pl.DataFrame:
    stacked = pl.concat([schema.to_frame(), *parts], how="diagonal_relaxed")
    return stacked.select(schema.names()).fill_nan(None).cast(schema)
