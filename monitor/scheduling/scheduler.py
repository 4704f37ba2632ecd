"""Running a study unattended. Each job looks at the archive and the clock, and does what is due."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler

from ...queries.errors import BadInput, DriftfloorError
from ...queries.settings.calendar import Schedule
from ...queries.settings.study import Settings
from ...waves.archive.records import WavesMissed
from ...waves.running import timetable
from ...waves.running.progress import open_wave
from ..folder import StudyBusy
from ..operations.capturing.runner import Runner
from .alerts import RETRY_AFTER, Alerter

CHECK_SECONDS = 10  # a check only looks at the dates of files, and an edit is noticed almost at once
WATCHED = ("study.toml", "questions.csv", "archive.duckdb", "pending")
# A catch-up this close to the next wave, as a share of the time between waves, would make two in a row.
TOO_CLOSE = 0.1

Job = Callable[[], datetime | None]  # returns when it next has work to do


def calendar_of(schedule: Schedule) -> Schedule:
    if schedule.cron is None:
        raise BadInput(
            'study.toml has no calendar. Add [schedule] with, say, cron = "0 9 * * 1" for Mondays at 09:00.'
        )
    return schedule


class Scheduler:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._study, self._archive = runner, runner.study, runner.archive
        self._alerter = Alerter(runner)
        self._announced: datetime | None = None
        self._asleep: dict[Job, tuple[list[int], datetime | None]] = {}

    def run_due(self) -> None:
        try:
            self._advance()
        except Exception as error:
            self._alerter.trouble(error)
            raise
        finally:
            self._alerter.run()

    def run_forever(self) -> None:
        calendar_of(self._study.settings.schedule)
        # It warns whenever a check is skipped because the last one is still capturing.
        logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)
        jobs = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
        for job in (self._advance, self._alerter.run):
            jobs.add_job(
                self._check, "interval", [job], seconds=CHECK_SECONDS, next_run_time=datetime.now(UTC)
            )
        jobs.start()
        try:
            while not self._runner.stop.is_set():
                time.sleep(0.2)
        finally:
            self._runner.stop.set()
            jobs.shutdown()

    def _check(self, job: Job) -> None:
        """Runs a job if its time has come or the study has changed. Otherwise the archive is left shut."""
        files = [self._study.path / name for name in WATCHED]
        seen = [file.stat().st_mtime_ns for file in files if file.exists()]
        before, wake = self._asleep.get(job, (None, None))
        if seen == before and (wake is None or self._runner.now() < wake):
            return
        try:
            self._asleep[job] = seen, job()
        except Exception as error:
            self._asleep[job] = seen, self._runner.now() + RETRY_AFTER
            self._alerter.trouble(error)
            if not isinstance(error, DriftfloorError | OSError):
                raise  # APScheduler logs the traceback, and goes on

    def _advance(self) -> datetime:
        runner, settings = self._runner, self._study.settings
        timetable.adopt(self._archive, calendar_of(settings.schedule), runner.now())
        sitting, wake = self._look_ahead(settings)
        # The lock is left alone while nothing is due, so that it never keeps a person's own run out.
        if wake <= runner.now():
            with suppress(StudyBusy), self._study.sole_writer():
                self._capture(settings.schedule)
            sitting, wake = self._look_ahead(settings)
        if sitting != self._announced and not runner.stop.is_set():
            self._announced = sitting
            runner.tell(f"Next sitting: {runner.local(sitting)}.")
        return wake

    def _look_ahead(self, settings: Settings) -> tuple[datetime, datetime]:
        with self._archive.read() as reader:
            return timetable.look_ahead(reader, settings, self._runner.now())

    def _capture(self, schedule: Schedule) -> None:
        runner, now = self._runner, self._runner.now()
        with self._archive.read() as reader:
            under_way, due = open_wave(reader), timetable.overdue(reader, schedule, now)
        if under_way and (due or now >= under_way.plan.deadline):
            runner.close(under_way.plan)
            under_way = None
        if due:
            following, late = schedule.next_after(now), now - due[-1] > timetable.ON_TIME
            if late and following - now < (following - due[-1]) * TOO_CLOSE:
                return self._archive.add(WavesMissed(due[-1], now, due[0], len(due), next_due=following))
            new = runner.plan(None)
            deadline = min(new.deadline, following)
            window = min(schedule.window_hours * 3600, (deadline - now).total_seconds())
            under_way = runner.open(replace(new, deadline=deadline, window_seconds=window, late=late))
            if missed := due if late else due[:-1]:
                self._archive.add(WavesMissed(missed[-1], now, missed[0], len(missed), new.name))
        if under_way:
            runner.capture(under_way, paced=True)
