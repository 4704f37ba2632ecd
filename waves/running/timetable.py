"""What the calendar asks for. It is worked out from the archive alone, so a restart forgets nothing."""

from datetime import datetime, timedelta

from ...queries.settings.calendar import Schedule
from ...queries.settings.study import Settings
from ..archive.database import Archive
from ..archive.reader import Reader
from ..archive.records import CalendarAdopted, WaveOpened, WavesMissed
from .progress import open_wave

ON_TIME = timedelta(minutes=30)  # a system timer, or a laptop that wakes, may start a wave this much later


def adopt(archive: Archive, schedule: Schedule, now: datetime) -> None:
    """Notes a new or edited calendar, whose earlier times were never missed."""
    with archive.read() as reader:
        known = _adopted_at(reader, schedule)
    if known is None:
        archive.add(CalendarAdopted(_name(schedule), now))


def _name(schedule: Schedule) -> str:
    return f"{schedule.cron} {schedule.timezone}"


def _adopted_at(reader: Reader, schedule: Schedule) -> datetime | None:
    """None unless it is the calendar that was adopted last."""
    adopted = reader.records(CalendarAdopted)
    return adopted[-1].recorded_at if adopted and adopted[-1].calendar == _name(schedule) else None


def overdue(reader: Reader, schedule: Schedule, now: datetime) -> list[datetime]:
    """The calendar's times that have come and have had no wave, oldest first."""
    adopted = _adopted_at(reader, schedule) or now
    # A system timer that is set to the calendar's own time first starts us a moment after it.
    dealt_with = [adopted - ON_TIME]
    dealt_with += [wave.opened_at for wave in reader.records(WaveOpened)]
    dealt_with += [missed.recorded_at for missed in reader.records(WavesMissed)]
    last = max(dealt_with)
    times = []
    while (last := schedule.next_after(last)) <= now:
        times.append(last)
    return [time for time in times if time > adopted] or times[-1:]


def look_ahead(reader: Reader, settings: Settings, now: datetime) -> tuple[datetime, datetime]:
    """When the next sitting is due, and when the scheduler is next needed, which may be to close a wave."""
    late = overdue(reader, settings.schedule, now)
    next_wave = late[-1] if late else settings.schedule.next_after(now)
    progress = open_wave(reader)
    if progress is None:
        return next_wave, next_wave
    deadline = progress.plan.deadline
    due = [progress.due(engine) for engine in progress.unfinished() if engine in settings.engines]
    next_sitting = min([next_wave, *(time for time in due if time < deadline)])
    closing = deadline if due else now
    return next_sitting, min(next_sitting, closing)
