"""A crontab's line, read as cron reads it."""

import re
from dataclasses import dataclass
from datetime import UTC
from functools import cache
from typing import Any

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_DAYS = "sunday monday tuesday wednesday thursday friday saturday"
_MONTHS = "january february march april may june july august september october november december"
_PART = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d+))?")


@dataclass(frozen=True)
class _Field:
    lowest: int
    highest: int
    names: str = ""  # of the values, from the lowest on
    cycle: int | None = None  # where a range may run over the end, as sat-mon does

    def values(self, text: str) -> list[int]:
        return sorted({value for part in text.split(",") for value in self._range(part)})

    def _range(self, part: str) -> list[int]:
        if not (found := _PART.fullmatch(part)):
            raise ValueError(part)
        first = self._number(found["first"]) if found["first"] else self.lowest
        if found["last"]:
            last = self._number(found["last"])
        else:
            last = first if found["first"] and not found["step"] else self.highest
        if last < first:
            if self.cycle is None:
                raise ValueError(part)
            last += self.cycle
        values = range(first, last + 1, int(found["step"] or 1))
        return [value % self.cycle if self.cycle else value for value in values]

    def _number(self, word: str) -> int:
        for number, name in enumerate(self.names.split(), self.lowest):
            if word in (name, name[:3]):
                return number
        if not self.lowest <= int(word) <= self.highest:
            raise ValueError(word)
        return int(word)


_MINUTE, _HOUR, _DAY, _MONTH = _Field(0, 59), _Field(0, 23), _Field(1, 31), _Field(1, 12, _MONTHS)
_WEEKDAY = _Field(0, 7, _DAYS, cycle=7)  # both 0 and 7 are Sunday


@cache
def trigger(cron: str) -> Any:
    """An APScheduler trigger on a clock that never changes. Raises ValueError for what is no crontab line.

    APScheduler reads steps, names and weekdays in ways of its own, so it is given plain lists of values.
    """
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    line = cron.strip().lower()
    minute, hour, day, month, weekday = NICKNAMES.get(line, line).split()
    times = {
        "minute": _listed(_MINUTE.values(minute)),
        "hour": _listed(_HOUR.values(hour)),
        "month": _listed(_MONTH.values(month)),
    }
    by_date = {"day": day if day == "last" else _listed(_DAY.values(day))}
    by_weekday = {"day_of_week": _listed([(number - 1) % 7 for number in _WEEKDAY.values(weekday)])}
    # Where both are given, a day of the month and a weekday are alternatives.
    is_one_starred = day.startswith("*") or weekday.startswith("*")
    rules = [by_date | by_weekday] if is_one_starred else [by_date, by_weekday]
    return OrTrigger([CronTrigger(**times, **rule, timezone=UTC) for rule in rules])


def _listed(values: list[int]) -> str:
    return ",".join(map(str, values))
