"""Capturing what is left of a wave, with its engines side by side."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta, tzinfo
from functools import partial
from pathlib import Path

import polars as pl

from ...capture.reply import Capture, Client, Reading
from ...queries.draws import IDENTITY, Draw, DrawIdentity, draws_frame
from ...queries.errors import DriftfloorError
from ...queries.files import fingerprint
from ...queries.outcomes import OBSERVED, Outcome
from ...queries.questions import Question
from ..archive import evidence
from ..archive.attempts import asked_since
from ..archive.database import Archive
from ..archive.draws import captured_draws, latest_answer_evidence
from ..archive.evidence import EvidenceKind
from ..archive.records import EngineStopped, SittingFinished, StopCause
from .draws import VERSION, planned_draw, storable, with_reading, with_usage
from .engines import Engine, clients
from .progress import WaveProgress, captured_waves
from .reparse import saved_text
from .sitting import SETTLED, Halt, Sitting, Throttle, cancel, may_be_a_questions_wall
from .spending import Spending
from .walls import Walls

FLUSH_SECONDS = 5  # few batches pile up in this time, and the file is free for nearly all of it
POLL_SECONDS = 0.2  # a stop or a deadline is noticed before a person would wonder
# How long the scheduler leaves an engine alone after its first, second, ... stop in a wave. A passing
# limit is over in an hour, and a lasting fault is still tried three times a day.
RESTS_AFTER_STOPS = [timedelta(hours=hours) for hours in (1, 2, 4, 8)]


@dataclass(frozen=True)
class _Attempt:
    number: int
    outcome: Outcome


@dataclass
class WaveRun:
    """Asks until the wave is finished, nothing more can be asked, the deadline passes or `stop` is set."""

    folder: Path
    progress: WaveProgress
    engines: list[Engine]
    paced: bool  # keep to the sittings' times, and return when none is due
    zone: tzinfo
    now: Callable[[], datetime]
    stop: threading.Event
    on_draws: Callable[[str, int], None]  # an engine, and how many of its draws are behind it
    tell: Callable[[str], None]
    monthly_dollars: float | None = None
    _at_work: set[str] = field(default_factory=set)  # the engines that are in a sitting

    def __post_init__(self) -> None:
        self._plan, self._archive = self.progress.plan, Archive(self.folder)
        with self._archive.read() as reader:
            earlier = captured_draws(reader, self._plan.name, [*IDENTITY, "outcome", "attempt", "setup"])
            today = asked_since(reader, self._midnight())
            # An engine that gave no answer in a whole wave may have changed its ways, and is learnt afresh.
            self._latest_evidence = latest_answer_evidence(reader, captured_waves(reader)[-2:])
            self._spending = Spending(reader, self.engines, self.monthly_dollars, self.zone, self.now)
        self._earlier_draws = earlier
        self._asked_at = {
            engine.name: today.filter(engine=engine.name)["captured_at"].to_list() for engine in self.engines
        }
        self._last_attempts: dict[DrawIdentity, _Attempt] = {
            identity: _Attempt(number, Outcome(outcome))
            for identity, number, outcome in zip(
                earlier.select(IDENTITY).iter_rows(), earlier["attempt"], earlier["outcome"], strict=True
            )
        }

    async def capture(self) -> None:
        async with clients(self.engines, self._plan.number, self._earlier_draws.height) as ready:
            work = [
                asyncio.create_task(self._sittings(engine, ready[engine.name])) for engine in self.engines
            ]
            tasks = [*work, asyncio.create_task(self._keep_flushing())]
            try:
                while not all(task.done() for task in work) and not self._over():
                    waiting = [task for task in tasks if not task.done()]
                    await asyncio.wait(waiting, timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                    for task in tasks:
                        if task.done():
                            task.result()  # raises what the task raised
            finally:
                await cancel(tasks)

    def _over(self) -> bool:
        return self.stop.is_set() or self.now() >= self._plan.deadline

    async def _keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            await asyncio.to_thread(self._archive.flush)

    async def _sittings(self, engine: Engine, client: Client) -> None:
        finished, pace = self.progress.finished[engine.name], Throttle(walls=self._walls_so_far(engine))
        if latest := saved_text(self.folder, self._latest_evidence.get(engine.name)):
            engine.remind(client, latest)
        while len(finished) < self._plan.replicates:
            if self.paced and self.progress.due(engine.name) > self.now():
                # The scheduler cannot start another run while a slower engine keeps this one going.
                await asyncio.sleep(POLL_SECONDS)
                if not self._at_work:
                    return
                continue
            began, replicate = self.now(), len(finished) + 1
            self._at_work.add(engine.name)
            halt = self._halt_before_asking(engine) or await self._sit(engine, client, pace, replicate)
            self._at_work.discard(engine.name)
            if self.stop.is_set():
                return
            if halt is None:
                self._archive.add(SittingFinished(self._plan.name, began, engine.name, replicate))
                finished.append(began)
                self.tell(f"  {engine.name}: sitting {replicate} of {self._plan.replicates} is done")
                continue
            self._record_stop(engine, halt)
            if not self.paced:
                return
            pace.failures.clear()
            pace.walls.begin_again()

    def _walls_so_far(self, engine: Engine) -> Walls:
        walls = Walls()
        for question in self._plan.asked_of(engine.name):
            outcome = None
            for replicate in range(1, self._plan.replicates + 1):
                identity = self._plan.name, question.intent_id, question.phrasing_id, engine.name, replicate
                if last := self._last_attempts.get(identity):
                    outcome = last.outcome
            if outcome in OBSERVED:
                walls.control = question
            elif outcome and may_be_a_questions_wall(engine, outcome):
                walls.suspects.add(question)
        return walls

    async def _sit(self, engine: Engine, client: Client, pace: Throttle, replicate: int) -> Halt | None:
        """Asks what is left of one sitting. None if that finished it."""
        planned = {
            question: planned_draw(self._plan, engine.name, question, replicate)
            for question in self._plan.order(engine.name, replicate)
        }
        unasked, failed = [], []
        for question, draw in planned.items():
            last = self._last_attempts.get(draw.identity)
            if last is None:
                unasked.append(question)
            elif last.outcome not in SETTLED:
                failed.append(question)
        left = unasked + failed

        def report_progress() -> None:
            self.on_draws(engine.name, replicate * len(planned) - len(left))

        async def store(question: Question, capture: Capture, seconds: float) -> Reading:
            if capture.failure and self.stop.is_set():
                # Ctrl-C reaches the browser too, and what it breaks is no fault of the engine's.
                return capture.failure
            write = partial(self._store, engine, question, planned[question], capture, seconds)
            reading = await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, write))
            if reading.outcome in SETTLED:
                left.remove(question)
            report_progress()
            return reading

        report_progress()
        if not left:
            return None
        sitting = Sitting(
            engine,
            pace,
            queue=deque(left),
            has_replied=len(left) < len(planned),
            failed=set(failed),
            permit=partial(self._permit, engine),
            store=store,
            tell=self.tell,
            must_go_singly=partial(self._spending.is_untried, engine),
        )
        async with AsyncExitStack() as stack:
            try:
                visit = await stack.enter_async_context(client.visit())
            except Exception as error:
                detail = f"it could not be opened ({str(error).strip().rstrip('.')})"
                return Halt(StopCause.ERROR, detail, names_its_fix=isinstance(error, DriftfloorError))
            return await sitting.run(visit)

    def _store(
        self, engine: Engine, question: Question, planned: Draw, capture: Capture, seconds: float
    ) -> Reading:
        """The evidence is saved before it is parsed, so that no fault of a parser can lose it."""
        page_sha256 = screenshot_sha256 = None
        if capture.evidence is not None:
            content = capture.evidence.encode(errors="replace")
            page_sha256 = evidence.save(self.folder, EvidenceKind.PAGE_OR_REPLY, content)
        if capture.screenshot:
            screenshot_sha256 = evidence.save(self.folder, EvidenceKind.SCREENSHOT, capture.screenshot)
        reading = capture.failure or engine.read(capture.evidence or "")
        last = self._last_attempts.get(planned.identity)
        # A persona is part of the set-up, so that an edit of it never passes for drift.
        persona = f"+{fingerprint(question.system)}" if question.system else ""
        draw = replace(
            with_reading(planned, reading),
            captured_at=self.now(),
            sent=storable(capture.sent),
            system_sent=capture.system_sent,
            setup=engine.setup + persona,
            seconds=seconds,
            evidence_sha256=page_sha256,
            screenshot_sha256=screenshot_sha256,
            browser=capture.browser,
            collector=VERSION,
            parser=None if capture.failure else VERSION,
            attempt=last.number + 1 if last else 1,
        )
        if engine.api and capture.evidence is not None:
            draw = with_usage(draw, capture.evidence, engine.api)
        self._archive.add_draws(draws_frame([draw]))
        self._spending.settle(draw)
        self._last_attempts[draw.identity] = _Attempt(draw.attempt, draw.outcome)
        return reading

    def _midnight(self, days_ahead: int = 0) -> datetime:
        today = self.now().astimezone(self.zone).date()
        return datetime.combine(today + timedelta(days_ahead), time(), self.zone)

    def _permit(self, engine: Engine) -> Halt | None:
        """Counts a draw that is about to be asked, unless it would pass the daily cap or monthly limit."""
        if (cap := engine.settings.daily_cap) is None:
            return self._spending.reserve(engine)
        midnight = self._midnight()
        today = [at for at in self._asked_at[engine.name] if at >= midnight]
        self._asked_at[engine.name] = today
        if len(today) >= cap:
            wait = self._midnight(days_ahead=1).timestamp() - self.now().timestamp()
            return Halt(StopCause.DAILY_CAP, f"it has had its {cap:,} draws for today", wait)
        if halt := self._spending.reserve(engine):
            return halt
        today.append(self.now())
        return None

    def _halt_before_asking(self, engine: Engine) -> Halt | None:
        if engine.why_not_ready:
            return Halt(StopCause.UNPARSED, engine.why_not_ready, names_its_fix=True)
        # One wave never mixes two set-ups. One that has given no answer yet may still be corrected.
        observed = self._earlier_draws.filter(pl.col("outcome").is_in(OBSERVED), engine=engine.name)
        if not all(map(engine.gave, observed["setup"].unique())):
            return Halt(StopCause.EDITED, "its set-up in study.toml was edited during the wave")
        return None

    def _record_stop(self, engine: Engine, halt: Halt) -> None:
        stops = self.progress.stops[engine.name]
        rest = timedelta(seconds=halt.wait_seconds or 0)
        usual = RESTS_AFTER_STOPS[min(len(stops), len(RESTS_AFTER_STOPS) - 1)]
        if halt.cause == StopCause.MONTHLY_LIMIT:
            rest = min(rest, usual)  # looking again costs nothing, and the limit may have been raised
        elif halt.cause != StopCause.DAILY_CAP:
            rest = max(rest, usual)
        reason = f"{engine.name} stopped: {storable(halt.detail.rstrip('.'))}."
        if not halt.names_its_fix:
            reason += f" {engine.remedy(halt.cause)}"
        now = self.now()
        stop = EngineStopped(self._plan.name, now, engine.name, halt.cause, reason, until=now + rest)
        stops.append(stop)
        self._archive.add(stop)
        self.tell(reason)
