"""A sitting, which goes once through an engine's questions: pauses, retries, and knowing when to stop."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ...capture.reply import WALLS, Capture, Reading, Visit
from ...queries.outcomes import OBSERVED, Outcome
from ...queries.questions import Question
from ...queries.settings.pages import PageEngine
from ..archive.records import StopCause
from .engines import Engine
from .walls import Wall, Walls

ATTEMPTS = 3  # per question and run: a passing fault is over by then, and a lasting one costs little
FAILURES_IN_A_ROW = 5  # more than one question's attempts, so that the engine and not a question is at fault
UNPARSED_IN_A_ROW = 3  # a redesign does not pass, and each such draw has still cost the engine an answer
# Doubled with each further failure. Limits are mostly counted by the minute; other errors pass at once.
FIRST_BACKOFF_SECONDS = {Outcome.RATE_LIMITED: 10.0, Outcome.ERROR: 0.5}
LONGEST_WAIT_SECONDS = 600  # an engine that asks for more is stopped, so that nobody sits watching it
HALT_CHECK_SECONDS = 1  # a worker that is pausing notices this soon that another has halted
TURN_CHECK_SECONDS = 0.05  # and one that waits for its turn, that the draw before it is stored

# Asking again after a cut-off answer would keep only the short ones, and so bias the sample.
SETTLED = (*OBSERVED, Outcome.TRUNCATED)


@dataclass(frozen=True)
class Halt:
    """Why a sitting ends before it is finished."""

    cause: StopCause
    detail: str
    wait_seconds: float | None = None  # before the engine may be asked again
    names_its_fix: bool = False  # the detail says what to do, so the engine's usual remedy is not added


@dataclass
class Throttle:
    """What an engine's sittings share: when it may next be asked, and its latest run of failures."""

    not_before: float = 0
    failures: list[Outcome] = field(default_factory=list)
    walls: Walls = field(default_factory=Walls)

    def hold(self, seconds: float) -> None:
        self.not_before = max(self.not_before, time.monotonic() + seconds)


@dataclass
class Sitting:
    engine: Engine
    pace: Throttle
    queue: deque[Question]
    has_replied: bool  # whether the engine has replied properly in this sitting
    failed: set[Question]  # at least once
    permit: Callable[[], Halt | None]  # asked before each draw
    store: Callable[[Question, Capture, float], Awaitable[Reading]]
    tell: Callable[[str], None]
    must_go_singly: Callable[[], bool] = lambda: False
    attempts: Counter[Question] = field(default_factory=Counter)
    halt: Halt | None = None
    fruitless: Halt | None = None  # the halt that applies if the engine never replies properly
    _under_way: int = 0  # draws
    _at_the_wall: Halt | None = None  # the halt that applies if the last wall is the engine's

    async def run(self, visit: Visit) -> Halt | None:
        """None if the sitting is finished. After a halt, the draws that are under way are still stored."""
        workers = [asyncio.create_task(self._work(visit)) for _ in range(self.engine.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            await cancel(workers)
        return self.halt or (None if self.has_replied else self.fruitless)

    async def _work(self, visit: Visit) -> None:
        while self.queue and not self.halt:
            if (wait := self.pace.not_before - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, HALT_CHECK_SECONDS))
                continue
            if self._under_way and self.must_go_singly():
                await asyncio.sleep(TURN_CHECK_SECONDS)
                continue
            walls = self.pace.walls
            question = next((each for each in self.queue if each not in walls.suspects), None)
            if question is None and self._under_way:
                return  # the worker whose draw is under way goes on from what that shows
            if question is None and walls.control is None and walls.is_unexplained:
                self.halt = self._at_the_wall
                return
            self.halt = self.permit()
            if self.halt:
                return
            self._under_way += 1
            if question is None and walls.control:
                await self._ask_control(visit, walls.control)
            else:
                await self._draw(visit, question or self.queue[0])
            self._under_way -= 1

    async def _ask(self, visit: Visit, question: Question) -> Capture:
        self.pace.hold(self.engine.settings.pause_seconds)
        capture = await visit.ask(question.question, question.system)
        # Before the disk is awaited, so that no other worker slips a request in.
        self.pace.hold(max(self.engine.settings.pause_seconds, capture.retry_after_seconds or 0))
        return capture

    async def _ask_control(self, visit: Visit, control: Question) -> None:
        """With only walled questions left, an answered one shows if the engine is open. It is no draw."""
        capture = await self._ask(visit, control)
        reading = capture.failure or self.engine.read(capture.evidence or "")
        if reading.outcome in SETTLED:
            self.pace.walls.answered(control)
        else:
            self.halt = self._stopped_by(capture, reading)

    async def _draw(self, visit: Visit, question: Question) -> None:
        self.queue.remove(question)
        self.attempts[question] += 1
        began = time.monotonic()
        capture = await self._ask(visit, question)
        reading = await self.store(question, capture, time.monotonic() - began)
        if reading.outcome in SETTLED:
            self.has_replied = True
            self.pace.failures.clear()
            self.pace.walls.answered(question)
            return
        if may_be_a_questions_wall(self.engine, reading.outcome):
            halt = self._after_wall(question, capture, reading)
        else:
            if self.attempts[question] < ATTEMPTS and capture.retry:
                self.queue.append(question)
            halt = self._after_failure(question, capture, reading)
        self.halt = self.halt or halt
        detail = f"no draw of this sitting succeeded ({_why(reading)})"
        self.fruitless = Halt(StopCause(reading.outcome), detail)

    def _after_wall(self, question: Question, capture: Capture, reading: Reading) -> Halt | None:
        walls = self.pace.walls
        is_news = question not in walls.own
        wall = walls.met(question, is_certain=capture.final)
        if wall is Wall.OF_THE_QUESTION:
            if is_news:
                self.tell(
                    f"  {self.engine.name}: {question.intent_id} ({question.question!r}) keeps ending as "
                    f"{reading.outcome}, while other questions are answered. The rest go on."
                )
            return None
        self.queue.append(question)
        self._at_the_wall = self._stopped_by(capture, reading)
        return self._at_the_wall if wall is Wall.OF_THE_ENGINE else None

    def _stopped_by(self, capture: Capture, reading: Reading) -> Halt:
        # Where a browser itself met the wall, its client has added the command for signing in.
        browser_failed = isinstance(self.engine.settings, PageEngine) and capture.failure is not None
        names_its_fix = browser_failed and reading.outcome in WALLS
        return Halt(StopCause(reading.outcome), _why(reading), capture.retry_after_seconds, names_its_fix)

    def _after_failure(self, question: Question, capture: Capture, reading: Reading) -> Halt | None:
        outcome, failures = reading.outcome, self.pace.failures
        cause, wait = StopCause(outcome), capture.retry_after_seconds
        if capture.final or outcome in WALLS:
            return self._stopped_by(capture, reading)
        if wait is not None and wait > LONGEST_WAIT_SECONDS:
            return Halt(cause, f"it asks for a pause of {wait / 60:,.0f} minutes", wait)
        # Questions that always fail gather at the end of the queue, and say nothing about the engine.
        if outcome == Outcome.RATE_LIMITED or not (self.has_replied and question in self.failed):
            failures.append(outcome)
        self.failed.add(question)
        unparsed = failures[-UNPARSED_IN_A_ROW:] == [Outcome.UNPARSED] * UNPARSED_IN_A_ROW
        if unparsed or len(failures) >= FAILURES_IN_A_ROW:
            return Halt(cause, f"{len(failures)} draws in a row failed ({_why(reading)})", wait)
        if wait is None:
            doublings = max(len(failures) - 1, 0)
            self.pace.hold(FIRST_BACKOFF_SECONDS.get(outcome, 0) * 2**doublings)
        return None


def may_be_a_questions_wall(engine: Engine, outcome: Outcome) -> bool:
    """An API that refuses its key refuses it for every question."""
    return outcome in WALLS if isinstance(engine.settings, PageEngine) else outcome is Outcome.BLOCKED


async def cancel(tasks: list[asyncio.Task[None]]) -> None:
    """Cancels tasks, and waits until they have cleaned up."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _why(reading: Reading) -> str:
    return f"{reading.outcome}: {reading.detail}" if reading.detail else reading.outcome
