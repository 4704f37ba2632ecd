"""The settings of unattended running: when waves are due, who is told, and what is kept."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from .section import Section

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
GRACE_HOURS = 48  # after the window, so that a wave outlasts a weekend with the machine off
_RECIPIENT = r"^[a-z][a-z0-9_]*$"


class Schedule(Section):
    cron: str | None = None
    timezone: str | None = None  # the machine's own if left out
    window_hours: float = Field(default=24, ge=0, le=8760)
    deadline_hours: float | None = Field(default=None, gt=0, le=8760)

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, cron: str) -> str:
        try:
            first = _trigger(cron).get_next_fire_time(None, datetime.now(UTC))
        except ValueError:
            raise ValueError(
                'write "minute hour day month weekday", such as "0 9 * * 1" for Mondays at 09:00'
            ) from None
        if first is None:
            raise ValueError("that date never comes; check the day and the month")
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError('name a time zone such as "Europe/Berlin" or "UTC"') from None
        return name

    @model_validator(mode="after")
    def _window_fits(self) -> Self:
        if "window_hours" in self.model_fields_set and self.deadline < timedelta(hours=self.window_hours):
            raise ValueError("make deadline_hours at least as long as window_hours")
        return self

    @property
    def deadline(self) -> timedelta:
        """How long a wave may stay open."""
        return timedelta(hours=self.deadline_hours or self.window_hours + GRACE_HOURS)

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else _local_zone()

    def next_after(self, moment: datetime) -> datetime:
        """The calendar's first time after `moment`, in UTC.

        It is worked out on a clock that never changes, and only then placed in the zone. So a time that
        summer time skips comes an hour later, and one that it repeats comes once.
        """
        trigger, zone = _trigger(self.cron), self.zone
        # Two hours back, in case `moment` lies between a skipped time and the time that stands in for it.
        wall = (moment - timedelta(hours=2)).astimezone(zone).replace(tzinfo=UTC)
        if wall + timedelta(hours=2) == moment.astimezone(zone).replace(tzinfo=UTC):
            wall += timedelta(hours=2)
        while True:
            wall = trigger.get_next_fire_time(None, wall + timedelta(microseconds=1))
            if (due := wall.replace(tzinfo=zone).astimezone(UTC)) > moment:
                return due


class Alerts(Section):
    """Names of recipients. Their addresses hold secrets, and so stay outside the study."""

    health: str | None = Field(default=None, pattern=_RECIPIENT)
    findings: str | None = Field(default=None, pattern=_RECIPIENT)


class Retention(Section):
    screenshot_days: float | None = Field(default=None, ge=0, le=36500)  # kept for ever if left out


def _local_zone() -> tzinfo:
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (KeyError, ValueError):  # it has no IANA name, as with TZ=JST-9, or has two
        from dateutil.tz import tzlocal

        return tzlocal()


@cache
def _trigger(cron: str) -> Any:
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    minute, hour, day, month, weekday = cron.lower().split()
    days = [{"day": day}, {"day_of_week": _weekdays(weekday)}]
    # In a crontab, a day of the month and a weekday are alternatives; APScheduler would demand both.
    if day.startswith("*") or weekday.startswith("*"):
        days = [days[0] | days[1]]
    return OrTrigger([CronTrigger(minute=minute, hour=hour, month=month, timezone=UTC, **d) for d in days])


def _weekdays(field: str) -> str:
    """Names for a crontab's weekdays, which count from Sunday where APScheduler counts from Monday."""
    for number, name in enumerate(_DAYS):
        field = field.replace(name, str(number))
    names = []
    for part in field.replace("*", "0-6").split(","):
        if not (found := re.fullmatch(r"([0-7])(?:-([0-7])(?:/([1-7]))?)?", part)):
            raise ValueError(part)
        first, last = int(found[1]), int(found[2] or found[1])
        names += [_DAYS[n % 7] for n in range(first, last + 1 + 7 * (last < first), int(found[3] or 1))]
    return ",".join(dict.fromkeys(names))
