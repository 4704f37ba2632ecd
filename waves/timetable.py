"""What the calendar asks for. It is worked out from the archive alone, so a restart forgets nothing."""

from datetime import datetime, timedelta

from ..queries.calendar import Schedule
from ..queries.settings import Settings
from .archive import Archive, Reader
from .plan import Standing, open_wave

ON_TIME = timedelta(minutes=30)


def adopt(archive: Archive, schedule: Schedule, now: datetime) -> None:
    """Notes a new or edited calendar, whose earlier times were never missed."""
    with archive.read() as reader:
        known = _adopted_at(reader, schedule)
    if known is None:
        archive.add_record("calendar", _name(schedule), {}, now)


def _name(schedule: Schedule) -> str:
    return f"{schedule.cron} {schedule.timezone}"


def _adopted_at(reader: Reader, schedule: Schedule) -> datetime | None:
    return next((r.recorded_at for r in reader.records("calendar")[-1:] if r.key == _name(schedule)), None)


def overdue(reader: Reader, schedule: Schedule, now: datetime) -> list[datetime]:
    """The calendar's times that have come and have had no wave, oldest first."""
    adopted = _adopted_at(reader, schedule) or now
    # A system timer that is set to the calendar's own time first starts us a moment after it.
    last = max(
        [adopted - ON_TIME, *(r.recorded_at for kind in ("wave", "missed") for r in reader.records(kind))]
    )
    times = []
    while (last := schedule.next_after(last)) <= now:
        times.append(last)
    return [time for time in times if time > adopted] or times[-1:]


def sitting_due(standing: Standing, settings: Settings) -> datetime:
    """When an open wave next needs the scheduler: for a sitting, or to be closed."""
    times = [standing.due(engine) for engine in standing.unfinished() if engine in settings.engines]
    return min(min(times, default=standing.plan.opened_at), standing.plan.deadline)


def next_sitting(reader: Reader, settings: Settings, now: datetime) -> datetime:
    times = [*overdue(reader, settings.schedule, now)[-1:], settings.schedule.next_after(now)]
    if (standing := open_wave(reader)) and (due := sitting_due(standing, settings)) < standing.plan.deadline:
        times.append(due)
    return min(times)
