"""The part of the Python API that asks engines."""

import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import polars as pl

from ..queries.errors import BadInput
from ..waves.timetable import look_ahead
from .folder import StudyFolder

if TYPE_CHECKING:
    from .runner import Runner, WaveResult


class Capturing(StudyFolder):
    def now(self) -> datetime:
        """The clock that dates draws and drives the calendar. The demo replaces it."""
        return datetime.now(UTC)

    def _runner(self, stop: threading.Event | None, progress: bool) -> "Runner":
        from .runner import Runner

        return Runner(self, self.now, stop or threading.Event(), progress)

    def wave(
        self, name: str | None = None, *, progress: bool = True, stop: threading.Event | None = None
    ) -> "WaveResult":
        """Captures a wave, or resumes the open one. Setting `stop` from another thread leaves it open."""
        with self.sole_writer():
            return self._runner(stop, progress).wave(name)

    def reparse(self, engines: Sequence[str] = (), waves: Sequence[str] = ()) -> pl.DataFrame:
        """Reads stored evidence with today's selectors and parsers. Earlier readings stay in the archive."""
        from ..waves.engines import resolve
        from ..waves.reparse import reparse

        known = resolve(self.settings)
        with self.sole_writer():
            with self.archive.read() as reader:
                captured = [record.key for record in reader.records("wave")]
            for kind, given, names in (("engine", engines, list(known)), ("captured wave", waves, captured)):
                if unknown := [name for name in given if name not in names]:
                    raise BadInput(
                        f"The study has no {kind} {unknown[0]!r}. It has: {', '.join(names) or 'none'}."
                    )
            chosen = {name: known[name] for name in engines or known}
            return reparse(self.path, chosen, [wave for wave in captured if not waves or wave in waves])

    def schedule(
        self, *, once: bool = False, progress: bool = True, stop: threading.Event | None = None
    ) -> None:
        """Runs waves on the study's calendar until `stop` is set; with `once`, only what is due now."""
        from .scheduler import Scheduler

        scheduler = Scheduler(self._runner(stop, progress))
        scheduler.run_due() if once else scheduler.run_forever()

    def next_sitting(self) -> datetime | None:
        """When the scheduler next has something to ask, in the calendar's zone. None with no calendar."""
        schedule = self.settings.schedule
        if schedule.cron is None:
            return None
        with self.archive.read() as reader:
            return look_ahead(reader, self.settings, self.now())[0].astimezone(schedule.zone)
