"""The part of the Python API that asks engines."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from ...analysis.drift.engines import design_limit
from ...queries.batteries.prompts import browser_notes
from ...queries.errors import BadInput
from ..folder import StudyFolder
from .registration import registration

if TYPE_CHECKING:
    from .runner import Runner, WaveResult


class Capturing(StudyFolder):
    def _runner(self, stop: threading.Event | None, progress: bool) -> "Runner":
        from .runner import Runner

        return Runner(self, stop or threading.Event(), progress)

    def wave(
        self, name: str | None = None, *, progress: bool = True, stop: threading.Event | None = None
    ) -> "WaveResult":
        """Captures a wave, or resumes the open one. Setting `stop` from another thread leaves it open."""
        with self.sole_writer():
            return self._runner(stop, progress).wave(name)

    def reparse(self, engines: Sequence[str] = (), waves: Sequence[str] = ()) -> pl.DataFrame:
        """Reads stored evidence with today's selectors and parsers. Earlier readings stay in the archive."""
        from ...waves.running.engines import resolve
        from ...waves.running.progress import captured_waves
        from ...waves.running.reparse import reparse

        known = resolve(self.settings)
        with self.sole_writer():
            with self.archive.read() as reader:
                captured = captured_waves(reader)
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
        from ..scheduling.scheduler import Scheduler

        scheduler = Scheduler(self._runner(stop, progress))
        scheduler.run_due() if once else scheduler.run_forever()

    def before_wave(self) -> list[str]:
        """What to know before a new wave. Refuses one that departs from the preregistration."""
        settings = self.settings
        with self.archive.read() as reader:
            changes = registration(reader).unamended(self)
        if changes:
            raise BadInput(
                f"Since the preregistration, {'; '.join(c.worded() for c in changes)}. Undo that, or "
                "record it with `driftfloor preregister --amend 'your reason'`."
            )
        replicates = settings.study.replicates
        limit = design_limit(replicates, replicates, len(settings.engines), settings.analysis.alpha)
        notes = [f"One wave against one cannot be called changed: {limit}."] if limit else []
        return notes + browser_notes(settings)
