"""Taking snapshots of a live page."""

import json
from contextlib import suppress
from itertools import chain
from pathlib import Path

from playwright.async_api import ElementHandle, Error, Frame, Page

from ....queries.settings.pages import PageEngine
from .snapshots import Snapshot

RECORDER = "window[Symbol.for('driftfloor recorder')]"
FUNCTIONS = "describePage, numberOf, startRecording, collect, foreignAmong, supply"
_FILES = ("../../browser/look.js", "snapshot.js", "recorder.js")
_CODE = "\n".join((Path(__file__).parent / name).read_text("utf-8") for name in _FILES)
SCRIPT = f"void ({RECORDER} ??= (() => {{\n{_CODE}\nreturn {{ {FUNCTIONS} }};\n}})());"
# The engine's own selectors for these keys are followed, to learn which of them still work.
FOLLOWED_KEYS = (
    *("prompt_box", "submit", "busy", "done"),
    *("answer", "remove", "omit", "citations", "chips", "cards"),
)


class Recorder:
    def __init__(self, *engines: PageEngine) -> None:
        lists = (getattr(engine, key) for engine in engines for key in FOLLOWED_KEYS)
        self._selectors = list(dict.fromkeys(chain.from_iterable(lists)))

    async def snapshot(self, frame: Frame) -> Snapshot:
        """The page as it is now, outside any recording."""
        await frame.evaluate(SCRIPT)
        await self._match_foreign(frame)
        return Snapshot.parse(await frame.evaluate(f"all => {RECORDER}.describePage(all)", self._selectors))

    async def record_from_loading(self, page: Page) -> None:
        start = f"{RECORDER}.startRecording({json.dumps(self._selectors)})"
        await page.add_init_script(f"{SCRIPT}\naddEventListener('DOMContentLoaded', () => {start})")

    async def collect(self, frame: Frame) -> list[Snapshot]:
        """The snapshots since the last call. The first call in a document starts the recording."""
        with suppress(Error):  # the page is between two documents
            if not await frame.evaluate(f"Boolean({RECORDER})"):
                await frame.evaluate(SCRIPT)
            await self._match_foreign(frame)
            found = await frame.evaluate(f"all => {RECORDER}.collect(all)", self._selectors)
            return [Snapshot.parse(each["page"], each["at"] / 1000) for each in found]
        return []

    async def _match_foreign(self, frame: Frame) -> None:
        """Matches the selectors that only Playwright can, and tells the page what they found."""
        for selector in await frame.evaluate(f"all => {RECORDER}.foreignAmong(all)", self._selectors):
            with suppress(Error):  # an invalid selector matches nothing, and so gets replaced
                supply = f"(nodes, selector) => {RECORDER}.supply(selector, nodes)"
                await frame.locator(selector).evaluate_all(supply, selector)


async def number_of(handle: ElementHandle) -> int:
    """The number under which the snapshots of its frame list an element."""
    return await handle.evaluate(f"element => {RECORDER}.numberOf(element)")
