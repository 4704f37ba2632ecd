"""Capturing what is left of a wave, with its engines side by side."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta, tzinfo
from functools import partial
from importlib.metadata import version
from pathlib import Path

import polars as pl

from ...capture.reply import Capture, Client, Reading
from ...queries.draws import IDENTITY
from ...queries.files import fingerprint
from ...queries.outcomes import OBSERVED, Outcome
from ...queries.questions import Question
from ..archive import evidence
from ..archive.database import Archive
from .engines import Engine, clients
from .plan import Standing, Stop, last_attempts
from .sitting import SETTLED, Halt, Pace, Pass, cancel

FLUSH_SECONDS = 5
VERSION = version("driftfloor")


@dataclass
class Run:
    """Asks until the wave is finished, nothing more can be asked, the deadline passes or `stop` is set."""

    folder: Path
    standing: Standing
    engines: list[Engine]
    paced: bool  # keep to the sittings' times, and return when none is due
    zone: tzinfo
    now: Callable[[], datetime]
    stop: threading.Event
    on_draws: Callable[[str, int], None]  # an engine, and how many of its draws are behind it
    tell: Callable[[str], None]
    _at_work: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._plan, self._archive = self.standing.plan, Archive(self.folder)
        with self._archive.read() as reader:
            self._stored = last_attempts(reader, self._plan.name, [*IDENTITY, "outcome", "attempt", "setup"])
            recent = reader.frame(
                "SELECT engine, captured_at FROM all_draws WHERE reading = 1 AND source IS NULL "
                "AND captured_at >= ?::TIMESTAMPTZ",
                [self._midnight().isoformat()],
            )
        self._asked_at = {e.name: recent.filter(engine=e.name)["captured_at"].to_list() for e in self.engines}
        self._last = {
            (row["engine"], row["intent_id"], row["phrasing_id"], row["replicate"]): (
                row["attempt"],
                row["outcome"],
            )
            for row in self._stored.iter_rows(named=True)
        }

    async def capture(self) -> None:
        async with clients(self.engines, self._plan.number, self._stored.height) as ready:
            work = [
                asyncio.create_task(self._sittings(engine, ready[engine.name])) for engine in self.engines
            ]
            tasks = [*work, asyncio.create_task(self._keep_flushing())]
            try:
                while not all(task.done() for task in work) and not self._over():
                    waiting = [task for task in tasks if not task.done()]
                    await asyncio.wait(waiting, timeout=0.2, return_when=asyncio.FIRST_COMPLETED)
                    for task in tasks:
                        if task.done():
                            task.result()
            finally:
                await cancel(tasks)

    def _over(self) -> bool:
        return self.stop.is_set() or self.now() >= self._plan.deadline

    async def _keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            await asyncio.to_thread(self._archive.flush)

    async def _sittings(self, engine: Engine, client: Client) -> None:
        finished, pace = self.standing.finished[engine.name], Pace()
        while len(finished) < self._plan.replicates:
            if self.paced and self.standing.due(engine.name) > self.now():
                # The scheduler cannot start another run while a slower engine keeps this one going.
                await asyncio.sleep(0.2)
                if not self._at_work:
                    return
                continue
            began, replicate = self.now(), len(finished) + 1
            self._at_work.add(engine.name)
            halt = self._edited(engine) or await self._sitting(engine, client, pace, replicate)
            self._at_work.discard(engine.name)
            if self.stop.is_set():
                return
            if halt is None:
                body = {"engine": engine.name, "replicate": replicate}
                self._archive.add_record("sitting", self._plan.name, body, began)
                finished.append(began)
                self.tell(f"  {engine.name}: sitting {replicate} of {self._plan.replicates} is done")
                continue
            self._record_stop(engine, halt)
            if not self.paced:
                return
            pace.failures.clear()

    async def _sitting(self, engine: Engine, client: Client, pace: Pace, replicate: int) -> Halt | None:
        order = self._plan.order(engine.name, replicate)
        outcomes = {q: self._last.get(_key(engine, q, replicate), (0, None))[1] for q in order}
        failed = [q for q in order if outcomes[q] not in (None, *SETTLED)]
        left = [q for q in order if outcomes[q] is None] + failed

        async def store(question: Question, capture: Capture, seconds: float) -> Reading:
            if capture.failure and self.stop.is_set():
                # Ctrl-C reaches the browser too, and what it breaks is no fault of the engine's.
                return capture.failure
            write = partial(self._store, engine, question, replicate, capture, seconds)
            reading = await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, write))
            if reading.outcome in SETTLED:
                left.remove(question)
            self.on_draws(engine.name, replicate * len(order) - len(left))
            return reading

        self.on_draws(engine.name, replicate * len(order) - len(left))
        if not left:
            return None
        one = Pass(
            engine,
            pace,
            deque(left),
            len(left) < len(order),
            set(failed),
            partial(self._permit, engine),
            store,
        )
        async with AsyncExitStack() as stack:
            try:
                sitting = await stack.enter_async_context(client.visit())
            except Exception as error:
                return Halt(Outcome.ERROR, f"it could not be opened ({str(error).strip().rstrip('.')})")
            return await one.run(sitting)

    def _store(
        self, engine: Engine, question: Question, replicate: int, capture: Capture, seconds: float
    ) -> Reading:
        draw = self._plan.draw(engine.name, question, replicate)
        if capture.evidence is not None:
            content = capture.evidence.encode(errors="replace")
            draw["evidence_sha256"] = evidence.save(self.folder, "evidence", content)
        if capture.screenshot:
            draw["screenshot_sha256"] = evidence.save(self.folder, "screenshot", capture.screenshot)
        reading = capture.failure or engine.read(capture.evidence or "")
        key = _key(engine, question, replicate)
        attempt = self._last.get(key, (0, None))[0] + 1
        draw |= columns_of(reading) | {
            "captured_at": self.now(),
            "sent": _storable(capture.sent),
            "system_sent": capture.system_sent,
            # A persona is part of the set-up, so that an edit of it never passes for drift.
            "setup": engine.setup + (f"+{fingerprint(question.system)}" if question.system else ""),
            "seconds": seconds,
            "collector": VERSION,
            "parser": None if capture.failure else VERSION,
            "attempt": attempt,
        }
        self._archive.add_draws(pl.DataFrame([draw]))
        self._last[key] = (attempt, reading.outcome)
        return reading

    def _midnight(self, days_ahead: int = 0) -> datetime:
        today = self.now().astimezone(self.zone).date()
        return datetime.combine(today + timedelta(days_ahead), time(), self.zone)

    def _permit(self, engine: Engine) -> Halt | None:
        """Counts a draw that is about to be asked, unless it would pass the engine's daily cap."""
        if (cap := engine.settings.daily_cap) is None:
            return None
        midnight = self._midnight()
        today = self._asked_at[engine.name] = [at for at in self._asked_at[engine.name] if at >= midnight]
        if len(today) >= cap:
            wait = self._midnight(1).timestamp() - self.now().timestamp()
            return Halt("daily_cap", f"it has had its {cap:,} draws for today", wait)
        today.append(self.now())
        return None

    def _edited(self, engine: Engine) -> Halt | None:
        """One wave never mixes two set-ups. One that has given no answer yet may still be corrected."""
        observed = self._stored.filter(pl.col("outcome").is_in(OBSERVED), engine=engine.name)
        if not observed["setup"].str.starts_with(engine.setup).all():
            return Halt("edited", "its set-up in study.toml was edited during the wave")
        return None

    def _record_stop(self, engine: Engine, halt: Halt) -> None:
        stops = self.standing.stops[engine.name]
        wait = halt.wait_seconds or 0
        if halt.cause != "daily_cap":
            wait = max(wait, 3600 * 2 ** min(len(stops), 3))
        reason = f"{engine.name} stopped: {_storable(halt.detail.rstrip('.'))}."
        if "`driftfloor " not in reason:
            reason += f" {engine.remedy(halt.cause)}"
        stops.append(stop := Stop(halt.cause, reason, self.now() + timedelta(seconds=wait)))
        self._archive.add_record("stop", self._plan.name, {"engine": engine.name, **vars(stop)}, self.now())
        self.tell(reason)


def columns_of(reading: Reading) -> dict[str, object]:
    """The columns of a draw that a reading fills. A failure never has an answer."""
    answered = reading.outcome == Outcome.ANSWERED
    cited = reading.citations if answered else None
    return {
        "outcome": reading.outcome.value,
        "answer": _storable(reading.answer) if answered else None,
        "citations": None if cited is None else [_storable(url) for url in cited],
        "model": _storable(reading.model),
        "detail": _storable(reading.detail),
    }


def _storable(text: str | None) -> str | None:
    """JSON and JavaScript can hold half of an emoji, which UTF-8 cannot."""
    return text and text.encode(errors="replace").decode()


def _key(engine: Engine, question: Question, replicate: int) -> tuple[str, str, str, int]:
    return engine.name, question.intent_id, question.phrasing_id, replicate
