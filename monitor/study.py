"""The Python API. Each method hands a study's folder to one function of operations/, as its command does."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import polars as pl

from ..queries.draws import WaveBy
from ..queries.questions import Question
from ..queries.settings.study import Settings
from ..queries.tabular.dates import DateOrder
from ..waves.archive.answers import PAGE_SIZE, AnswerFilter, AnswerPage
from ..waves.archive.records import ExclusionRule
from ..waves.importing.answer_file import ImportOptions
from ..waves.importing.answers import Imported
from ..waves.status import Status
from .folder import Clock, StudyFolder, system_clock
from .operations import stock_replies
from .operations.storing import confirming, draws, excluding, importing, starting, status
from .progress import Progress

# The analysis and the browser take half a second each to load, so the methods that need them import them.
if TYPE_CHECKING:
    from ..analysis.comparison import Comparison
    from ..analysis.power.designs import Forecast
    from ..analysis.result import Result
    from .operations.capturing.runner import Runner, WaveResult


class Study:
    """A study's folder. Settings and questions are read afresh on each use.

    Where a method takes `progress`, it is True for lines and bars on standard error, False for silence, or
    a function that is called with each event of driftfloor.monitor.progress.
    """

    def __init__(self, path: str | Path = ".", *, clock: Clock = system_clock) -> None:
        """`clock` dates the draws and drives the calendar."""
        self.folder = StudyFolder(Path(path).expanduser().resolve(), clock)

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def exports(self) -> Path:
        return self.folder.exports

    @property
    def settings(self) -> Settings:
        return self.folder.settings

    @property
    def questions(self) -> list[Question]:
        return self.folder.questions

    # Starting

    @classmethod
    def init(cls, path: str | Path, *, battery: bool = False) -> Self:
        """Writes a commented study to edit. A questions.csv that is already there is kept."""
        study = cls(path)
        starting.init(study.folder, battery=battery)
        return study

    @classmethod
    def demo(
        cls,
        path: str | Path = "driftfloor-demo",
        *,
        progress: bool | Progress = True,
        stop: threading.Event | None = None,
    ) -> Self:
        """Captures the simulated study of `driftfloor demo`, and writes its report."""
        from .operations.capturing.demo import capture_demo

        study = cls(path)
        capture_demo(study.path, _shown(progress), stop or threading.Event())
        study.report()
        return study

    # Draws in and out

    def import_answers(
        self,
        *paths: str | Path,
        columns: Mapping[str, str] | None = None,
        wave_by: WaveBy | None = None,
        dates: DateOrder | None = None,
        dry_run: bool = False,
    ) -> Imported:
        """Adds answers captured elsewhere: all that are new, or none. Starts the study if there is none."""
        options = ImportOptions(columns or {}, wave_by, dates)
        return importing.import_answers(self.folder, paths, options, dry_run=dry_run)

    def import_scores(self, *paths: str | Path, dry_run: bool = False) -> pl.DataFrame:
        """Adds battery scores made elsewhere: all that are new, or none. Gives a row per file."""
        return importing.import_scores(self.folder, paths, dry_run=dry_run)

    def draws(self) -> pl.DataFrame:
        """Every draw, as its last attempt. `excluded` holds the reason where one was set aside."""
        return draws.all_draws(self.folder)

    def answers(
        self,
        search: str | None = None,
        *,
        engine: str | None = None,
        wave: str | None = None,
        intent_id: str | None = None,
        site: str | None = None,
        outcome: str | None = None,
        limit: int = PAGE_SIZE,
        offset: int = 0,
    ) -> AnswerPage:
        """One page of the draws that fit, newest first, with their `total`. None that was set aside."""
        wanted = AnswerFilter(engine, wave, intent_id, site, draws.outcome_named(outcome), search)
        return draws.answers(self.folder, wanted, limit, offset)

    def export(self, path: str | Path) -> pl.DataFrame:
        """Writes every draw as CSV, JSON Lines or Parquet, by the file's ending, and returns them."""
        return draws.export(self.folder, Path(path).expanduser())

    def exclude(
        self,
        reason: str,
        *,
        wave: str | None = None,
        engine: str | None = None,
        intent_id: str | None = None,
        phrasing_id: str | None = None,
        replicate: int | None = None,
        source: str | None = None,
    ) -> pl.DataFrame:
        """Sets aside the draws that fit all of the given names. `source` is an imported file's name."""
        rule = ExclusionRule(wave, engine, intent_id, phrasing_id, replicate, source)
        return excluding.exclude(self.folder, rule, reason)

    def undo_exclusion(self, number: int) -> pl.DataFrame:
        return excluding.undo(self.folder, number)

    def confirm(self, engine: str, *, undo: bool = False) -> list[str]:
        """Says that an engine really cites less, so that its held citations count. Returns their waves."""
        return confirming.undo(self.folder, engine) if undo else confirming.confirm(self.folder, engine)

    def stock_replies(self) -> pl.DataFrame:
        """Each text that an engine gave to several questions, unlike its answers to them, with its `id`."""
        return stock_replies.listed(self.folder)

    def settle(self, reply_id: str, what: Literal["failure", "answer", "unsettled"]) -> pl.DataFrame:
        """Says what a stock reply is, in all waves and variants. Only an answer counts in figures."""
        return stock_replies.settle(self.folder, reply_id, what)

    def status(self) -> Status:
        """Waves, coverage against the plan, failures by cause, and departures from the preregistration."""
        return status.study_status(self.folder)

    def next_sitting(self) -> datetime | None:
        """When the scheduler next has something to ask, in the calendar's zone. None with no calendar."""
        return status.next_sitting(self.folder)

    # Capturing

    def wave(
        self,
        name: str | None = None,
        *,
        progress: bool | Progress = True,
        stop: threading.Event | None = None,
    ) -> WaveResult:
        """Captures a wave, or resumes the open one. Setting `stop` from another thread leaves it open."""
        with self.folder.sole_writer():
            return self._runner(progress, stop).wave(name)

    def schedule(
        self, *, once: bool = False, progress: bool | Progress = True, stop: threading.Event | None = None
    ) -> None:
        """Runs waves on the study's calendar until `stop` is set; with `once`, only what is due now."""
        from .scheduling.scheduler import Scheduler

        scheduler = Scheduler(self._runner(progress, stop))
        if once:
            scheduler.run_due()
        else:
            scheduler.run_forever()

    def _runner(self, progress: bool | Progress, stop: threading.Event | None) -> Runner:
        from .operations.capturing.runner import Runner

        return Runner(self.folder, _shown(progress), stop or threading.Event())

    def login(self, engine: str) -> Path:
        """Opens a window for a person to sign in. When it closes, returns the file with the sign-in."""
        from .operations.capturing import login

        return login.login(self.folder, engine)

    def doctor(
        self, engine: str | None = None, question: str | None = None, *, fix: bool = False
    ) -> pl.DataFrame:
        """Asks each engine one question, by default the first. One row per step; no draw is stored.

        With `fix`, finds selectors that fit one engine's page and writes them to study.toml. The last row
        then says what was changed, and is ok if the engine works.
        """
        from .operations.capturing import doctor

        return (doctor.fix if fix else doctor.doctor)(self.folder, engine, question)

    def reparse(self, engines: Sequence[str] = (), waves: Sequence[str] = ()) -> pl.DataFrame:
        """Reads stored evidence with today's selectors and parsers. Earlier readings stay in the archive."""
        from .operations.capturing import reparse

        return reparse.reparse(self.folder, engines, waves)

    # Results

    def analyze(self, first: str | None = None, last: str | None = None, *, report: bool = False) -> Result:
        """Analyses the waves from `first` to `last`, by default all, and writes the tables.

        A report or figures that are already there are written again too, so that none disagrees with them.
        """
        from .operations.analysing import results

        return results.analyze(self.folder, first, last, report=report)

    def result(self) -> Result:
        """The result as of now: the saved one, unless the study has changed since. It writes nothing."""
        from .operations.analysing import results

        return results.current_result(self.folder)

    def report(
        self,
        result: Result | None = None,
        *,
        first: str | None = None,
        last: str | None = None,
        figures: bool = False,
    ) -> Path:
        """Writes the tables and report.html from one result, by default the current one.

        With `figures`, each chart is also saved as SVG and PNG in figures/, beside the report.
        """
        from .operations.analysing import results

        return results.report(self.folder, result, first, last, figures=figures)

    def exports_of(self, result: Result) -> Path:
        """Where a result's files go: `exports`, or a folder within it for one that leaves out some waves."""
        from .operations.analysing import results

        return results.exports_of(self.folder, result)

    def compare(
        self,
        before: str | Sequence[str] = (),
        after: str | Sequence[str] = (),
        *,
        baseline: str | Path | None = None,
        engines: tuple[str, str] | None = None,
        event: str | None = None,
        min_effect: float = 0,
    ) -> Comparison:
        """Compares waves, given as names, dates or ranges (`w1..w4`), and writes `exports/comparison/`.

        `baseline` takes the earlier side from an export, `engines` compares one engine with another, and
        `event` splits the waves at an event of study.toml. `after` is the latest wave unless given.
        """
        from .operations.analysing.comparing import Choice, compare

        pinned = Path(baseline).expanduser() if baseline else None
        return compare(
            self.folder, Choice(_listed(before), _listed(after), pinned, engines, event), min_effect
        )

    # Planning and publishing

    def plan(
        self, *, share: float = 1 / 3, like: tuple[str, str] | None = None, engine: str | None = None
    ) -> Forecast:
        """Power and cost by replicates and intents, when a `share` of the later answers has changed.

        The change is a made-up rewording of each engine's latest wave, or the real difference between the
        two waves in `like`.
        """
        from .operations.analysing import planning

        return planning.plan(self.folder, share, like, engine)

    def preregister(
        self, *, primary: str | None = None, amend: str | None = None, underpowered: bool = False
    ) -> Path:
        """Freezes the design in preregistration.md, or adds an amendment with `amend` as its reason."""
        from .operations import preregistering

        return preregistering.preregister(self.folder, primary, amend, underpowered=underpowered)

    def bundle(
        self, out: str | Path, texts: bool = False, evidence: bool = False, *, grounded: bool = False
    ) -> Path:
        """Writes a folder to publish. Evidence shows the answers, so it brings their texts along.

        Both leave out the engines that are grounded in Google's search, unless `grounded` is set.
        """
        from .operations.analysing import publishing

        return publishing.bundle(
            self.folder, Path(out).expanduser().resolve(), texts=texts, evidence=evidence, grounded=grounded
        )

    def verify(self) -> pl.DataFrame:
        """Recomputes the bundle in this folder; or, in a study, checks the evidence against its hashes.

        A row's `status` is `ok`, `differs` or `not_checked`. All is well if none `differs`.
        """
        from .operations.analysing import publishing

        return publishing.verify(self.folder)


def _shown(progress: bool | Progress) -> Progress:
    from .terminal import TerminalProgress

    if callable(progress):
        return progress
    return TerminalProgress() if progress else lambda _event: None


def _listed(waves: str | Sequence[str]) -> list[str]:
    return [waves] if isinstance(waves, str) and waves else list(waves)
