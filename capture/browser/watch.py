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
from .tab import Failure, Tab, View
from .traffic import Traffic

CONTROL_SECONDS = 20  # for a box or button to appear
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
        self.view = View()  # the latest
        self._at_sending = View()
        self._troubled = Still()

    async def mark_sending(self, question: str, greetings: list[str] | None) -> None:
        """From here on, only what is new on the page concerns the question."""
        self._at_sending = self.view
        await self.tab.remember(question, list((Counter(self.view.texts) | Counter(greetings)).elements()))
        self.traffic.watch(question)

    async def views(self, seconds: float = CONTROL_SECONDS) -> AsyncIterator[View]:
        """Looks again and again, clearing pop-ups, until the time is up or a wall has come to stay."""
        start = time.monotonic()
        while True:
            is_last = time.monotonic() - start >= min(seconds, self.engine.timeout_seconds)
            view = self.view = await self.tab.look()
            trouble = self._trouble(view)
            # A check of the browser, or a redirect through a sign-in page, can pass by itself.
            has_stayed = self._troubled.seconds(trouble and trouble.outcome) >= self.engine.quiet_seconds
            if trouble and (has_stayed or is_last):
                raise Failure(trouble)
            if "dismiss" in view.shown:
                with suppress(Error):
                    await self.tab.visible(view.shown["dismiss"]).first.click(timeout=2000)
            if not trouble:
                yield view
            if is_last:
                return
            await asyncio.sleep(min(0.02 + (time.monotonic() - start) / 15, 0.2))

    def _trouble(self, view: View) -> Reading | None:
        for key, outcome in MARKED.items():
            if key in view.shown:
                return named(outcome, f"its {key.replace('_', ' ')} is on the page")
        usable = "prompt_box" in view.shown
        notices = view.dialogs if usable and not self.tab.question else view.notices
        if found := failure_in_notices([text for text in notices if text not in self._at_sending.notices]):
            return found
        was_there = "password" in self._at_sending.shown if self.tab.question else usable
        if "password" in view.shown and not was_there and not view.reply:
            return named(Outcome.LOGIN_REQUIRED, "it shows a password field")
        if usable or view.reply or "no_answer" in view.shown or "dismiss" in view.shown:
            return None
        return failure_in_address(self.tab.page.url, view.title) or failure_in_status(
            self.traffic.page_status
        )

    async def find(self, key: str, seconds: float = CONTROL_SECONDS) -> str | None:
        async for view in self.views(seconds):
            if key in view.shown:
                return view.shown[key]
        return None
