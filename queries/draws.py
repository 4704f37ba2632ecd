"""The columns of a draw, which the archive, answer files and the analysis share."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

import polars as pl

from .outcomes import Outcome

CELL = ["intent_id", "phrasing_id", "engine"]
IDENTITY = ["wave", *CELL, "replicate"]
DrawIdentity = tuple[str, str, str, str, int]  # the values of IDENTITY

DRAW = pl.Schema(
    {
        "wave": pl.String,
        "intent_id": pl.String,
        "phrasing_id": pl.String,
        "topic": pl.String,
        "question": pl.String,
        "engine": pl.String,
        "replicate": pl.Int32,
        "sitting": pl.String,
        "captured_at": pl.Datetime("us", "UTC"),
        "outcome": pl.String,
        "answer": pl.String,
        "citations": pl.List(pl.String),  # null: could not be read; empty: none
        "model": pl.String,
        "audience": pl.String,  # the region and persona under which a tracker asked
        "sent": pl.String,  # the text that really went out
        "system_sent": pl.String,  # and the system prompt, if any
        "setup": pl.String,  # hash of the settings that shape the engine's answers
        "detail": pl.String,  # why a draw failed
        "seconds": pl.Float64,
        "evidence_sha256": pl.String,
        "screenshot_sha256": pl.String,
        "collector": pl.String,  # the version of driftfloor that asked
        "parser": pl.String,  # and the one that read the evidence
        "attempt": pl.Int32,
        "reading": pl.Int32,  # counts the times that one attempt's evidence was parsed
        "source": pl.String,  # the import that brought it; null for a captured draw
        "battery": pl.String,  # the battery that the question belongs to; null for an ordinary question
        "battery_condition": pl.String,  # and the persona, "baseline" or "none" under which it was asked
        "browser": pl.String,  # "headless" or "windowed"; null for an API, and where it was not recorded
        # What the attempt used. Each is null where it is not known, as for a page.
        "input_tokens": pl.Int64,
        "output_tokens": pl.Int64,
        "searches": pl.Int64,
        "search_queries": pl.List(pl.String),
        "dollars": pl.Float64,
        "price_basis": pl.String,  # a PriceBasis
    }
)
BATTERY_COLUMNS = ["battery", "battery_condition"]
CACHED_COPY = "a cached copy of an earlier reply"  # stored in bundles as the reason for setting one aside
USAGE_COLUMNS = ["input_tokens", "output_tokens", "searches", "search_queries", "dollars", "price_basis"]


class PriceBasis(StrEnum):
    """Where an attempt's dollars come from."""

    REPORTED = "reported"  # by the vendor, in its reply
    STATED = "stated"  # by the user, as dollars_per_draw
    LISTED = "listed"  # worked out from the usage and the vendor's list prices


@dataclass(frozen=True, kw_only=True)
class Draw:
    """One row of DRAW, where the columns are explained. DRAW's names are the stored ones."""

    wave: str
    intent_id: str
    phrasing_id: str
    topic: str | None = None
    question: str
    engine: str
    replicate: int
    sitting: str
    captured_at: datetime | None = None
    outcome: Outcome
    answer: str | None = None
    citations: list[str] | None = None
    model: str | None = None
    audience: str | None = None
    sent: str | None = None
    system_sent: str | None = None
    setup: str | None = None
    detail: str | None = None
    seconds: float | None = None
    evidence_sha256: str | None = None
    screenshot_sha256: str | None = None
    collector: str | None = None
    parser: str | None = None
    attempt: int = 1
    reading: int = 1
    source: str | None = None
    battery: str | None = None
    battery_condition: str | None = None
    browser: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    searches: int | None = None
    search_queries: list[str] | None = None
    dollars: float | None = None
    price_basis: str | None = None

    @property
    def identity(self) -> DrawIdentity:
        return self.wave, self.intent_id, self.phrasing_id, self.engine, self.replicate


def draws_frame(draws: Sequence[Draw]) -> pl.DataFrame:
    return pl.DataFrame({column: [getattr(draw, column) for draw in draws] for column in DRAW}, DRAW)


def draws_of(frame: pl.DataFrame) -> list[Draw]:
    """The rows of a frame that has all of DRAW's columns."""
    draws = []
    for row in frame.iter_rows(named=True):
        row["outcome"] = Outcome(row["outcome"])
        draws.append(Draw(**row))
    return draws


class QuestionKind(StrEnum):
    OPEN = "open"  # answered in the engine's own words
    BATTERY = "battery"  # answered with ratings or letters, which are scored


def question_kind() -> pl.Expr:
    """Each draw's QuestionKind. It goes by the column `battery`: an id carries no meaning."""
    is_battery = pl.col("battery").is_not_null()
    kind = pl.when(is_battery).then(pl.lit(QuestionKind.BATTERY.value))
    return kind.otherwise(pl.lit(QuestionKind.OPEN.value)).alias("question_kind")


WaveBy = Literal["day", "week", "month"]
PERIODS: dict[WaveBy, str] = {"day": "%F", "week": "%G-W%V", "month": "%Y-%m"}
"""How the waves that an import makes from dates are named."""


class WaveState(StrEnum):
    COMPLETE = "complete"  # closed, and every planned draw was observed
    INCOMPLETE = "incomplete"  # closed with draws that failed or were never asked
    UNFINISHED = "unfinished"  # not closed yet, as `status` and the tables put it
    OPEN = "open"  # the same, as the result of `wave` puts it
    IMPORTED = "imported"  # captured elsewhere, so nothing was planned


def in_wave_order(waves: pl.DataFrame) -> pl.DataFrame:
    """Sorts rows of wave, engine and started_at, and adds each wave's `order` and `date`.

    Waves go by their first capture. An undated wave keeps the place at which it was first listed.
    """
    listed = (
        waves.group_by("wave", maintain_order=True).agg(first=pl.min("started_at")).with_row_index("order")
    )
    dated = listed.drop_nulls("first")
    dated = dated.sort("first", maintain_order=True).with_columns(dated["order"])
    places = pl.concat([dated, listed.filter(pl.col("first").is_null())])
    places = places.select("wave", pl.col("order").cast(pl.Int32), date=pl.col("first").dt.date())
    return waves.join(places, "wave").sort("order", "engine")
