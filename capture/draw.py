"""One question in one tab: open, get ready, type, send, wait, keep."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote_plus

from playwright.async_api import Error, Locator, Page

from ..queries.outcomes import Outcome
from ..queries.pages import PageEngine
from .prose import is_placeholder
from .reply import Reading
from .tab import Failure, Tab, View, misfit
from .traffic import Traffic
from .trouble import failure_in_address, failure_in_notices, failure_in_status, named

CONTROL_SECONDS = 20  # for a box or button to appear
GREETING_SECONDS = 10
WALLS = {"challenge": Outcome.BLOCKED, "login_wall": Outcome.LOGIN_REQUIRED, "limit": Outcome.RATE_LIMITED}


def address(engine: PageEngine, question: str = "") -> str:
    language, *rest = (engine.locale or "en-US").split("-")
    values = {"question": question, "language": language, "country": rest[-1].lower() if rest else ""}
    return re.sub(
        r"\{(question|language|country)\}", lambda key: quote_plus(values[key[1]]), engine.url or ""
    )


@dataclass
class Memory:
    """What earlier draws have taught about an engine's page."""

    greetings: list[str] | None = None
    replies: set[int] = field(default_factory=set)  # hashes


class Still:
    """Times how long a value has stayed the same."""

    def __init__(self) -> None:
        self._value: object = self
        self._since = 0.0

    def seconds(self, value: object) -> float:
        if value != self._value:
            self._value, self._since = value, time.monotonic()
        return time.monotonic() - self._since


class Draw:
    def __init__(self, page: Page, engine: PageEngine, memory: Memory, *, signed_in: bool) -> None:
        self.engine = engine
        self.tab = Tab(page, engine)
        self.traffic = Traffic(page)
        self.steps: list[tuple[str, str]] = []  # those that worked, and what matched
        self.step = "open"
        self.sent: str | None = None
        self._memory = memory
        self._signed_in = signed_in
        self._view = View()
        self._standing_notices: list[str] = []
        self._troubled = Still()

    async def ask(self, question: str) -> bool:
        """Returns once the reply is over, saying whether the page signalled that. Raises Failure."""
        page = self.tab.page
        if self.engine.asks_by_url:
            self.traffic.watch(question)
            self.tab.question = self.sent = question
        await page.goto(address(self.engine, question), wait_until="domcontentloaded", timeout=self._ms(60))
        self._passed(f"HTTP {self.traffic.page_status}")
        if not self.engine.asks_by_url:
            await self._get_ready()
            await self._send(await self._type(question))
        self.step = "answer"
        signalled = await self._wait_for_end()
        if self._view.reply:
            self._memory.replies.update(hash(text) for text in set(self._view.texts) - {"", *self.tab.old})
            await self._reveal()
        return signalled

    def _passed(self, detail: str) -> None:
        self.steps.append((self.step, detail))

    def _ms(self, seconds: float) -> float:
        return 1000 * max(min(seconds, self.engine.timeout_seconds), 5)

    async def _views(self, seconds: float) -> AsyncIterator[View]:
        """Looks again and again, clearing pop-ups, until the time is up or a wall has come to stay."""
        start = time.monotonic()
        while True:
            is_last = time.monotonic() - start >= seconds
            view = self._view = await self.tab.look()
            trouble = self._trouble(view)
            # A check of the browser, or a redirect through a sign-in page, can pass by itself.
            if self._troubled.seconds(trouble and trouble.outcome) >= self.engine.quiet_seconds or is_last:
                if trouble:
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
        for key, outcome in WALLS.items():
            if key in view.shown:
                return named(outcome, f"its {key.replace('_', ' ')} is on the page")
        usable = "prompt_box" in view.shown
        notices = view.dialogs if usable and not self.sent else view.notices
        if found := failure_in_notices([text for text in notices if text not in self._standing_notices]):
            return found
        if not view.reply and "password" in view.shown and (self.sent or not usable):
            if "password" not in self._standing_notices:
                return named(Outcome.LOGIN_REQUIRED, "it shows a password field")
        if usable or view.reply or "no_answer" in view.shown or "dismiss" in view.shown:
            return None
        return failure_in_address(self.tab.page.url, view.title) or failure_in_status(
            self.traffic.page_status
        )

    async def _find(self, key: str, seconds: float = CONTROL_SECONDS) -> str | None:
        async for view in self._views(min(seconds, self.engine.timeout_seconds)):
            if key in view.shown:
                return view.shown[key]
        return None

    async def _require(self, key: str) -> Locator:
        self.step = key
        if not (selector := await self._find(key)):
            raise self._lacking(key)
        self._passed(selector)
        return self.tab.visible(selector).first

    def _lacking(self, key: str) -> Failure:
        if "signed_out" in self._view.shown:
            return Failure(named(Outcome.LOGIN_REQUIRED, "it offers a sign-in and no chat"))
        return misfit(f"{key} = {getattr(self.engine, key)} matches nothing visible on the page.")

    async def _click(self, target: Locator) -> None:
        try:
            await target.click(timeout=self._ms(5))
        except Error:
            async for _ in self._views(self.engine.quiet_seconds):
                await self.tab.page.keyboard.press("Escape")  # a promotion may lie over the page
                break
            await target.click(timeout=self._ms(10))

    async def _get_ready(self) -> None:
        if self.engine.new_chat:
            await self._click(await self._require("new_chat"))
        for selector in self.engine.prepare:
            self.step = "prepare"
            async for _ in self._views(min(CONTROL_SECONDS, self.engine.timeout_seconds)):
                if await self.tab.visible(selector).count():
                    break
            else:
                raise misfit(f"prepare = {selector!r} matches nothing visible on the page.")
            await self._click(self.tab.visible(selector).first)
            self._passed(selector)
        await self._require("prompt_box")
        if self.engine.private_mode:
            await self._go_private()
        await self._await_greetings()

    async def _go_private(self) -> None:
        self.step = "private_mode"
        switched = False
        # A guest has no account in which one draw could be remembered for the next.
        async for view in self._views(min(CONTROL_SECONDS, self.engine.timeout_seconds)):
            if "private_mode" in view.shown:
                return self._passed(view.shown["private_mode"])
            if "private_switch" in view.shown and not switched:
                await self._click(self.tab.visible(view.shown["private_switch"]).first)
                switched = True
            elif not switched and (not self._signed_in or "signed_out" in view.shown):
                return self._passed("not needed for a guest")
        if self._signed_in:
            raise misfit(
                f"The private mode could not be confirmed, so nothing was asked: private_mode = "
                f"{self.engine.private_mode} matches nothing. Correct it, or set it to [] to go without."
            )

    async def _await_greetings(self) -> None:
        """Lets the page finish what it says unasked. Only the first load has to wait for silence."""
        known, still, quiet = self._memory.greetings, Still(), min(self.engine.quiet_seconds, 2)
        async for view in self._views(min(GREETING_SECONDS, self.engine.timeout_seconds)):
            seconds = still.seconds((view.texts, "busy" in view.shown))
            if "busy" in view.shown or "prompt_box" not in view.shown:
                continue
            if view.texts == known or (seconds >= quiet and len(view.texts) >= len(known or [])):
                break
        if known is None:
            self._memory.greetings = self._view.texts
        elif any(hash(text) in self._memory.replies for text in self._view.texts if text not in known):
            self.step = "new_chat"
            raise misfit(
                "The page brought back an earlier conversation, which would colour the answer. "
                "Set new_chat to the selector of the button that starts a new one.",
                final=True,
            )

    async def _type(self, question: str) -> str:
        self.step = "type"
        if not (selector := await self._find("prompt_box")):
            raise self._lacking("prompt_box")
        box, keyboard = self.tab.visible(selector).first, self.tab.page.keyboard
        if self._view.dialogs and not await box.evaluate("box => !!box.closest('dialog, [role=dialog]')"):
            await keyboard.press("Escape")
        text = question.replace("\r\n", "\n")
        if "\n" in text and await box.evaluate("box => box.localName === 'input'"):
            text = " ".join(text.split())  # such a box cannot hold a line break; `sent` records it
        await box.fill(text, timeout=self._ms(CONTROL_SECONDS))
        if not await _holds(box, text):
            # Some editors take a line break only from the keyboard.
            await box.press("ControlOrMeta+a")
            await keyboard.press("Delete")
            for number, line in enumerate(text.split("\n")):
                if number:
                    await keyboard.press("Shift+Enter")
                await keyboard.insert_text(line)
            if not await _holds(box, text):
                detail = "The prompt box changed or shortened the question, so it was not sent."
                raise Failure(Reading(Outcome.ERROR, detail=detail))
        self._passed("the box holds the question")
        return text

    async def _send(self, text: str) -> None:
        self.step = "submit"
        # A preset's button may have been renamed, and Enter still sends.
        is_optional = self.engine.preset is not None
        button = self.engine.submit and await self._find("submit", 2 if is_optional else CONTROL_SECONDS)
        if self.engine.submit and not button and not is_optional:
            raise self._lacking("submit")
        view = self._view
        self._standing_notices = [*view.notices, *view.shown.keys() & {"password"}]
        await self.tab.remember(
            text, list((Counter(view.texts) | Counter(self._memory.greetings)).elements())
        )
        self.traffic.watch(text)
        if button:
            await self._click(self.tab.visible(button).first)
        else:
            await self.tab.visible(view.shown.get("prompt_box", self.engine.prompt_box[0])).first.press(
                "Enter"
            )
        self.sent = text
        self._passed(button or "Enter")

    async def _wait_for_end(self) -> bool:
        engine, still = self.engine, Still()
        saw_busy = signalled = waiting = False
        async for view in self._views(engine.timeout_seconds):
            busy, saw_busy = "busy" in view.shown, saw_busy or view.saw_busy
            reply = "" if is_placeholder(view.reply) else view.reply
            seconds = still.seconds((view.reply, view.sources, busy, view.done, self.traffic.is_open))
            signalled = not busy and (view.done if engine.done and reply else saw_busy)
            waiting = busy or bool(reply)
            broken = self.traffic.failure(reply)
            if broken and not view.done:
                if seconds >= engine.quiet_seconds:
                    raise Failure(broken)
            elif not busy and seconds >= self._patience(view, reply, signalled):
                if reply or "signed_out" not in view.shown:
                    return signalled
                break
        if broken := self.traffic.failure(self._view.reply):
            raise Failure(broken)
        if waiting:
            detail = f"The reply had not ended after {engine.timeout_seconds:g} s. Check busy, done and timeout_seconds."
            raise Failure(Reading(Outcome.TIMED_OUT, detail=detail))
        if "signed_out" in self._view.shown:
            raise self._lacking("answer")
        return signalled

    def _patience(self, view: View, reply: str, signalled: bool) -> float:
        """How long the page must stay as it is before the reply counts as over."""
        engine = self.engine
        if not reply:
            is_over = (signalled and not self.traffic.is_open) or "no_answer" in view.shown
            return 5 * engine.quiet_seconds if is_over else float("inf")
        if signalled and (view.done or not self.traffic.is_open):
            return engine.settle_seconds
        if engine.done and engine.preset is None:
            return float("inf")
        # A reply whose request is still open has more likely stalled than ended.
        return engine.quiet_seconds * (10 if self.traffic.is_open and not signalled else 1)

    async def _reveal(self) -> None:
        """Opens what hides part of the answer or its sources. What stays shut is read as missing."""
        for selector in self.engine.expand:
            with suppress(Error):
                if await self.tab.visible(selector).count():
                    await self.tab.visible(selector).first.click(timeout=3000)
                    still = Still()
                    async for view in self._views(self.engine.quiet_seconds):
                        if still.seconds((view.reply, view.sources)) >= self.engine.settle_seconds:
                            break
        if self.engine.open_chips and "chips" in self._view.shown:
            try:
                for chip in await self.tab.visible(self._view.shown["chips"]).all():
                    await chip.click(timeout=3000)
                    if not await self._find("cards", 3):
                        raise Error("no card opened")
                    await self.tab.keep_open_cards()
                    await self.tab.page.keyboard.press("Escape")
                    await self.tab.visible(self._view.shown["cards"]).first.wait_for(
                        state="hidden", timeout=3000
                    )
            except Error:
                await self.tab.call("forgetOpenCards")  # some of the sources would pass for all of them


async def _holds(box: Locator, text: str) -> bool:
    def lines(text: str) -> list[str]:
        # Editors pad with invisible characters, and draw a line as a paragraph.
        text = re.sub("[\u200b-\u200d\u2060\ufeff]", "", text)
        return [" ".join(line.split()) for line in text.splitlines() if line.strip()]

    return lines(await box.evaluate("box => box.value ?? box.innerText")) == lines(text)
