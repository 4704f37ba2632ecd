"""The browsers of one run, which its engines share."""

import asyncio
from typing import Self

from playwright.async_api import Browser, Playwright, async_playwright

from ...queries.settings.pages import PageEngine
from ..practice.engine import PracticeServer
from .chromium import has_screen, launch_options
from .client import PageClient, quietly
from .presets import resolve

CONNECTING_MS = 20_000  # a browser that is running answers at once; this allows for a slow network


async def _responds(playwright: Playwright) -> bool:
    """Whether Playwright's own process, through which every browser is driven, is still alive."""
    client = await quietly(playwright.request.new_context())  # the cheapest call that needs no browser
    if client:
        await quietly(client.dispose())
    return client is not None


class Browsers:
    """Starts nothing until an engine needs it, and starts again what has crashed."""

    def __init__(self, wave_number: int = 1, earlier_draws: int = 0) -> None:
        self._wave_number, self._earlier_draws = wave_number, earlier_draws  # for the practice engine
        self._playwright: Playwright | None = None
        self._browsers: dict[str | bool, Browser] = {}
        self._practice: PracticeServer | None = None
        self._starting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop()
        if self._practice:
            self._practice.stop()

    def client(self, name: str, engine: PageEngine) -> PageClient:
        engine = resolve(name, engine)
        if engine.url is None:
            self._practice = self._practice or PracticeServer(self._wave_number, self._earlier_draws)
            engine = engine.model_copy(update={"url": f"{self._practice.url}/{engine.preset}"})
        return PageClient(name, engine, lambda: self.browser(engine))

    async def browser(self, engine: PageEngine) -> Browser:
        headless = engine.headless or not has_screen()
        place = engine.attach or engine.remote or headless
        async with self._starting:
            if self._playwright and not await _responds(self._playwright):
                await self._stop()  # its browsers would go on saying that they are connected
            if not (place in self._browsers and self._browsers[place].is_connected()):
                self._browsers[place] = await self._start(engine, headless)
            return self._browsers[place]

    async def _start(self, engine: PageEngine, headless: bool) -> Browser:
        self._playwright = self._playwright or await async_playwright().start()
        chromium = self._playwright.chromium
        if engine.attach:
            # Playwright's defaults would take over the person's own tabs, and divert their downloads.
            return await chromium.connect_over_cdp(engine.attach, timeout=CONNECTING_MS, no_defaults=True)
        if engine.remote:
            return await chromium.connect(engine.remote, timeout=CONNECTING_MS)
        return await chromium.launch(headless=headless, **launch_options(chromium.executable_path))

    async def _stop(self) -> None:
        # Closing a browser that we only connected to leaves it running.
        for browser in self._browsers.values():
            await quietly(browser.close())
        if self._playwright:
            await quietly(self._playwright.stop())
        self._browsers, self._playwright = {}, None
