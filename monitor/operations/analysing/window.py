"""The window: the waves that the verdict on a wave rests on. Their number does not grow as a study ages."""

import polars as pl

from ....analysis.coverage import Coverage, coverage_of
from ....analysis.drift.enough import too_few_draws
from ....analysis.drift.monitoring.monitor import waves_needed
from ....analysis.inputs import Inputs
from ....analysis.rows import rows_of
from ....analysis.stats.rates.moves import points_needed
from ....queries.settings.study import Settings


def window_start(inputs: Inputs, settings: Settings, oldest: int, newest: int) -> int:
    """The first wave needed to judge those from `oldest` to `newest`. All three are orders of waves."""
    engines = inputs.waves.filter(pl.col("order").is_between(oldest, newest))["engine"].unique()
    earlier = _evidence(inputs).filter(pl.col("order") < oldest, pl.col("engine").is_in(set(engines)))
    starts = (_engine_start(own, settings) for own in earlier.partition_by("engine"))
    return min(starts, default=0)


def _evidence(inputs: Inputs) -> pl.DataFrame:
    """A row for each wave and engine, in order. An outage, however long, uses up none of a window."""
    coverage = coverage_of(inputs)
    has_enough = pl.Series(
        [not too_few_draws(wave) for wave in rows_of(coverage, Coverage)], dtype=pl.Boolean
    )
    sittings = inputs.draws.group_by("wave", "engine").agg(sittings=pl.n_unique("sitting"))
    return coverage.filter(has_enough).join(sittings, ["wave", "engine"], maintain_order="left")


def _engine_start(evidence: pl.DataFrame, settings: Settings) -> int:
    for_brands = 0
    if settings.own_brands:
        for_brands = points_needed(evidence["date"].drop_nulls().cast(pl.Int32).to_numpy())
    latest_first = evidence.reverse().select("order", fewest_sittings=pl.col("sittings").cum_min())
    for count, (order, fewest_sittings) in enumerate(latest_first.rows(), 1):
        if count >= max(waves_needed(fewest_sittings), for_brands):
            return order
    return evidence["order"][0]
