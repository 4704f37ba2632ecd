"""The rates of brands and facts, in one shape."""

from dataclasses import dataclass

import polars as pl

from ...analysis.result import Result
from ...analysis.rows import Interval, interval_columns
from ...analysis.verdict import Verdict
from ...analysis.visibility.rates import Tracked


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
    # A fact has none of the rest.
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


def rate_table(result: Result) -> pl.DataFrame:
    """With the columns of a Rate, and `engine`."""
    renamed = dict(zip(interval_columns("mention_rate"), interval_columns("rate"), strict=True))
    brands = result.brands.rename({"brand": "name", **renamed}).with_columns(kind=pl.lit(Tracked.BRAND.value))
    facts = result.facts.rename({"fact": "name"}).with_columns(kind=pl.lit(Tracked.FACT.value))
    return pl.concat([brands, facts], how="diagonal")
