"""One question in one tab: open, get ready, type, send, wait, keep."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote_plus

from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as StepTimeout

from ...queries.outcomes import Outcome
from ...queries.settings.pages import PageEngine
from ..parsing.answer_text import is_placeholder
from ..parsing.endings import Ending
from ..reply import Reading
from ..trouble import is_challenge_page, named
from .prompt import type_question
from .streams import Streams
from .tab import TIMERS, Failure, Glimpse, Tab, misfit
from .traffic import Traffic
from .watch import CONTROL_SECONDS, Still, Watch

LOADING_SECONDS = 60  # for the page's HTML, over a slow line
SHORTEST_STEP_SECONDS = 5  # a click on a busy machine can take this long, however short timeout_seconds is
GREETING_SECONDS = 10  # a page that is still talking by then will not stop
GREETING_QUIET_SECONDS = 2  # greetings are canned, and come with shorter gaps than replies
PRESET_BUTTON_SECONDS = 2  # a send button appears as soon as there is text; without it, Enter is pressed
OPENING_SECONDS = 3  # for what a click unfolds, which is in the page already
# In multiples of quiet_seconds, how long to wait before believing that:
EMPTY_REPLY_PATIENCE = 5  # there will be no reply, since pages say "done" between searching and writing
OPEN_REQUEST_PATIENCE = 10  # a reply is over though its request is open, which is more often a stall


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
    endings: Counter[Ending] = field(default_factory=Counter)  # of the streams of whole replies


class Asking:
    def __init__(self, page: Page, engine: PageEngine, memory: Memory, *, signed_in: bool) -> None:
        self.engine = engine
        self.tab = Tab(page, engine)
        self.traffic = Traffic(page)
        self.streams = Streams(page, memory.endings)
        self.steps: list[tuple[str, str]] = []  # those that worked, and what matched
        self.step = "open"
        self.sent: str | None = None
        self.signals: set[str] = set()  # which of busy and done were seen
        self.before_sending: Callable[[Asking, str], Awaitable[None]] | None = None
        self._memory = memory
        self._signed_in = signed_in
        self._watch = Watch(self.tab, self.traffic)

    async def ask(self, question: str) -> bool:
        """Returns once the reply is over, saying whether the page signalled that. Raises Failure."""
        if self.engine.preset is None:  # a public site is never idle, and its pause dwarfs what this saves
            await self.tab.page.add_init_script(TIMERS)
        if self.engine.asks_by_url:
            await self.streams.listen(await self.tab.devtools())
            if self.before_sending:
                await self.before_sending(self, question)
            self.traffic.watch(question)
            self.tab.question = self.sent = question
        await self.open(question)
        if not self.engine.asks_by_url:
            await self._get_ready()
            await self._send(await self._type(question))
        self.step = "answer"
        signalled = await self._wait_for_end()
        if ending := self.streams.ending:
            self._memory.endings[ending] += 1
        if self._watch.glimpse.reply:
            self._memory.replies.update(
                hash(text) for text in set(self._watch.glimpse.texts) - {"", *self.tab.old}
            )
            await self._expand()
            if self.engine.open_chips and (chips := self._watch.glimpse.shown.get("chips")):
                await self._open_chips(chips)
        return signalled

    @property
    def may_have_drawn_the_wall(self) -> bool:
        """A wall that was there before the question, or that challenges the browser, is not about it."""
        glimpse = self._watch.glimpse
        is_challenge = "challenge" in glimpse.shown or is_challenge_page(self.tab.page.url, glimpse.title)
        return self.sent is not None and not is_challenge

    async def open(self, question: str = "") -> None:
        """Loads the page, and clicks what the engine's keys say must be clicked before there is a chat."""
        await self.tab.page.goto(
            address(self.engine, question), wait_until="domcontentloaded", timeout=self._ms(LOADING_SECONDS)
        )
        self._passed(f"HTTP {self.traffic.page_status}")
        if not self.engine.asks_by_url:
            await self._prepare()

    def _passed(self, detail: str) -> None:
        self.steps.append((self.step, detail))

    def _ms(self, seconds: float) -> float:
        return 1000 * max(min(seconds, self.engine.timeout_seconds), SHORTEST_STEP_SECONDS)

    async def _require(self, key: str) -> Locator:
        self.step = key
        if not (selector := await self._watch.find(key)):
            raise self._lacking(key)
        self._passed(selector)
        return self.tab.visible(selector).first

    def _lacking(self, key: str) -> Failure:
        if "signed_out" in self._watch.glimpse.shown:
            return Failure(named(Outcome.LOGIN_REQUIRED, "it offers a sign-in and no chat"))
        return misfit(f"{key} = {getattr(self.engine, key)} matches nothing visible on the page.")

    async def _is_clickable(self, target: Locator) -> bool:
        try:
            await target.click(trial=True, timeout=self._ms(SHORTEST_STEP_SECONDS))
        except StepTimeout:
            await self._watch.find("prompt_box", self.engine.quiet_seconds)  # raises if a wall is in the way
            await self.tab.page.keyboard.press("Escape")  # a promotion may lie over the page
            return False
        return True

    async def _click(self, target: Locator) -> None:
        await self._is_clickable(target)
        await target.click(timeout=self._ms(CONTROL_SECONDS))

    async def _prepare(self) -> None:
        if self.engine.new_chat:
            await self._click(await self._require("new_chat"))
        for selector in self.engine.prepare:
            self.step = "prepare"
            async for _ in self._watch.glimpses():
                if await self.tab.visible(selector).count():
                    break
            else:
                raise misfit(f"prepare = {selector!r} matches nothing visible on the page.")
            await self._click(self.tab.visible(selector).first)
            self._passed(selector)

    async def _get_ready(self) -> None:
        await self._require("prompt_box")
        if self.engine.private_mode:
            await self._go_private()
        await self._await_greetings()

    async def _go_private(self) -> None:
        self.step = "private_mode"
        switched = False
        # A guest has no account in which one draw could be remembered for the next.
        async for glimpse in self._watch.glimpses():
            if "private_mode" in glimpse.shown:
                return self._passed(glimpse.shown["private_mode"])
            if "private_switch" in glimpse.shown and not switched:
                await self._click(self.tab.visible(glimpse.shown["private_switch"]).first)
                switched = True
            elif not switched and (not self._signed_in or "signed_out" in glimpse.shown):
                return self._passed("not needed for a guest")
        if self._signed_in:
            raise misfit(
                f"The private mode could not be confirmed, so nothing was asked: private_mode = "
                f"{self.engine.private_mode} matches nothing. Correct it, or set it to [] to go without."
            )

    async def _await_greetings(self) -> None:
        """Lets the page finish what it says unasked. Only the first load has to wait for silence."""
        known, still = self._memory.greetings, Still()
        quiet = min(self.engine.quiet_seconds, GREETING_QUIET_SECONDS)
        async for glimpse in self._watch.glimpses(GREETING_SECONDS):
            seconds = still.seconds((glimpse.texts, "busy" in glimpse.shown))
            if "busy" in glimpse.shown or "prompt_box" not in glimpse.shown:
                continue
            is_over = self._watch.has_been_still(seconds, quiet) and len(glimpse.texts) >= len(known or [])
            if glimpse.texts == known or is_over:
                break
        if known is None:
            self._memory.greetings = self._watch.glimpse.texts
        elif any(
            hash(text) in self._memory.replies for text in self._watch.glimpse.texts if text not in known
        ):
            self.step = "new_chat"
            raise misfit(
                "The page brought back an earlier conversation, which would colour the answer. "
                "Set new_chat to the selector of the button that starts a new one.",
                final=True,
            )

    async def _type(self, question: str) -> str:
        self.step = "type"
        if not (selector := await self._watch.find("prompt_box")):
            raise self._lacking("prompt_box")
        box = self.tab.visible(selector).first
        if self._watch.glimpse.dialogs and not await box.evaluate(
            "box => !!box.closest('dialog, [role=dialog]')"
        ):
            await self.tab.page.keyboard.press("Escape")
        text = await type_question(box, question)
        self._passed("the box holds the question")
        return text

    async def _send(self, text: str) -> None:
        self.step = "submit"
        # A preset's button may have been renamed, and Enter still sends.
        is_optional = self.engine.preset is not None
        patience = PRESET_BUTTON_SECONDS if is_optional else CONTROL_SECONDS
        button = await self._watch.find("submit", patience) if self.engine.submit else None
        if self.engine.submit and not button and not is_optional:
            raise self._lacking("submit")
        box = self.tab.visible(self._watch.glimpse.shown.get("prompt_box", self.engine.prompt_box[0])).first
        if button and not await self._is_clickable(self.tab.visible(button).first):
            # A page that was still starting may have lost or overlooked the text.
            await box.clear()
            await type_question(box, text)
            await self._watch.find("submit")
        await self.streams.listen(await self.tab.devtools())
        if self.before_sending:
            await self.before_sending(self, text)
        await self._watch.mark_sending(text, self._memory.greetings)
        if button:
            # Never tried twice: a click that timed out may still have sent the question.
            await self.tab.visible(button).first.click(timeout=self._ms(CONTROL_SECONDS))
        else:
            await box.press("Enter")
        self.sent = text
        self._passed(button or "Enter")

    async def _wait_for_end(self) -> bool:
        engine, still = self.engine, Still()
        signalled = waiting = False
        async for glimpse in self._watch.glimpses(engine.timeout_seconds):
            busy = "busy" in glimpse.shown
            self.signals.update(
                key for key, seen in (("busy", glimpse.saw_busy), ("done", glimpse.done)) if seen
            )
            reply = "" if is_placeholder(glimpse.reply) else glimpse.reply
            seconds = still.seconds(
                (glimpse.reply, glimpse.sources, busy, glimpse.done, self.traffic.is_open)
            )
            signalled = not busy and (glimpse.done if engine.done and reply else "busy" in self.signals)
            waiting = busy or bool(reply)
            await self.streams.follow(reply, glimpse.close_codes)
            if broken := self._breakage(glimpse, reply):
                if seconds >= engine.quiet_seconds:  # the page may take up the reply on a new connection
                    raise Failure(broken)
            elif not busy and self._is_over(glimpse, reply, signalled, seconds):
                if reply or "signed_out" not in glimpse.shown:
                    return signalled
                break
        if broken := self._breakage(self._watch.glimpse, self._watch.glimpse.reply):
            raise Failure(broken)
        if waiting:
            detail = f"The reply had not ended after {engine.timeout_seconds:g} s. Check busy and done."
            raise Failure(Reading(Outcome.TIMED_OUT, detail=detail))
        if "signed_out" in self._watch.glimpse.shown:
            raise self._lacking("answer")
        return signalled

    def _breakage(self, glimpse: Glimpse, reply: str) -> Reading | None:
        if cut := self.streams.failure(is_done=glimpse.done):
            return cut
        is_whole = glimpse.done or self.streams.ending is Ending.MARKED
        return None if is_whole else self.traffic.failure(reply)

    def _is_over(self, glimpse: Glimpse, reply: str, signalled: bool, still_seconds: float) -> bool:
        needed = self._patience(glimpse, reply, signalled)
        return (
            self._watch.has_been_still(still_seconds, needed)
            if signalled and reply
            else still_seconds >= needed
        )

    def _patience(self, glimpse: Glimpse, reply: str, signalled: bool) -> float:
        """How long the page must stay as it is before the reply counts as over."""
        engine = self.engine
        if not reply:
            is_over = (signalled and not self.traffic.is_open) or "no_answer" in glimpse.shown
            return EMPTY_REPLY_PATIENCE * engine.quiet_seconds if is_over else float("inf")
        if signalled and (glimpse.done or not self.traffic.is_open):
            return engine.settle_seconds
        if engine.done and engine.preset is None:
            return float("inf")
        return engine.quiet_seconds * (OPEN_REQUEST_PATIENCE if self.traffic.is_open and not signalled else 1)

    async def _expand(self) -> None:
        """Opens what hides part of the answer or its sources."""
        for selector in self.engine.expand:
            with suppress(Error):
                if await self.tab.visible(selector).count():
                    await self.tab.visible(selector).first.click(timeout=1000 * OPENING_SECONDS)
                    still = Still()
                    async for glimpse in self._watch.glimpses(self.engine.quiet_seconds):
                        if still.seconds((glimpse.reply, glimpse.sources)) >= self.engine.settle_seconds:
                            break

    async def _open_chips(self, chips: str) -> None:
        """Keeps the cards of every chip or of none, as some of the sources would pass for all of them."""
        with suppress(Error):
            for chip in await self.tab.visible(chips).all():
                await chip.click(timeout=1000 * OPENING_SECONDS)
                if not (cards := await self._watch.find("cards", OPENING_SECONDS)):
                    break
                await self.tab.keep_open_cards()
                await self.tab.page.keyboard.press("Escape")
                await self.tab.visible(cards).first.wait_for(state="hidden", timeout=1000 * OPENING_SECONDS)
            else:
                return
        await self.tab.forget_open_cards()
