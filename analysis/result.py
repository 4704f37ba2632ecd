"""The result of analysing a study. Every file, page and alert that shows a figure takes it from here."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import polars as pl

from .verdict import Verdict


@dataclass(frozen=True)
class Result:
    """Each table is exported under its name here. schemas.py has the columns."""

    verdicts: pl.DataFrame
    cell_verdicts: pl.DataFrame
    cell_history: pl.DataFrame
    cell_shifts: pl.DataFrame
    typical_draws: pl.DataFrame
    brands: pl.DataFrame
    brand_topics: pl.DataFrame
    brand_moves: pl.DataFrame
    brand_move_questions: pl.DataFrame
    mentions: pl.DataFrame
    facts: pl.DataFrame
    cells: pl.DataFrame
    wave_pairs: pl.DataFrame
    floors: pl.DataFrame
    exclusions: pl.DataFrame
    stock_replies: pl.DataFrame
    coverage: pl.DataFrame
    costs: pl.DataFrame
    searches: pl.DataFrame
    summary: dict[str, Any]  # summary.json
    batteries: dict[str, pl.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(cls, tables: dict[str, pl.DataFrame], summary: dict[str, Any]) -> Self:
        """The reverse of `tables`."""
        own = {each.name for each in fields(cls)}
        batteries = {name: table for name, table in tables.items() if name not in own}
        return cls(
            **{name: tables[name] for name in tables.keys() & own}, summary=summary, batteries=batteries
        )

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        own = {name: value for name, value in vars(self).items() if isinstance(value, pl.DataFrame)}
        return own | self.batteries

    @property
    def current_engines(self) -> list[str]:
        """All but those that were left behind: the others of their last wave have gone on without them."""
        waves = self.coverage.with_columns(is_last=pl.col("engine").is_last_distinct())
        return waves.filter(pl.all("is_last").over("wave"))["engine"].to_list()

    @property
    def latest(self) -> pl.DataFrame:
        """The last verdict on each engine that is current."""
        return self.verdicts.filter(
            pl.col("engine").is_last_distinct(), pl.col("engine").is_in(self.current_engines)
        )

    @property
    def changed(self) -> bool:
        """Whether one of the latest verdicts is `changed`, and final."""
        return not self.latest.filter(verdict=Verdict.CHANGED.value, provisional=0).is_empty()
