"""What a design allows the monitor at best, whatever the answers: how small a p its sittings can give."""

from dataclasses import dataclass
from typing import NamedTuple

from ...queries.settings.study import Settings
from ..drift.monitoring.budget import level_of_look
from ..drift.monitoring.monitor import BASELINE_PERIODS
from ..drift.monitoring.periods import PERIOD_SITTINGS
from ..stats.splits import distinct_splits

HORIZON = 4
"""Waves after a change that a forecast speaks of. The monitor adds up evidence for about as long."""
MOST_REPLICATES = 20
"""Beyond these, more intents are the better buy."""


class PlannedLook(NamedTuple):
    """One of the looks after a change."""

    sittings_before: int
    sittings_after: int
    level: float

    @property
    def p_floor(self) -> float:
        """With one sitting on a side there is no noise to test against."""
        sides = self.sittings_before, self.sittings_after
        return 1 / distinct_splits(*sides) if min(sides) >= 2 else 1.0

    @property
    def can_alert(self) -> bool:
        return self.p_floor <= self.level


@dataclass(frozen=True)
class Situation:
    """A study as it stands, before the change that is planned for."""

    settings: Settings
    engines: int
    days_between_waves: float
    held: tuple[int, ...]  # the sittings of each wave that an engine already has, oldest first

    def history(self, replicates: int) -> tuple[int, ...]:
        """The waves that a change would be set against. A new study has one by the time that it can look."""
        periods, gathered, count = 0, 0, 0
        for sittings in reversed(self.held):
            if periods == BASELINE_PERIODS:
                break
            count, gathered = count + 1, gathered + sittings
            if gathered >= PERIOD_SITTINGS:
                periods, gathered = periods + 1, 0
        return self.held[-count:] if count else (replicates,)

    def looks(self, replicates: int) -> list[PlannedLook]:
        before, earlier_looks = sum(self.history(replicates)), max(len(self.held) - 1, 0)
        gaps = [self.days_between_waves] * (earlier_looks + HORIZON)
        return [
            PlannedLook(
                before,
                wave * replicates,
                level_of_look(self.settings, self.engines, gaps[: earlier_looks + wave]),
            )
            for wave in range(1, HORIZON + 1)
        ]

    def waves_to_alert(self, replicates: int) -> int | None:
        """For the plainest change that comes with the next wave. None if it is beyond the HORIZON."""
        return next((wave for wave, look in enumerate(self.looks(replicates), 1) if look.can_alert), None)

    def delay(self) -> str | None:
        """Says so if the study's own replicates cannot alert in the very wave of a change, and what can."""
        replicates = self.settings.study.replicates
        waves = self.waves_to_alert(replicates)
        if waves == 1:
            return None
        enough = (
            count for count in range(replicates, MOST_REPLICATES + 1) if self.waves_to_alert(count) == 1
        )
        cure = next((f"{count} replicates" for count in enough), "fewer engines in the study")
        return (
            f"with replicates = {replicates} and the waves held so far, even the plainest change needs "
            f"{waves or f'more than {HORIZON}'} waves to raise an alert; more history shortens that, and so "
            f"would {cure}"
        )
