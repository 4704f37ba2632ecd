"""A browser engine as a client: contexts, tabs, and turning whatever happens into a Capture."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from playwright.async_api import Browser, BrowserContext, Page
from playwright.async_api import TimeoutError as StepTimeout

from ...queries.errors import DriftfloorError
from ...queries.outcomes import Outcome
from ...queries.settings.pages import PageEngine
from ..parsing.endings import Ending
from ..parsing.replies import read
from ..parsing.saved_page import SavedPage
from ..reply import WALLS, Capture, Reading
from ..trouble import QUOTED_CHARACTERS
from .asking import Asking, Memory
from .signin import SignIn
from .tab import WINDOW, Failure

T = TypeVar("T")
SPARE_SECONDS = 20  # a page stuck in a script answers no call, not even one that has a time limit
OPENING_SECONDS = 60  # for the browser to start and open a tab, on a busy machine
GETTING_READY_SECONDS = 120  # for all steps before the question is sent, each of which has a shorter limit


async def quietly(work: Awaitable[T]) -> T | None:
    """For work whose failure must not cost an answer, in a browser that may be dead or hung."""
    with suppress(Exception):
        return await asyncio.wait_for(work, SPARE_SECONDS)


class Onlooker(Protocol):
    """Watches an asking from outside, and may hold it up at these two points."""

    async def before_sending(self, asking: Asking, question: str) -> None: ...

    async def before_closing(self, capture: Capture) -> None: ...


class PageClient:
    def __init__(self, name: str, engine: PageEngine, browser: Callable[[], Awaitable[Browser]]) -> None:
        self.name = name
        self.engine = engine
        self.browser = browser
        self.memory = Memory()
        self.sign_in = SignIn(name, engine.url)

    @asynccontextmanager
    async def visit(self) -> AsyncIterator["PageVisit"]:
        visit = PageVisit(self)
        try:
            yield visit
        finally:
            await visit.end()

    def recall(self, evidence: str) -> None:
        """Learns from an earlier answer, so that a run whose very first stream is cut knows that too."""
        if SavedPage(evidence).header.end_marked:
            self.memory.endings[Ending.MARKED] += 1

    async def save_sign_in(self, context: BrowserContext) -> None:
        self.sign_in.save(await context.storage_state(indexed_db=True))


class PageVisit:
    def __init__(self, client: PageClient) -> None:
        self._client = client
        self._engine = client.engine
        self._context: BrowserContext | None = None
        self._signed_in = False
        self._spare: asyncio.Task[Page | None] | None = None  # a blank tab for the next question
        self.last_asking: Asking | None = None
        self.inspect: Callable[[Page], Awaitable[object]] | None = None  # sees the page as the draw left it
        self.onlooker: Onlooker | None = None

    async def ask(self, question: str, system: str | None = None) -> Capture:
        """A chat page has no place for a system prompt, so one goes in front of the question."""
        page = self.last_asking = None
        try:
            asking = await self.begin()
            page = asking.tab.page
            capture = await self._capture(asking, f"{system}\n\n{question}" if system else question)
            if self.onlooker:
                await self.onlooker.before_closing(capture)
            return capture
        except DriftfloorError as error:
            return Capture(failure=Reading(Outcome.ERROR, detail=str(error)), final=True)
        except Exception as error:  # Playwright reports the death of its own process as a bare Exception
            await self.close()
            return Capture(sent=self.last_asking and self.last_asking.sent, failure=self.explain(error))
        finally:
            # A context of its own keeps a page from restoring the last conversation. A public site
            # keeps its cookies for the visit, since it counts a guest's questions by them.
            if not (self._engine.preset or self._signed_in):
                await self.close()
            elif page:
                await quietly(page.close())

    async def begin(self) -> Asking:
        """A new, blank tab."""
        page = await asyncio.wait_for(self._open_page(), OPENING_SECONDS)
        self.last_asking = Asking(page, self._engine, self._client.memory, signed_in=self._signed_in)
        self.last_asking.before_sending = self.onlooker.before_sending if self.onlooker else None
        return self.last_asking

    async def keep_sign_in(self) -> None:
        """Sites replace tokens as they are used."""
        if self._signed_in and self._context and not self._engine.attach:
            await quietly(self._client.save_sign_in(self._context))

    async def _open_page(self) -> Page:
        browser = await self._client.browser()
        if self._context is None or self._context.browser is not browser:
            if self._engine.attach:
                self._context, self._signed_in = browser.contexts[0], True
            else:
                state = self._client.sign_in.load()
                self._signed_in = state is not None
                if not (self._engine.preset or self._signed_in):
                    page = await self._fresh_page(browser)
                    self._context = page.context
                    return page
                self._context = await self._new_context(browser, state)
        return await self._context.new_page()

    async def _new_context(self, browser: Browser, state: Any = None) -> BrowserContext:
        return await browser.new_context(
            storage_state=state, locale=self._engine.locale, viewport=WINDOW, accept_downloads=False
        )

    async def _fresh_page(self, browser: Browser) -> Page:
        """Opening one is a third of a draw's overhead, so the next is opened while this one is in use."""

        async def opened() -> Page:
            return await (await self._new_context(browser)).new_page()

        page = await self._take_spare()
        if page is None or page.is_closed() or page.context.browser is not browser:
            page = await opened()
        # A second window would come up over the one that is watched, and an onlooker asks only once.
        if self._engine.headless and not self.onlooker:
            self._spare = asyncio.create_task(quietly(opened()))
        return page

    async def _take_spare(self) -> Page | None:
        spare, self._spare = self._spare, None
        return await spare if spare else None

    async def end(self) -> None:
        await self.close()
        if spare := await self._take_spare():
            await quietly(spare.context.close())

    async def close(self) -> None:
        context, self._context = self._context, None
        if context and not self._engine.attach:
            await quietly(context.close())

    async def _capture(self, asking: Asking, question: str) -> Capture:
        failure, final, signalled = None, False, False
        getting_ready_seconds = min(self._engine.timeout_seconds, GETTING_READY_SECONDS) + SPARE_SECONDS / 2
        try:
            async with asyncio.timeout(getting_ready_seconds + self._engine.timeout_seconds):
                signalled = await asking.ask(question)
        except Failure as stop:
            failure, final = self.explain(stop), stop.final
        except Exception as error:
            failure = self.explain(error)
        if self.inspect:
            await quietly(self.inspect(asking.tab.page))
        keeping = asking.tab.evidence(
            failure, signalled=signalled, end_marked=asking.streams.ending is Ending.MARKED
        )
        evidence = await (quietly(keeping) if failure else asyncio.wait_for(keeping, SPARE_SECONDS))
        screenshot = await quietly(asking.tab.screenshot()) if evidence else None
        reading = failure or read(evidence or "", self._engine)
        if reading.outcome in WALLS:
            final = final or not asking.may_have_drawn_the_wall
        else:
            await self.keep_sign_in()
        limited = reading.outcome is Outcome.RATE_LIMITED
        return Capture(
            sent=asking.sent,
            evidence=evidence,
            screenshot=screenshot,
            browser=asking.tab.browser,
            failure=failure,
            retry_after_seconds=asking.traffic.retry_after_seconds if limited else None,
            final=final,
        )

    def _advise(self, reading: Reading) -> Reading:
        if reading.outcome in WALLS:
            return replace(reading, detail=f"{reading.detail}. Run `{self._client.sign_in.command}`.")
        return reading

    def explain(self, error: Exception) -> Reading:
        if isinstance(error, Failure):
            return self._advise(error.reading)
        step = self.last_asking.step if self.last_asking else "browser"
        if isinstance(error, TimeoutError | StepTimeout):
            return Reading(Outcome.TIMED_OUT, detail=f"The page did not respond in time (step: {step}).")
        # Playwright's later lines quote the page, and an address can hold a token.
        cause = (str(error).splitlines() or [type(error).__name__])[0].partition(" at http")[0]
        return Reading(
            Outcome.ERROR, detail=f"The browser failed (step: {step}): {cause[:QUOTED_CHARACTERS]}"
        )
