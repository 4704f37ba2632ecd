"""Money, where it is known. A cost that is not known is absent, and never zero."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from ..queries.draws import in_wave_order
from ..queries.settings.apis import ApiEngine
from ..queries.settings.study import Settings
from .archive.draws import waves
from .archive.reader import Reader
from .archive.usage import usage_by_wave

_CENT = 0.01


@dataclass(frozen=True)
class Money:
    dollars: float
    is_estimate: bool = False  # some of it is not as a vendor reported it
    is_partial: bool = False  # the cost of some attempts is unknown, and is left out

    @classmethod
    def of(cls, usage: pl.DataFrame) -> Self | None:
        """The sum over rows of `usage_by_wave`."""
        if not usage["attempts_priced"].sum():
            return None
        is_partial = usage["attempts_priced"].sum() < usage["attempts"].sum()
        return cls(float(usage["dollars"].sum()), bool(usage["attempts_estimated"].sum()), is_partial)

    @classmethod
    def total(cls, amounts: "Iterable[Money | None]") -> Self | None:
        """None among the amounts is an unknown cost, which makes the total partial."""
        amounts = list(amounts)
        known = [amount for amount in amounts if amount]
        if not known:
            return None
        is_partial = len(known) < len(amounts) or any(amount.is_partial for amount in known)
        return cls(sum(each.dollars for each in known), any(each.is_estimate for each in known), is_partial)

    def times(self, factor: float) -> Self:
        return replace(self, dollars=self.dollars * factor)

    def worded(self) -> str:
        figure = f"${self.dollars:.4f}" if 0 < self.dollars < _CENT else f"${self.dollars:,.2f}"
        figure = f"about {figure}" if self.is_estimate else figure
        return f"{figure} (partial: the cost of some attempts is unknown)" if self.is_partial else figure


def worded(money: Money | None) -> str:
    return money.worded() if money else "unknown"


def in_words(usage: pl.DataFrame) -> pl.DataFrame:
    """Rows of `usage_by_wave`, with their `cost` in place of the columns that make it up."""
    costs = [worded(Money.of(row)) for row in usage.iter_slices(1)]
    rest = usage.drop("dollars", "attempts_priced", "attempts_estimated")
    return rest.with_columns(cost=pl.Series(costs, dtype=pl.String))


@dataclass(frozen=True)
class MonthSoFar:
    month: str
    spent: Money | None
    limit: float | None

    def worded(self) -> str:
        limit = "" if self.limit is None else f" The monthly limit is {Money(self.limit).worded()}."
        return f"Spent in {self.month}: {worded(self.spent)}.{limit}"


def costs_of(reader: Reader, wave: str, settings: Settings) -> dict[str, Money | None]:
    """Of each API engine that has been asked in the wave."""
    rows = usage_by_wave(reader).filter(wave=wave)
    return {
        str(engine): Money.of(own)
        for (engine,), own in rows.group_by("engine", maintain_order=True)
        if isinstance(settings.engines.get(str(engine)), ApiEngine)
    }


def dollars_per_draw(reader: Reader, settings: Settings) -> dict[str, Money]:
    """By engine: the mean over its latest wave with prices, retries included, or else the stated price."""
    found = {
        name: Money(engine.dollars_per_draw, is_estimate=True)
        for name, engine in settings.engines.items()
        if isinstance(engine, ApiEngine) and engine.dollars_per_draw is not None
    }
    priced = usage_by_wave(reader).filter(pl.col("draws_priced") > 0)
    if priced.height:
        in_order = in_wave_order(waves(reader)).join(priced, ["wave", "engine"], maintain_order="left")
        for latest in in_order.unique("engine", keep="last").iter_rows(named=True):
            is_estimate = bool(latest["attempts_estimated"])
            is_partial = latest["attempts_priced"] < latest["attempts"]
            found[latest["engine"]] = Money(
                latest["dollars"] / latest["draws_priced"], is_estimate, is_partial
            )
    return found
