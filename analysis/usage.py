"""What the waves cost, and which searches the engines ran."""

import polars as pl

from ..queries.draws import IDENTITY
from ..queries.outcomes import Outcome
from . import schemas
from .inputs import Inputs

_WAVE_AND_ENGINE = ["wave", "engine"]


def cost_table(inputs: Inputs) -> pl.DataFrame:
    rows = inputs.waves.join(inputs.costs, _WAVE_AND_ENGINE).sort("order", "engine")
    return rows.select(schemas.COSTS.names()).cast(schemas.COSTS)


def search_table(inputs: Inputs) -> pl.DataFrame:
    """Searches that differ only in case or spacing are one, and an answer counts once for each."""
    answers = inputs.draws.filter(outcome=Outcome.ANSWERED.value)
    ran = inputs.searches.join(answers, IDENTITY, "semi").explode("search_queries").drop_nulls()
    ran = ran.with_columns(search=pl.col("search_queries").str.replace_all(r"\s+", " ").str.strip_chars())
    counts = ran.group_by(*_WAVE_AND_ENGINE, folded=pl.col("search").str.to_lowercase()).agg(
        pl.min("search"), answers=pl.struct(IDENTITY).n_unique()
    )
    rows = counts.join(inputs.waves, _WAVE_AND_ENGINE).sort(
        "order", "engine", -pl.col("answers").cast(pl.Int64), "search"
    )
    return rows.select(schemas.SEARCHES.names()).cast(schemas.SEARCHES)
