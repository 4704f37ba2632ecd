"""A wave from its opening to its close, for `wave` and for the scheduler."""

import itertools
import math
import threading
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

import polars as pl

from ....queries.batteries.prompts import browser_notes
from ....queries.draws import WaveState
from ....queries.errors import BadInput
from ....queries.settings.apis import ApiEngine
from ....queries.stock import StockReply, counted_as_failed, held_replies
from ....waves.archive import draws as stored
from ....waves.archive.attempts import distinct_values, usual_seconds
from ....waves.archive.evidence import expire_screenshots
from ....waves.archive.records import WavePlan
from ....waves.caches import Cache, caches
from ....waves.citation_doubts import CitationDoubt, citation_doubts
from ....waves.costs import Money, MonthSoFar, costs_of, dollars_per_draw
from ....waves.running import engines
from ....waves.running.loop import run_async
from ....waves.running.progress import (
    WaveProgress,
    captured_waves,
    close_wave,
    coverage,
    open_wave,
    plan_of,
    state_of,
    walled_questions,
)
from ....waves.running.reparse import reread_if_rules_changed
from ....waves.running.run import WaveRun
from ...folder import StudyFolder
from ...progress import AskingEnded, DrawsDone, Note, Progress
from ..analysing.planning import situation_before_wave
from ..registration import registration
from ..stock_replies import found_in
from ..storing.spending import this_month

_LONGEST_NAME = 100  # characters; a name heads rows and charts


@dataclass(frozen=True)
class WaveResult:
    name: str
    state: WaveState  # COMPLETE, INCOMPLETE, or OPEN if `wave` can still resume it
    deadline: datetime
    coverage: pl.DataFrame  # per engine: planned, observed, failed, citations_unread, not_asked
    held_citations: list[CitationDoubt]  # of the engines whose citations have vanished or thinned out
    walled: dict[str, list[str]]  # by engine, the questions that always draw a wall
    costs: dict[str, Money | None] = field(default_factory=dict)  # by API engine; None where unknown
    month: MonthSoFar | None = None
    caches: list[Cache] = field(default_factory=list)
    may_hide_citations: list[str] = field(default_factory=list)  # the engines in which that is no fault
    stock_replies: list[StockReply] = field(default_factory=list)  # `coverage` counts them as failed

    @property
    def stopped_citing(self) -> list[str]:
        return [doubt.engine for doubt in self.held_citations if not doubt.now]

    @property
    def warnings(self) -> dict[str, str]:
        """For each engine whose citations are in doubt, or that refuses a question: why, and what to do."""
        notes: dict[str, list[str]] = defaultdict(list)
        for engine, count in self.coverage.select("engine", "citations_unread").iter_rows():
            if count and engine not in self.may_hide_citations:
                notes[engine].append(
                    f"the citations of {count:,} answers could not be read, and count as missing. If "
                    f"`driftfloor doctor` misses sources, run `{engines.fix_command(engine)}` and then "
                    "`driftfloor reparse`."
                )
        for doubt in self.held_citations:
            notes[doubt.engine].append(doubt.worded())
        for cache in self.caches:
            notes[cache.engine].append(cache.worded())
        for engine, questions in self.walled.items():
            notes[engine].append(
                f"it answers other questions, but puts up a wall for {', '.join(map(repr, questions))}. "
                "Reword or remove each in questions.csv."
            )
        return {engine: f"{engine}: {' Also, '.join(texts)}" for engine, texts in notes.items()}


class Runner:
    """Whoever opens, captures or closes a wave must hold the study's `sole_writer` lock."""

    def __init__(self, study: StudyFolder, progress: Progress, stop: threading.Event) -> None:
        self.study, self.now, self.stop, self._progress = study, study.now, stop, progress
        self.archive = study.archive

    def tell(self, text: str) -> None:
        self._progress(Note(text))

    def wave(self, name: str | None) -> WaveResult:
        with self.archive.read() as reader:
            under_way = open_wave(reader)
            named = None if name is None else plan_of(reader, name)
        if named and not (under_way and under_way.plan.name == name):
            self.tell(f"Wave {name} is closed already, so nothing was asked.")
            return self.result(named)
        if under_way and self.now() >= under_way.plan.deadline:
            self.tell(f"Wave {under_way.plan.name} has passed its deadline.")
            self.close(under_way.plan)
            return self.wave(name)
        if under_way and name in (None, under_way.plan.name):
            self.tell(f"Resuming wave {under_way.plan.name}.")
            self._mention_edits(under_way.plan)
        else:
            # Planned first, so that a wave is not given up for one that cannot start.
            new = self.plan(name)
            if under_way:
                self.close(under_way.plan)
            under_way = self.open(new)
        self.capture(under_way, paced=False)
        return self.result(under_way.plan)

    def plan(self, name: str | None) -> WavePlan:
        settings, now = self.study.settings, self.now()
        if not settings.engines:
            raise BadInput(
                f"{self.study.settings_file} has no engine to ask. Add one, such as "
                '[engines.practice] with preset = "practice-steady".'
            )
        with self.archive.read() as reader:
            captured = captured_waves(reader)
            taken = {*captured, *distinct_values(reader, "wave")}
        name = _free_name(name, now.astimezone(settings.schedule.zone).date(), taken)
        design, questions, setups = settings.study, self.study.questions, engines.setups(settings)
        unready = [each for each in engines.resolve(settings).values() if each.why_not_ready]
        if len(unready) == len(settings.engines):
            raise BadInput(" ".join(f"{each.name} cannot be asked: {each.why_not_ready}" for each in unready))
        for note in before_wave(self.study):
            self.tell(note)
        setups = {
            engine: setup
            for engine, setup in setups.items()
            if any(question.engines is None or engine in question.engines for question in questions)
        }
        if not setups:
            raise BadInput(
                'No engine has anything to ask. Add an API engine, or "none" to the battery\'s conditions.'
            )
        deadline = now + settings.schedule.deadline
        return WavePlan(
            name, len(captured) + 1, now, deadline, design.replicates, design.seed, questions, setups
        )

    def open(self, new: WavePlan) -> WaveProgress:
        self.tell(self._forecast(new))
        self.archive.add(new)
        return WaveProgress(new)

    def _forecast(self, new: WavePlan) -> str:
        with self.archive.read() as reader:
            usual = usual_seconds(reader)
        known = engines.resolve(self.study.settings)
        seconds, notes = [new.window_seconds * (1 - 1 / new.replicates)], ""
        for name, draws in new.planned.items():
            seconds.append(draws * known[name].seconds_per_draw(usual.get(name)))
            if (cap := known[name].settings.daily_cap) and draws > cap:
                notes += (
                    f"\nAt its daily cap, {name} needs {math.ceil(draws / cap)} days. "
                    f"The wave closes on {self.local(new.deadline)}."
                )
        guess = " (a guess, until each engine has been timed)" if new.setups.keys() - usual.keys() else ""
        return (
            f"Wave {new.name}: {sum(new.planned.values()):,} draws on {', '.join(new.setups)}, "
            f"about {_duration(max(seconds))}{guess}.{notes}{self._cost_forecast(new)}"
        )

    def _cost_forecast(self, new: WavePlan) -> str:
        settings = self.study.settings
        apis = [name for name in new.planned if isinstance(settings.engines[name], ApiEngine)]
        if not apis:
            return ""
        with self.archive.read() as reader:
            prices, month = dollars_per_draw(reader, settings), this_month(self.study, reader)
        cost = Money.total(prices[name].times(new.planned[name]) if name in prices else None for name in apis)
        if cost is None:
            return ""
        text = f"\nIt should cost {replace(cost, is_estimate=True).worded()}."
        if month and month.limit and cost.dollars + (month.spent.dollars if month.spent else 0) > month.limit:
            text += f" That is more than the month has left, so it may stop early. {month.worded()}"
        return text

    def _mention_edits(self, frozen: WavePlan) -> None:
        settings = self.study.settings
        design = (self.study.questions, settings.study.replicates)
        if design != (frozen.questions, frozen.replicates) or settings.engines.keys() - frozen.setups.keys():
            self.tell("Edits to its questions, engines and replicates apply from the next wave on.")

    def capture(self, under_way: WaveProgress, *, paced: bool) -> None:
        """Asks what can be asked now, and closes the wave if that was all."""
        settings, frozen = self.study.settings, under_way.plan
        known = engines.resolve(settings)
        asked = [
            known[name].as_planned(frozen.setups[name]) for name in under_way.unfinished() if name in known
        ]
        reread_if_rules_changed(
            self.study.path, [known[engine.name] for engine in asked], self.tell, self.stop
        )
        engines.prepare(asked)
        planned = frozen.planned
        run = WaveRun(
            self.study.path,
            under_way,
            asked,
            paced=paced,
            zone=settings.schedule.zone,
            now=self.now,
            stop=self.stop,
            on_draws=lambda engine, done: self._progress(DrawsDone(engine, done, planned[engine])),
            tell=self.tell,
            monthly_dollars=settings.budget.monthly_dollars,
        )
        try:
            run_async(run.capture())
        finally:
            self._progress(AskingEnded())
            self.archive.flush()
        if self.now() >= frozen.deadline or not known.keys() & under_way.unfinished():
            self.close(frozen)

    def close(self, frozen: WavePlan) -> None:
        self.tell(f"Wave {frozen.name} closed as {close_wave(self.archive, frozen, self.now())}.")
        if (days := self.study.settings.evidence.screenshot_days) is not None:
            expire_screenshots(self.study.path, self.now() - timedelta(days))

    def result(self, frozen: WavePlan) -> WaveResult:
        settings = self.study.settings
        hiding = [
            each.name
            for each in engines.resolve(settings).values()
            if each.api and each.api.may_hide_citations
        ]
        with self.archive.read() as reader:
            state, counts = state_of(reader, frozen), coverage(reader, frozen)
            held = [doubt for doubt in citation_doubts(reader) if doubt.wave == frozen.name]
            stock = found_in([reader], settings).replies.filter(wave=frozen.name)
            # A notice that comes again and again is no cache.
            troubled = {reply.engine for reply in held_replies(stock)}
            return WaveResult(
                frozen.name,
                state,
                frozen.deadline,
                counted_as_failed(counts, stock, "observed"),
                held,
                walled_questions(reader, frozen),
                costs=costs_of(reader, frozen.name, settings),
                month=this_month(self.study, reader),
                caches=[
                    cache
                    for cache in caches(reader, settings)
                    if cache.wave == frozen.name and cache.engine not in troubled
                ],
                may_hide_citations=hiding,
                stock_replies=held_replies(stock),
            )

    def local(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.study.settings.schedule.zone):%a %Y-%m-%d %H:%M %Z}"


def before_wave(study: StudyFolder) -> list[str]:
    """What to know before a new wave. Refuses one that departs from the preregistration."""
    settings = study.settings
    with study.archive.read() as reader:
        edits = registration(reader).unamended(study)
        waves = stored.waves(reader)
    if edits:
        raise BadInput(
            f"Since the preregistration, {'; '.join(edit.worded() for edit in edits)}. Undo that, or "
            "record it with `driftfloor preregister --amend 'your reason'`."
        )
    delay = situation_before_wave(study, waves).delay()
    notes = [f"In this study, {delay}."] if delay else []
    return notes + browser_notes(settings)


def _free_name(name: str | None, today: date, taken: set[str]) -> str:
    if name is None:
        names = (f"{today}-{n}" if n > 1 else str(today) for n in itertools.count(1))
        return next(name for name in names if name not in taken)
    if name in taken:
        raise BadInput(f"An imported wave is called {name!r} already. Choose another name.")
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise BadInput(
            f"{name!r} cannot name a wave. Use 1 to {_LONGEST_NAME} characters, with no outer spaces."
        )
    return name


def _duration(seconds: float) -> str:
    """In the largest unit of which there are one and a half."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
