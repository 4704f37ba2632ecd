"""The rates of brands and facts, in one shape."""

from dataclasses import dataclass

import polars as pl

from ...analysis.result import Result
from ...analysis.rows import Interval, interval_columns, rows_of
from ...analysis.verdict import Verdict
from ...analysis.visibility.history import Trend
from ...analysis.visibility.own_moves import BrandMove, MovedQuestion
from ...analysis.visibility.tracked import Tracked


@dataclass(frozen=True)
class Rate:
    """A row of the table brands or facts."""

    kind: Tracked
    name: str
    wave: str
    answers: int
    rate: Interval | None
    verdict: Verdict | None
    rate_before: float | None
    rate_after: float | None
    change: Interval | None
    answers_after: int | None  # fewer than `answers` if some questions are new or reworded
    trend: Trend
    change_since_start: Interval | None
    # A fact has none of the rest.
    own: bool | None
    rank: int | None
    answer_rate: float | None
    share_of_voice: Interval | None
    position: Interval | None
    own_domain_rate: Interval | None
    branded_answers: int | None
    branded_mention_rate: float | None
    note: str | None


@dataclass(frozen=True)
class TopicRate:
    """A row of the table brand_topics."""

    topic: str
    brand: str
    mention_rate: Interval | None


@dataclass(frozen=True)
class OwnMove:
    row: BrandMove
    questions: list[MovedQuestion]  # the largest move first


def own_moves(result: Result, engine: str) -> list[OwnMove]:
    questions = result.brand_move_questions.filter(engine=engine)
    return [
        OwnMove(row, rows_of(questions.filter(brand=row.brand, wave=row.wave), MovedQuestion))
        for row in rows_of(result.brand_moves.filter(engine=engine), BrandMove)
    ]


def rate_table(result: Result) -> pl.DataFrame:
    """With the columns of a Rate, and `engine`."""
    renamed = dict(zip(interval_columns("mention_rate"), interval_columns("rate"), strict=True))
    brands = result.brands.rename({"brand": "name", **renamed}).with_columns(kind=pl.lit(Tracked.BRAND.value))
    facts = result.facts.rename({"fact": "name"}).with_columns(kind=pl.lit(Tracked.FACT.value))
    return pl.concat([brands, facts], how="diagonal")
