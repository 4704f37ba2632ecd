"""The settings of unattended running: when waves are due, who is told, and what is kept."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from .crontab import trigger
from .section import Section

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
            first = trigger(cron).get_next_fire_time(None, datetime.now(UTC))
        except ValueError:
            raise ValueError(
                'write "minute hour day month weekday", such as "0 9 * * 1" for Mondays at 09:00, '
                'or a name such as "@weekly"'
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
        times, zone = trigger(self.cron), self.zone
        # Two hours back, in case `moment` lies between a skipped time and the time that stands in for it.
        wall = (moment - timedelta(hours=2)).astimezone(zone).replace(tzinfo=UTC)
        if wall + timedelta(hours=2) == moment.astimezone(zone).replace(tzinfo=UTC):
            wall += timedelta(hours=2)
        while True:
            wall = times.get_next_fire_time(None, wall + timedelta(microseconds=1))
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
