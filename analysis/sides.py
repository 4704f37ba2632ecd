"""The two sides of a comparison, and the history around them, as one engine's waves."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import polars as pl

from .coverage import Coverage, Shortfall
from .drift.enough import Lack, too_few_draws
from .rows import rows_of


class Waves(NamedTuple):
    """Some waves of one engine."""

    draws: pl.DataFrame  # with their texts, and their wave's `order` and `date`
    coverage: pl.DataFrame  # a row for each wave, in order

    def only(self, names: list[str]) -> Self:
        return type(self)(*(table.filter(pl.col("wave").is_in(names)) for table in self))

    @property
    def names(self) -> list[str]:
        return self.coverage["wave"].to_list()

    def why_none_will_do(self, side: str) -> Lack:
        last = rows_of(self.coverage.tail(1), Coverage)
        if last and (lack := too_few_draws(last[0])):
            return Lack(lack.shortfall, f"in wave {last[0].wave}, {lack.reason}")
        return Lack(Shortfall.TOO_FEW_DRAWS, f"it has no answers {side}")


@dataclass(frozen=True)
class Sides:
    engines: tuple[str, str]  # the same, unless two are compared
    before: Waves
    after: Waves
    # These are on neither side, and only there to show the engine's usual pace.
    earlier: Waves  # than the side `before`
    others: Waves  # between the sides, or after them

    @property
    def name(self) -> str:
        return " against ".join(dict.fromkeys(self.engines))


class Renumbered(NamedTuple):
    """The waves that have enough draws, numbered on from one side to the next.

    The sides may be the same waves of two engines, or come from two studies.
    """

    draws: pl.DataFrame  # failed ones too
    waves: list[Coverage]  # by their new order
    others: list[int]
    earlier: list[int]
    before: list[int]
    after: list[int]

    @classmethod
    def of(cls, sides: Sides) -> Self:
        parts, waves, orders = [], [], []
        for draws, coverage in (sides.others, sides.earlier, sides.before, sides.after):
            enough = [wave for wave in rows_of(coverage, Coverage) if not too_few_draws(wave)]
            order_of = {wave.wave: order for order, wave in enumerate(enough, len(waves))}
            order = pl.col("wave").replace_strict(order_of, default=None, return_dtype=pl.Int32)
            parts.append(draws.with_columns(order=order).drop_nulls("order"))
            waves += enough
            orders.append(list(order_of.values()))
        return cls(pl.concat(parts), waves, *orders)

    @property
    def days(self) -> dict[int, float]:
        """The waves' dates as numbers. They run forwards even where the sides were chosen backwards."""
        dated = {order: wave.date.toordinal() for order, wave in enumerate(self.waves) if wave.date}
        gaps = (abs(later - earlier) for earlier, later in pairwise(dated.values()))
        return dict(zip(dated, accumulate(gaps, initial=0), strict=False))

    def names(self, orders: list[int]) -> str:
        return "; ".join(self.waves[order].wave for order in orders)
