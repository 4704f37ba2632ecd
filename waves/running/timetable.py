"""What the calendar asks for. It is worked out from the archive alone, so a restart forgets nothing."""

from datetime import datetime, timedelta

from ...queries.settings.calendar import Schedule
from ...queries.settings.study import Settings
from ..archive.database import Archive, Reader
from .plan import open_wave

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


def look_ahead(reader: Reader, settings: Settings, now: datetime) -> tuple[datetime, datetime]:
    """When the next sitting is due, and when the scheduler is next needed, which may be to close a wave."""
    sitting = min([*overdue(reader, settings.schedule, now)[-1:], settings.schedule.next_after(now)])
    if not (standing := open_wave(reader)):
        return sitting, sitting
    times = [standing.due(engine) for engine in standing.unfinished() if engine in settings.engines]
    sitting = min([sitting, *(time for time in times if time < standing.plan.deadline)])
    return sitting, min(sitting, standing.plan.deadline if times else now)
