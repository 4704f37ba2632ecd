"""How far a study's capture has come."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ..queries.draws import in_wave_order
from ..queries.outcomes import OBSERVED
from .archive import draws as stored
from .archive.database import Reader
from .archive.exclusions import in_force, in_words
from .importing.scores import stored_scores


@dataclass(frozen=True)
class Status:
    waves: pl.DataFrame  # per wave and engine: date, state, planned, answered, no_answer, failed
    failures: pl.DataFrame  # per wave, engine and outcome, with one example
    imports: pl.DataFrame
    exclusions: pl.DataFrame
    preregistered: str | None = None  # the hash of the preregistration
    departures: Sequence[str] = ()


def status(reader: Reader) -> Status:
    counts = stored.query(
        reader,
        """SELECT wave, engine, source, outcome, excluded IS NULL AS kept, count(*) AS draws,
               min(detail) AS example
           FROM draws GROUP BY ALL""",
    )
    kept, draws = counts.filter("kept"), pl.col("draws")
    failed = ~pl.col("outcome").is_in(list(OBSERVED))
    totals = kept.group_by("wave", "engine").agg(
        *(draws.filter(pl.col("outcome") == outcome).sum().alias(outcome.value) for outcome in OBSERVED),
        failed=draws.filter(failed).sum(),
    )
    waves = in_wave_order(stored.waves(reader)).join(
        totals, ["wave", "engine"], "left", maintain_order="left"
    )
    failures = kept.filter(failed).group_by("wave", "engine", "outcome").agg(draws.sum(), pl.min("example"))
    rules = [
        (
            int(r.key),
            r.recorded_at.date(),
            in_words(r.body["rule"]),
            r.body["reason"],
        )
        for r in in_force(reader)
    ]
    scores = stored_scores(reader).select("source", draws=pl.lit(1, pl.Int64))
    imports = pl.concat([counts.select(scores.columns), scores])
    return Status(
        waves.select(
            "wave",
            "engine",
            "date",
            "state",
            "planned",
            pl.col("answered", "no_answer", "failed").fill_null(0),
        ),
        waves.select("wave", "engine").join(
            failures.sort("outcome"), ["wave", "engine"], maintain_order="left_right"
        ),
        imports.drop_nulls("source").group_by("source").agg(draws.sum()).sort("source"),
        pl.DataFrame(
            rules,
            {"number": pl.Int64, "date": pl.Date, "draws": pl.String, "reason": pl.String},
            orient="row",
        ),
    )
