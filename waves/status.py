"""How far a study's capture has come."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from ..queries.draws import in_wave_order
from ..queries.outcomes import OBSERVED
from .archive.battery_scores import scores_per_import
from .archive.draws import outcome_counts, waves
from .archive.exclusions import in_force
from .archive.reader import Reader
from .citation_doubts import citation_doubts
from .costs import MonthSoFar


@dataclass(frozen=True)
class Status:
    waves: pl.DataFrame  # per wave and engine: date, state, planned, answered, no_answer, failed
    failures: pl.DataFrame  # per wave, engine and outcome, with one example
    imports: pl.DataFrame
    exclusions: pl.DataFrame
    held_citations: pl.DataFrame  # per wave and engine: the `usual` links in an answer, and those `now`
    preregistered: str | None = None  # the hash of the preregistration
    departures: Sequence[str] = ()
    # Per wave and engine that reports any usage: the columns of costs.csv
    costs: pl.DataFrame = field(default_factory=pl.DataFrame)
    month: MonthSoFar | None = None
    caches: pl.DataFrame = field(default_factory=pl.DataFrame)  # per wave and engine: copies, replies


_FAILED = ~pl.col("outcome").is_in(list(OBSERVED))
_WAVE_AND_ENGINE = ["wave", "engine"]


def status(reader: Reader) -> Status:
    counts, in_order = outcome_counts(reader), in_wave_order(waves(reader))
    kept = counts.filter("kept")
    return Status(
        waves=_coverage(in_order, kept),
        failures=_failures(in_order, kept),
        imports=_imports(counts, scores_per_import(reader)),
        exclusions=_exclusions(reader),
        held_citations=_held_citations(reader),
    )


def _held_citations(reader: Reader) -> pl.DataFrame:
    rows = [
        (each.wave, each.engine, round(each.usual, 1), round(each.now, 1)) for each in citation_doubts(reader)
    ]
    schema = {"wave": pl.String, "engine": pl.String, "usual": pl.Float64, "now": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def _coverage(in_order: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    draws = pl.col("draws")
    totals = counts.group_by(_WAVE_AND_ENGINE).agg(
        *(draws.filter(pl.col("outcome") == outcome).sum().alias(outcome.value) for outcome in OBSERVED),
        failed=draws.filter(_FAILED).sum(),
    )
    return in_order.join(totals, _WAVE_AND_ENGINE, "left", maintain_order="left").select(
        *_WAVE_AND_ENGINE, "date", "state", "planned", pl.col("answered", "no_answer", "failed").fill_null(0)
    )


def _failures(in_order: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    by_outcome = counts.filter(_FAILED).group_by(*_WAVE_AND_ENGINE, "outcome")
    failures = by_outcome.agg(pl.sum("draws"), pl.min("example")).sort("outcome")
    return in_order.select(_WAVE_AND_ENGINE).join(failures, _WAVE_AND_ENGINE, maintain_order="left_right")


def _imports(counts: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """An imported score counts as a draw here."""
    both = pl.concat([counts.select("source", "draws"), scores.select("source", draws="scores")])
    return both.drop_nulls("source").group_by("source").agg(pl.sum("draws")).sort("source")


def _exclusions(reader: Reader) -> pl.DataFrame:
    rows = [
        (exclusion.number, exclusion.recorded_at.date(), exclusion.rule.in_words(), exclusion.reason)
        for exclusion in in_force(reader)
    ]
    schema = {"number": pl.Int64, "date": pl.Date, "draws": pl.String, "reason": pl.String}
    return pl.DataFrame(rows, schema, orient="row")
