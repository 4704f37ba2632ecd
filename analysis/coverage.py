"""How each wave of an engine was captured."""

import datetime
from dataclasses import dataclass

import polars as pl

from ..queries.draws import WaveState
from ..queries.outcomes import OBSERVED, Outcome

_COVERAGE = pl.Schema(
    {"wave": pl.String, "engine": pl.String}
    | dict.fromkeys(["draws", "observed", "answered", "citations_unread"], pl.Int64)
    | {"span_hours": pl.Float64, "one_sitting": pl.Int8, "models": pl.String, "browsers": pl.String}
)


@dataclass(frozen=True)
class Coverage:
    """A row of the table coverage."""

    wave: str
    engine: str
    date: datetime.date | None
    state: WaveState
    planned: int
    observed: int
    answered: int
    citations_unread: int
    coverage: float
    answer_rate: float | None
    span_hours: float | None
    one_sitting: bool | None
    models: str | None
    browsers: str | None


def _listed(column: str, where: pl.Expr) -> pl.Expr:
    return pl.col(column).filter(where).drop_nulls().unique().sort().str.join("; ").replace("", None)


def _counted(draws: pl.DataFrame) -> pl.DataFrame:
    """`one_sitting` is 1 where sittings overlap in time or have no times, so that they may be only one."""
    answered, time = pl.col("outcome") == Outcome.ANSWERED.value, pl.col("captured_at")
    observed = pl.col("outcome").is_in(list(OBSERVED))
    sittings = (
        draws.filter(observed).group_by("wave", "engine", "sitting").agg(start=time.min(), end=time.max())
    )
    apart = (pl.len() > 1) & (pl.col("start") > pl.col("end").shift()).slice(1).fill_null(False).all()
    single = sittings.sort("start", "end").group_by("wave", "engine").agg(one_sitting=~apart)
    facts = draws.group_by("wave", "engine").agg(
        draws=pl.len(),
        observed=observed.sum(),
        answered=answered.sum(),
        citations_unread=(answered & pl.col("citations_unread")).sum(),
        span_hours=(time.max() - time.min()).dt.total_seconds() / 3600,
        models=_listed("model", observed),
        browsers=_listed("browser", observed),
    )
    return facts.join(single, ["wave", "engine"], "left").select(_COVERAGE.names()).cast(_COVERAGE)


def with_coverage(waves: pl.DataFrame, draws: pl.DataFrame) -> pl.DataFrame:
    """An imported wave has no plan, so all that it lists counts as planned."""
    waves = waves.join(_counted(draws), ["wave", "engine"], "left", maintain_order="left")
    waves = waves.with_columns(pl.col("draws", "observed", "answered", "citations_unread").fill_null(0))
    waves = waves.with_columns(planned=pl.max_horizontal("planned", "draws"))
    return waves.with_columns(
        coverage=(pl.col("observed") / pl.col("planned")).fill_nan(0),
        answer_rate=(pl.col("answered") / pl.col("observed")).fill_nan(None),
    )
