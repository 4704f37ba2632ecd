"""Watching a page while a draw goes on, and noticing when a wall has come up."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress

from playwright.async_api import Error

from ...queries.outcomes import Outcome
from ..reply import Reading
from ..trouble import failure_in_address, failure_in_notices, failure_in_status, named
from .tab import Failure, Glimpse, Tab
from .traffic import Traffic

CONTROL_SECONDS = 20  # for a box or button to appear
DISMISSING_MS = 2000  # a pop-up that cannot be clicked by then is tried again at the next look
# Looks come quickly at first, when a fast page is about to be ready, and slow down as the wait grows.
SHORTEST_GAP_SECONDS, LONGEST_GAP_SECONDS, GAP_PER_SECOND_WAITED = 0.02, 0.2, 1 / 15
DRAWING_SECONDS = 0.04  # for a page to draw what it has already received: two frames and a look
MARKED = {"challenge": Outcome.BLOCKED, "login_wall": Outcome.LOGIN_REQUIRED, "limit": Outcome.RATE_LIMITED}


class Still:
    """Times how long a value has stayed the same."""

    def __init__(self) -> None:
        self._value: object = self
        self._since = 0.0

    def seconds(self, value: object) -> float:
        if value != self._value:
            self._value, self._since = value, time.monotonic()
        return time.monotonic() - self._since


class Watch:
    def __init__(self, tab: Tab, traffic: Traffic) -> None:
        self.tab = tab
        self.traffic = traffic
        self.engine = tab.engine
        self.glimpse = Glimpse()  # the latest
        self._at_sending = Glimpse()
        self._troubled = Still()

    async def mark_sending(self, question: str, greetings: list[str] | None) -> None:
        """From here on, only what is new on the page concerns the question."""
        self._at_sending = self.glimpse
        await self.tab.remember(question, list((Counter(self.glimpse.texts) | Counter(greetings)).elements()))
        self.traffic.watch(question)

    async def glimpses(self, seconds: float = CONTROL_SECONDS) -> AsyncIterator[Glimpse]:
        """Looks again and again, clearing pop-ups, until the time is up or a wall has come to stay."""
        start = time.monotonic()
        while True:
            is_last = time.monotonic() - start >= min(seconds, self.engine.timeout_seconds)
            glimpse = self.glimpse = await self.tab.look()
            trouble = self._trouble(glimpse)
            # A check of the browser, or a redirect through a sign-in page, can pass by itself.
            has_stayed = self._troubled.seconds(trouble and trouble.outcome) >= self.engine.quiet_seconds
            if trouble and (has_stayed or is_last):
                raise Failure(trouble)
            if "dismiss" in glimpse.shown:
                with suppress(Error):
                    await self.tab.visible(glimpse.shown["dismiss"]).first.click(timeout=DISMISSING_MS)
            if not trouble:
                yield glimpse
            if is_last:
                return
            gap = SHORTEST_GAP_SECONDS + (time.monotonic() - start) * GAP_PER_SECOND_WAITED
            await asyncio.sleep(min(gap, LONGEST_GAP_SECONDS))

    def has_been_still(self, seconds: float, needed: float) -> bool:
        """Whether the page has stayed as it is for `needed` seconds, or is bound to."""
        is_idle = self.traffic.is_silent and self.glimpse.idle_seconds > needed - seconds
        return seconds >= needed or (is_idle and seconds >= DRAWING_SECONDS)

    def _trouble(self, glimpse: Glimpse) -> Reading | None:
        for key, outcome in MARKED.items():
            if key in glimpse.shown:
                return named(outcome, f"its {key.replace('_', ' ')} is on the page")
        usable = "prompt_box" in glimpse.shown
        notices = glimpse.dialogs if usable and not self.tab.question else glimpse.notices
        if found := failure_in_notices([text for text in notices if text not in self._at_sending.notices]):
            return found
        was_there = "password" in self._at_sending.shown if self.tab.question else usable
        if "password" in glimpse.shown and not was_there and not glimpse.reply:
            return named(Outcome.LOGIN_REQUIRED, "it shows a password field")
        if usable or glimpse.reply or "no_answer" in glimpse.shown or "dismiss" in glimpse.shown:
            return None
        return failure_in_address(self.tab.page.url, glimpse.title) or failure_in_status(
            self.traffic.page_status
        )

    async def find(self, key: str, seconds: float = CONTROL_SECONDS) -> str | None:
        async for glimpse in self.glimpses(seconds):
            if key in glimpse.shown:
                return glimpse.shown[key]
        return None
