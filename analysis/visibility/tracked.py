"""What a study follows the rates of, and which answers count for each."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ...queries.settings.study import Settings
from ..measure import views
from ..measure.panel import Panel, Values
from ..stats.arrays import Array
from ..stats.rates.tally import Tally


class Tracked(StrEnum):
    """The kinds of thing whose rate a study follows."""

    BRAND = "brand"
    FACT = "fact"


@dataclass(frozen=True)
class Group:
    """Rates that are counted on the same answers: one own brand, all the other brands, or one fact."""

    kind: Tracked
    names: tuple[str, ...]
    own: bool = False

    @property
    def family(self) -> tuple[Tracked, str | None]:
        """Groups of one family share a false discovery rate. An own brand shares its with no other."""
        return self.kind, self.names[0] if self.own else None

    def occurrences(self, panel: Panel, slots: Array, use: Array | bool, settings: Settings) -> Values:
        """1 where an answer names the brand or holds the fact, as cells x slots x names."""
        if self.kind is Tracked.FACT:
            return panel.features(views.of_fact(self.names[0]), slots, use)
        values, there = panel.features(views.MENTIONS, slots, use & ~panel.echoes(self.names[0], slots))
        brands = list(settings.brands)
        return Values(values[..., [brands.index(name) for name in self.names]], there)


def groups(settings: Settings) -> list[Group]:
    own = [Group(Tracked.BRAND, (name,), own=True) for name in settings.own_brands]
    others = tuple(name for name in settings.brands if name not in settings.own_brands)
    facts = [Group(Tracked.FACT, (name,)) for name in settings.facts]
    return [*own, *([Group(Tracked.BRAND, others)] if others else []), *facts]


def tallied(values: Array, there: Array, sitting: Array, point: Array) -> Tally:
    """From questions x slots x rates. `sitting` and `point` are per slot, and sorted."""
    starts = np.unique(sitting, return_index=True)[1]
    if len(starts) < len(sitting):
        values, there = (np.add.reduceat(x, starts, axis=1, dtype=np.float32) for x in (values, there))
    return Tally.of_sittings(values, there.astype(np.float32), point[starts])
