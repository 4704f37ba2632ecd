"""One question asked through the ordinary driver, with the page recorded until its reply is surely over."""

import asyncio
import time
from dataclasses import dataclass

from ...queries.outcomes import OBSERVED, Outcome
from ..browser.asking import OPEN_REQUEST_PATIENCE, Asking
from ..browser.checkup import Check, checks_of
from ..browser.client import SPARE_SECONDS, PageClient
from ..browser.tab import Failure
from ..browser.watch import LONGEST_GAP_SECONDS, Still
from ..parsing.answer_text import is_placeholder
from ..parsing.replies import read
from ..reply import Capture, Reading
from ..trouble import failure_in_reply
from .inference.doubt import CannotTell
from .inference.progress import Work, work_in
from .page.passages import letters
from .page.recorder import Recorder
from .page.recording import Recording
from .page.snapshots import Snapshot

# In multiples of quiet_seconds, how long the page must stand still before it is believed that:
SIGNALLED_PATIENCE = 1.5  # a reply is over, where a sure sign of work came and went. A wall is named sooner.
UNSIGNALLED_PATIENCE = 4  # a reply is over, with no such sign. This is waited for only here, not in waves.
UNSENT_PATIENCE = 2  # the question, still in its box, was not sent
SILENT_PATIENCE = 20  # no reply will come
# Failures that selectors which do not fit can cause. Any other is the site's, and ends the repair.
MISFITS = (Outcome.UNPARSED, Outcome.TIMED_OUT, Outcome.MISSING)


class NotSent(Exception):
    """The page did nothing with the question."""


@dataclass(frozen=True)
class Trial:
    recording: Recording
    reading: Reading | None  # None if the engine's keys could not have read anything
    checks: list[Check]


async def run_trial(client: PageClient, question: str, recorder: Recorder, idle: Snapshot | None) -> Trial:
    """Raises NotSent, and CannotTell where the site fails or puts up a wall."""
    onlooker = _Onlooker(client, recorder, idle)
    async with client.visit() as visit:
        visit.onlooker = onlooker
        asking = asyncio.create_task(visit.ask(question))
        watching = asyncio.create_task(onlooker.watch())
        try:
            await asyncio.wait([asking, watching], return_when=asyncio.FIRST_COMPLETED)
            if not asking.done() and not watching.exception() and onlooker.is_readable():
                engine = client.engine
                await asyncio.wait(
                    [asking], timeout=engine.quiet_seconds + engine.settle_seconds + SPARE_SECONDS
                )
            if not asking.done():
                await visit.keep_sign_in()
        finally:
            asking.cancel()
            watching.cancel()
            capture, watched = await asyncio.gather(asking, watching, return_exceptions=True)

    reading, checks = None, []
    if isinstance(capture, Capture):
        reading = capture.failure or read(capture.evidence or "", client.engine)
        checks = checks_of(visit.last_asking, reading)
        if checks[-1].step == "submit" and reading.outcome in MISFITS and not capture.final:
            raise NotSent
        if _is_the_sites_failure(capture, reading):
            raise CannotTell(checks[-1].step, checks[-1].detail)
    if isinstance(watched, Failure):
        raise CannotTell.after(visit.explain(watched), "answer")
    if isinstance(watched, Exception):
        raise watched
    return Trial(onlooker.recording(), reading, checks)


def _is_the_sites_failure(capture: Capture, reading: Reading) -> bool:
    return capture.sent is None or capture.final or reading.outcome not in (*OBSERVED, *MISFITS)


class _Onlooker:
    def __init__(self, client: PageClient, recorder: Recorder, idle: Snapshot | None) -> None:
        self._engine = client.engine
        self._idle = idle
        self._recorder = recorder
        self._snapshots: list[Snapshot] = []
        self._sending: asyncio.Future[Asking] = asyncio.get_running_loop().create_future()
        self._question = ""
        self._has_stopped = asyncio.Event()
        self._driver_is_done = False

    async def before_sending(self, asking: Asking, question: str) -> None:
        if self._engine.asks_by_url:
            await self._recorder.record_from_loading(asking.tab.page)
        else:
            self._snapshots = await self._recorder.collect(asking.tab.frame)
        self._question = question
        self._sending.set_result(asking)

    async def before_closing(self, capture: Capture) -> None:
        """Keeps the page open, to see whether the reply goes on after the driver has called it over."""
        self._driver_is_done = True
        reading = capture.failure or read(capture.evidence or "", self._engine)
        if not _is_the_sites_failure(capture, reading):
            await self._has_stopped.wait()

    def recording(self) -> Recording:
        if not self._snapshots:
            raise CannotTell("answer", "The page could not be watched.")
        before, *after = self._snapshots
        return Recording(self._question, before, after or [before], self._engine.prompt_box)

    def is_readable(self) -> bool:
        """Whether the driver could still finish, and is worth waiting for."""
        matched = {selector for each in self._snapshots[-1].elements for selector in each.matched}
        needs_done = self._engine.done and self._engine.preset is None
        has_answer = self._engine.no_answer or not matched.isdisjoint(self._engine.answer)
        return bool(has_answer) and not (needs_done and matched.isdisjoint(self._engine.done))

    async def watch(self) -> None:
        try:
            await self._await_end(await self._sending)
        finally:
            self._has_stopped.set()

    async def _await_end(self, asking: Asking) -> None:
        engine, still = self._engine, Still()
        deadline = time.monotonic() + engine.timeout_seconds
        has_signalled, work = False, Work.NONE
        while time.monotonic() < deadline:
            await asyncio.sleep(LONGEST_GAP_SECONDS)
            # Until the page is loaded or the button clicked, there is nothing to see.
            if asking.step != "answer" and not self._driver_is_done:
                continue
            self._snapshots += await self._recorder.collect(asking.tab.frame)
            if not self._snapshots:
                continue
            recording = self.recording()
            texts = [
                each.text for each in recording.replies_in(recording.final) if not is_placeholder(each.text)
            ]
            work = work_in(recording, self._idle or recording.before, engine.busy)
            has_signalled = has_signalled or (work is Work.SURELY and bool(texts))
            stillness = (
                still.seconds((letters("".join(texts)), work, asking.traffic.is_open)) / engine.quiet_seconds
            )
            is_active = work is not Work.NONE or asking.traffic.is_open
            if not is_active and stillness >= UNSENT_PATIENCE and _is_unsent(recording):
                raise NotSent
            if work is not Work.SURELY and stillness >= self._patience(bool(texts), is_active, has_signalled):
                return _check_for_failure(asking, texts, self._question)
        if work is Work.SURELY or self.recording().final.seconds > time.time() - engine.quiet_seconds:
            raise CannotTell("answer", f"The reply had not ended after {engine.timeout_seconds:g} s.")

    def _patience(self, has_text: bool, is_active: bool, has_signalled: bool) -> float:
        if not has_text and not self._driver_is_done:
            return float("inf") if is_active else SILENT_PATIENCE
        if is_active:
            return OPEN_REQUEST_PATIENCE
        return SIGNALLED_PATIENCE if has_signalled else UNSIGNALLED_PATIENCE


def _is_unsent(recording: Recording) -> bool:
    box = recording.box_in(recording.final)
    is_still_typed = box and box.text_field and letters(recording.question) in letters(box.text_field.value)
    return bool(is_still_typed) and not recording.new_in(recording.final)


def _check_for_failure(asking: Asking, texts: list[str], question: str) -> None:
    """The driver cannot see a failure in a reply that it has no selector for."""
    reply = " ".join(texts)
    if failure := asking.traffic.failure(reply) or failure_in_reply(reply, question):
        raise Failure(failure)
