"""One pass over an engine's questions: pauses, retries, and knowing when to stop."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ...capture.reply import WALLS, Capture, Reading, Visit
from ...queries.outcomes import OBSERVED, Outcome
from ...queries.questions import Question
from .engines import Engine

ATTEMPTS = 3
FAILURES_IN_A_ROW = 5
UNPARSED_IN_A_ROW = 3
FIRST_BACKOFF_SECONDS = {Outcome.RATE_LIMITED: 10.0, Outcome.ERROR: 0.5}
LONGEST_WAIT_SECONDS = 600

# Asking again after a cut-off answer would keep only the short ones, and so bias the sample.
SETTLED = (*OBSERVED, Outcome.TRUNCATED)


@dataclass(frozen=True)
class Halt:
    cause: str
    detail: str
    wait_seconds: float | None = None


@dataclass
class Pace:
    """What an engine's sittings share: when it may next be asked, and its latest run of failures."""

    not_before: float = 0
    failures: list[Outcome] = field(default_factory=list)

    def hold(self, seconds: float) -> None:
        self.not_before = max(self.not_before, time.monotonic() + seconds)


@dataclass
class Pass:
    engine: Engine
    pace: Pace
    queue: deque[Question]
    works: bool  # whether the engine has replied properly in this sitting
    failed: set[Question]
    permit: Callable[[], Halt | None]
    store: Callable[[Question, Capture, float], Awaitable[Reading]]
    attempts: Counter[Question] = field(default_factory=Counter)
    halt: Halt | None = None
    fruitless: Halt | None = None  # the halt that applies if the engine never replies properly

    async def run(self, sitting: Visit) -> Halt | None:
        """None if the sitting is finished. After a halt, the draws that are under way are still stored."""
        workers = [asyncio.create_task(self._work(sitting)) for _ in range(self.engine.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            await cancel(workers)
        return self.halt or (None if self.works else self.fruitless)

    async def _work(self, sitting: Visit) -> None:
        while self.queue and not self.halt:
            if (wait := self.pace.not_before - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 1))
                continue
            self.halt = self.permit()
            if self.halt:
                return
            question = self.queue.popleft()
            self.attempts[question] += 1
            self.pace.hold(self.engine.settings.pause_seconds)
            began = time.monotonic()
            capture = await sitting.ask(question.question, question.system)
            # Before the disk is awaited, so that no other worker slips a request in.
            self.pace.hold(max(self.engine.settings.pause_seconds, capture.retry_after_seconds or 0))
            reading = await self.store(question, capture, time.monotonic() - began)
            if reading.outcome in SETTLED:
                self.works = True
                self.pace.failures.clear()
                continue
            if self.attempts[question] < ATTEMPTS and capture.retry:
                self.queue.append(question)
            self.halt = self.halt or self._after_failure(question, capture, reading)
            self.fruitless = Halt(reading.outcome, f"no draw of this sitting succeeded ({_why(reading)})")

    def _after_failure(self, question: Question, capture: Capture, reading: Reading) -> Halt | None:
        outcome, failures = reading.outcome, self.pace.failures
        wait = capture.retry_after_seconds
        if capture.final or outcome in WALLS:
            return Halt(outcome, _why(reading), wait)
        if wait is not None and wait > LONGEST_WAIT_SECONDS:
            return Halt(outcome, f"it asks for a pause of {wait / 60:,.0f} minutes", wait)
        # Questions that always fail gather at the end of the queue, and say nothing about the engine.
        if outcome == Outcome.RATE_LIMITED or not (self.works and question in self.failed):
            failures.append(outcome)
        self.failed.add(question)
        unparsed = failures[-UNPARSED_IN_A_ROW:] == [Outcome.UNPARSED] * UNPARSED_IN_A_ROW
        if unparsed or len(failures) >= FAILURES_IN_A_ROW:
            return Halt(outcome, f"{len(failures)} draws in a row failed ({_why(reading)})", wait)
        if wait is None:
            self.pace.hold(FIRST_BACKOFF_SECONDS.get(outcome, 0) * 2 ** max(len(failures) - 1, 0))
        return None


async def cancel(tasks: list[asyncio.Task[None]]) -> None:
    """Cancels tasks, and waits until they have cleaned up."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _why(reading: Reading) -> str:
    return f"{reading.outcome}: {reading.detail}" if reading.detail else reading.outcome
