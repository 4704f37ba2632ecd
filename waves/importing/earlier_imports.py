"""What earlier imports settle for the next one: the names of engines, and how dates become waves."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from ...queries.draws import DRAW, PERIODS, WaveBy
from ...queries.errors import BadInput
from ..archive.attempts import imported_spans
from ..archive.reader import Reader
from ..archive.records import ExclusionRule

OF_DAYS = ("week", "month")
"""The periods whose sittings are days."""
_KEY = ["engine", "model", "audience", "wave"]


def _spans(draws: pl.DataFrame, *key: str) -> pl.DataFrame:
    return draws.group_by(key, maintain_order=True).agg(
        first=pl.min("captured_at"), last=pl.max("captured_at")
    )


@dataclass(frozen=True)
class EarlierImports:
    spans: pl.DataFrame  # of imported draws: the `first` and `last` time of each _KEY

    @classmethod
    def none(cls) -> Self:
        return cls(_spans(DRAW.to_frame(), *_KEY))

    @classmethod
    def read(cls, reader: Reader, rules: list[ExclusionRule]) -> Self:
        # An import that is set aside whole is forgotten. Other exclusions go by these names, so they stay.
        forgotten = [rule.source for rule in rules if rule.names_a_whole_import]
        return cls(imported_spans(reader).filter(~pl.col("source").is_in(forgotten)).drop("source"))

    def including(self, draws: pl.DataFrame) -> Self:
        return type(self)(pl.concat([self.spans, _spans(draws, *_KEY)]))

    @property
    def engines(self) -> list[str]:
        """Each name, and each start of one such as "ChatGPT / Canada"."""
        names = []
        for name in self.spans["engine"].unique(maintain_order=True):
            parts = name.split(" / ")
            names += [" / ".join(parts[:length]) for length in range(1, len(parts) + 1)]
        return list(dict.fromkeys(names))

    @property
    def period(self) -> WaveBy | None:
        """That of the latest wave, if it is named after its dates."""
        latest = self.spans.drop_nulls("first").top_k(1, by="last")
        if latest.is_empty():
            return None
        wave, first = latest.select("wave", "first").row(0)
        return next((period for period, form in PERIODS.items() if first.strftime(form) == wave), None)

    def check_waves(self, draws: pl.DataFrame) -> None:
        """A day in two waves would count its answers twice."""
        clashes = (
            _spans(draws, "engine", "wave")
            .join(self.spans, "engine", suffix="_stored", maintain_order="left_right")
            .filter(pl.col("wave") != pl.col("wave_stored"))
            .filter(pl.col("first") <= pl.col("last_stored"), pl.col("first_stored") <= pl.col("last"))
        )
        for engine, wave, other in clashes.select("engine", "wave", "wave_stored").head(1).rows():
            raise BadInput(
                f"Wave {wave} of {engine} would cover dates that the study has in wave {other}. Nothing was "
                "imported. Group the dates as before, with --wave-by, or import into a new study."
            )
