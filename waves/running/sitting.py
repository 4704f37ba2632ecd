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

ATTEMPTS = 3  # per question and run: a passing fault is over by then, and a lasting one costs little
FAILURES_IN_A_ROW = 5  # more than one question's attempts, so that the engine and not a question is at fault
UNPARSED_IN_A_ROW = 3  # a redesign does not pass, and each such draw has still cost the engine an answer
# Doubled with each further failure. Limits are mostly counted by the minute; other errors pass at once.
FIRST_BACKOFF_SECONDS = {Outcome.RATE_LIMITED: 10.0, Outcome.ERROR: 0.5}
LONGEST_WAIT_SECONDS = 600  # an engine that asks for more is stopped, so that nobody sits watching it
HALT_CHECK_SECONDS = 1  # a worker that is pausing notices this soon that another has halted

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
class Pace:
    """What an engine's sittings share: when it may next be asked, and its latest run of failures."""

    not_before: float = 0
    failures: list[Outcome] = field(default_factory=list)

    def hold(self, seconds: float) -> None:
        self.not_before = max(self.not_before, time.monotonic() + seconds)


@dataclass
class Sitting:
    engine: Engine
    pace: Pace
    queue: deque[Question]
    has_replied: bool  # whether the engine has replied properly in this sitting
    failed: set[Question]  # at least once
    permit: Callable[[], Halt | None]  # asked before each draw
    store: Callable[[Question, Capture, float], Awaitable[Reading]]
    attempts: Counter[Question] = field(default_factory=Counter)
    halt: Halt | None = None
    fruitless: Halt | None = None  # the halt that applies if the engine never replies properly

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
            self.halt = self.permit()
            if self.halt:
                return
            question = self.queue.popleft()
            self.attempts[question] += 1
            self.pace.hold(self.engine.settings.pause_seconds)
            began = time.monotonic()
            capture = await visit.ask(question.question, question.system)
            # Before the disk is awaited, so that no other worker slips a request in.
            self.pace.hold(max(self.engine.settings.pause_seconds, capture.retry_after_seconds or 0))
            reading = await self.store(question, capture, time.monotonic() - began)
            if reading.outcome in SETTLED:
                self.has_replied = True
                self.pace.failures.clear()
                continue
            if self.attempts[question] < ATTEMPTS and capture.retry:
                self.queue.append(question)
            self.halt = self.halt or self._after_failure(question, capture, reading)
            detail = f"no draw of this sitting succeeded ({_why(reading)})"
            self.fruitless = Halt(StopCause(reading.outcome), detail)

    def _after_failure(self, question: Question, capture: Capture, reading: Reading) -> Halt | None:
        outcome, failures = reading.outcome, self.pace.failures
        cause, wait = StopCause(outcome), capture.retry_after_seconds
        if capture.final or outcome in WALLS:
            # Where a browser itself met the wall, its client has added the command for signing in.
            browser_failed = isinstance(self.engine.settings, PageEngine) and capture.failure is not None
            return Halt(cause, _why(reading), wait, names_its_fix=browser_failed and outcome in WALLS)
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


async def cancel(tasks: list[asyncio.Task[None]]) -> None:
    """Cancels tasks, and waits until they have cleaned up."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _why(reading: Reading) -> str:
    return f"{reading.outcome}: {reading.detail}" if reading.detail else reading.outcome
