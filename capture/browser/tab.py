"""One browser tab, seen through an engine's selectors."""

import base64
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playwright.async_api import CDPSession, Error, Frame, Locator, Page, ViewportSize

from ...queries.outcomes import Outcome
from ...queries.settings.pages import PageEngine
from ..parsing.saved_page import Header, compose
from ..reply import BrowserKind, Reading

DRIVER = "window[Symbol.for('driftfloor')]"
FUNCTIONS = "look, remember, supply, evidence, frameReply, keepOpenCards, forgetOpenCards"
_CODE = "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in ("look.js", "evidence.js"))
SCRIPT = f"(() => {{\n{_CODE}\n{DRIVER} = {{ {FUNCTIONS} }};\n}})()"
TIMERS = Path(__file__).with_name("timers.js").read_text("utf-8")
CHALLENGES = (
    "#captcha-form,#challenge-form,iframe[src*='challenges.cloudflare.com'],"
    "iframe[src*=captcha]:not([src*=invisible])"
)
MOST_INTERRUPTIONS = 10  # each navigation can cut one look short, and a sign-in passes through several
WINDOW: ViewportSize = {"width": 1280, "height": 900}  # a laptop's, so that sites show their desktop layout
TALLEST_PICTURE, WIDEST_PICTURE = 8000, 2000  # pixels; some ten screens, and well within what WebP holds
PICTURE_QUALITY = 30  # text is still legible, at a few kilobytes a picture


class Failure(Exception):
    """Ends a draw with a named outcome."""

    def __init__(self, reading: Reading, *, final: bool = False) -> None:
        self.reading = reading
        self.final = final


def misfit(detail: str, *, final: bool = False) -> Failure:
    return Failure(Reading(Outcome.UNPARSED, detail=detail), final=final)


@dataclass(frozen=True)
class Glimpse:
    """What the page shows at one moment."""

    # For each key, its first selector with a visible match.
    shown: dict[str, str] = field(default_factory=dict)
    title: str = ""
    texts: list[str] = field(default_factory=list)  # of all answer nodes
    reply: str = ""  # of those that reply to the question
    sources: str = ""
    saw_busy: bool = False
    done: bool = False
    close_codes: dict[str, int] = field(default_factory=dict)  # of WebSockets, by address
    idle_seconds: float = 0  # for which the page has nothing scheduled, where its timers are watched
    notices: list[str] = field(default_factory=list)
    dialogs: list[str] = field(default_factory=list)


def _selectors_by_key(engine: PageEngine) -> dict[str, list[str]]:
    lists = {key: value for key, value in engine if isinstance(value, list)}
    del lists["not_sources"]  # these are addresses
    lists["model_label"] = [selector for selector, _ in engine.model_labels]
    lists["challenge"] = [*engine.challenge, CHALLENGES]
    lists["password"] = ["input[type=password]"]
    return lists


class Tab:
    def __init__(self, page: Page, engine: PageEngine) -> None:
        self.page = page
        self.frame: Frame = page.main_frame
        self.engine = engine
        self.question = ""  # empty until it is sent
        self.old: list[str] = []
        self.browser: BrowserKind | None = None  # known once there is evidence
        self._devtools: CDPSession | None = None
        self._lines: list[str] = []
        self._foreign: list[str] = []
        self._keys = _selectors_by_key(engine)
        self._selectors = list(dict.fromkeys(s for selectors in self._keys.values() for s in selectors))

    async def devtools(self) -> CDPSession:
        self._devtools = self._devtools or await self.page.context.new_cdp_session(self.page)
        return self._devtools

    async def call(self, function: str, **more: object) -> Any:
        """Runs a function of look.js or evidence.js, after matching the selectors that need Playwright."""
        asked = {"keys": self._keys, "question": self.question, "old": self.old} | more
        for selector in self._foreign:
            await self._supply(selector)
        answer = await self.frame.evaluate(f"asked => {DRIVER} ? [{DRIVER}.{function}(asked)] : null", asked)
        if answer is None:
            await self.frame.evaluate(SCRIPT)
            return await self.call(function, **more)
        return answer[0]

    async def _supply(self, selector: str) -> None:
        try:
            await self.frame.locator(selector).evaluate_all(
                f"(nodes, s) => {DRIVER}?.supply(s, nodes)", selector
            )
        except Error as error:
            key = next(key for key, selectors in self._keys.items() if selector in selectors)
            raise await self._explained(error, key, selector) from None

    async def _explained(self, error: Error, key: str, selector: str) -> Exception:
        """A selector that fails even on a blank page, where nothing else can go wrong, is to blame."""
        async with await self.page.context.new_page() as blank:
            try:
                await blank.locator(selector).count()
            except Error:
                fix = f"{key} = {selector!r} is not a valid selector. Correct it in study.toml."
                return misfit(fix, final=True)
        return error

    async def look(self) -> Glimpse:
        for _ in range(MOST_INTERRUPTIONS):
            with suppress(Error):
                return await self._look()
        return await self._look()

    async def _look(self) -> Glimpse:
        if self.engine.frame and not await self._enter_frame(self.engine.frame):
            self.frame = self.page.main_frame  # a wall replaces the whole page
        seen = await self.call("look")
        if unknown := [selector for selector in seen.pop("foreign") if selector not in self._foreign]:
            self._foreign += unknown
            return await self._look()
        return Glimpse(**seen)

    async def _enter_frame(self, selector: str) -> bool:
        if self.frame is self.page.main_frame or self.frame.is_detached():
            try:
                holder = await self.page.query_selector(selector)
            except Error as error:
                raise await self._explained(error, "frame", selector) from None
            if not (frame := holder and await holder.content_frame()):
                return False
            self.frame = frame
        return True

    def visible(self, selector: str) -> Locator:
        return self.frame.locator(selector).filter(visible=True)

    async def remember(self, question: str, old: list[str]) -> None:
        self._lines = await self.call("remember")
        self.question, self.old = question, old

    async def keep_open_cards(self) -> None:
        await self.call("keepOpenCards", selectors=self._selectors)

    async def forget_open_cards(self) -> None:
        await self.call("forgetOpenCards")

    async def evidence(
        self, failure: Reading | None = None, *, signalled: bool = False, end_marked: bool = False
    ) -> str:
        found = await self.call(
            "evidence", selectors=self._selectors, lines=self._lines, sent=bool(self.question)
        )
        self.browser = BrowserKind.HEADLESS if found["headless"] else BrowserKind.WINDOWED
        outcome, detail = (failure.outcome, failure.detail) if failure else (None, None)
        return compose(
            Header(found["url"], self.question, self._selectors, signalled, outcome, detail, end_marked),
            found["body"],
        )

    async def screenshot(self) -> bytes | None:
        """Pictures what `evidence` kept. It leaves the rest of the page transparent."""
        box = await self.call("frameReply")
        size = self.page.viewport_size or WINDOW
        if box and box["y"] + box["height"] > box["room"]:
            # Chat pages scroll inside a pane, so only a taller window shows all of a long answer.
            height = min(int(box["height"]) + size["height"], TALLEST_PICTURE)
            await self.page.set_viewport_size({"width": size["width"], "height": height})
            box = await self.call("frameReply")
        if not box:
            return None
        x, y = max(box["x"], 0), max(box["y"], 0)
        height = min(box["y"] + box["height"], box["room"]) - y
        if self.frame is not self.page.main_frame:
            holder = await self.frame.frame_element()
            await holder.scroll_into_view_if_needed()
            left, top = await holder.evaluate(
                "e => (b => [b.x + scrollX, b.y + scrollY])(e.getBoundingClientRect())"
            )
        else:
            left, top = box["left"], box["top"]
        if height < 1:
            return None
        clip = {
            "x": x + left,
            "y": y + top,
            "width": max(min(box["width"], WIDEST_PICTURE), 1),
            "height": max(height, 1),
            "scale": 1,
        }
        # Playwright's own screenshots cannot be WebP, which is a fraction of the size.
        devtools = await self.devtools()
        picture = await devtools.send(
            "Page.captureScreenshot", {"format": "webp", "quality": PICTURE_QUALITY, "clip": clip}
        )
        return base64.b64decode(picture["data"])
