"""A first visit, in which nothing is sent: where the prompt box is, and how a question could be sent."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Error, Frame, Locator, Page

from ...queries.errors import DriftfloorError
from ...queries.settings.pages import PageEngine
from ..browser.asking import GREETING_QUIET_SECONDS, SHORTEST_STEP_SECONDS, Asking
from ..browser.client import GETTING_READY_SECONDS, PageClient, quietly
from ..browser.prompt import type_question
from ..browser.tab import Failure, Tab
from ..browser.watch import LONGEST_GAP_SECONDS, Still, Watch
from .inference.composer import (
    BOX,
    FRAME,
    SEND,
    Box,
    best_box,
    boxes_in,
    could_send,
    is_search_field,
    likely_button,
    sole_selector,
    sure_button,
)
from .inference.doubt import CannotTell
from .inference.keys import Changes
from .page.recorder import Recorder, number_of
from .page.snapshots import Element, Snapshot

STARTING_SECONDS = 30  # for an app to draw its box; some frameworks take 15 on a busy machine
DOUBTFUL_BOX_PATIENCE = 3  # times the usual wait, for a better box to appear beside a bare one-line field
WAKING_SECONDS = 0.5  # for a send button to notice the text, which can take a trip to the server
NO_BOX = (
    "No prompt box was found on the page. If a button opens the chat, set new_chat to its selector; "
    "if the chat needs a sign-in, run `driftfloor login` first."
)


@dataclass(frozen=True)
class Survey:
    idle: Snapshot  # the chat before anything was typed
    ways_in: list[Changes]  # to frame, prompt_box and submit; the likeliest first


@dataclass(frozen=True)
class _Find:
    box: Box
    selector: str
    frame: Frame
    snapshot: Snapshot
    changes: Changes  # to frame and prompt_box


async def survey(client: PageClient, question: str) -> Survey:
    """Raises CannotTell at a wall, and where there is no box to be sure of."""
    async with client.visit() as visit:
        try:
            found = await asyncio.wait_for(_look_around(await visit.begin(), question), GETTING_READY_SECONDS)
            await visit.keep_sign_in()
            return found
        except (CannotTell, DriftfloorError):
            raise
        except Exception as error:  # Playwright reports the death of its own process as a bare Exception
            step = visit.last_asking.step if visit.last_asking else "browser"
            raise CannotTell.after(visit.explain(error), step) from None
        finally:
            if visit.last_asking:  # in a person's own browser, the tab would stay
                await quietly(visit.last_asking.tab.page.close())


async def _look_around(asking: Asking, question: str) -> Survey:
    engine, recorder = asking.engine, Recorder(asking.engine)
    await asking.open()
    asking.step = "prompt_box"
    found = await _await_box(asking, recorder)
    box = _first_visible(found.frame, found.selector)

    asking.step = "type"
    await type_question(box, question)
    await asyncio.sleep(WAKING_SECONDS)
    typed = await recorder.snapshot(found.frame)
    element = typed.by_number.get(await number_of(await box.element_handle()), found.box.element)
    submits = await _ways_to_send(engine, element, found, typed)
    await box.clear()  # a page may keep a draft
    ways = [{} if each == engine.submit else {"submit": each} for each in submits]
    return Survey(found.snapshot, [found.changes | way for way in ways])


def _first_visible(frame: Frame, selector: str) -> Locator:
    return frame.locator(selector).filter(visible=True).first


async def _await_box(asking: Asking, recorder: Recorder) -> _Find:
    """Waits until the page has settled on a box, or on a wall."""
    engine, page = asking.engine, asking.tab.page
    deadline = time.monotonic() + min(engine.timeout_seconds, STARTING_SECONDS)
    quiet, still = min(engine.quiet_seconds, GREETING_QUIET_SECONDS), Still()
    while True:
        found, doubt = None, CannotTell("prompt_box", NO_BOX)
        try:
            found = await _find_box(page, engine, recorder)
        except CannotTell as error:
            doubt = error
        except Error:
            if page.is_closed():  # otherwise it is between two documents
                raise
        wall = await _wall_on(asking, found)
        seconds = still.seconds((found and found.box.element.number, wall and wall.reading.outcome))
        is_last = time.monotonic() >= deadline
        if wall and (is_last or seconds >= engine.quiet_seconds):
            raise wall
        if found and not wall:
            if is_last or seconds >= quiet * (1 if found.box.is_plainly_for_chat else DOUBTFUL_BOX_PATIENCE):
                return found
        elif is_last:
            raise doubt
        await asyncio.sleep(LONGEST_GAP_SECONDS)


async def _wall_on(asking: Asking, found: _Find | None) -> Failure | None:
    """As the driver would judge it. A doubtful box does not vouch for the page."""
    is_usable = found is not None and (found.box.is_plainly_for_chat or "prompt_box" not in found.changes)
    changes = found.changes if found and is_usable else {"prompt_box": [], "frame": None}
    engine = asking.engine.model_copy(update=changes | {"answer": [], "submit": [], "busy": [], "done": []})
    try:
        await Watch(Tab(asking.tab.page, engine), asking.traffic).find("prompt_box", 0)
    except Failure as wall:
        return wall
    return None


async def _find_box(page: Page, engine: PageEngine, recorder: Recorder) -> _Find | None:
    snapshots = {page.main_frame: await recorder.snapshot(page.main_frame)}
    frames = await _frame_selectors(page, engine, snapshots[page.main_frame])
    snapshots |= {frame: await recorder.snapshot(frame) for frame in frames if frame not in snapshots}
    boxes = {box: frame for frame, snapshot in snapshots.items() for box in boxes_in(snapshot)}

    def found_in(frame: Frame, box: Box, selector: str) -> _Find:
        changes: Changes = {} if frames[frame] == engine.frame else {"frame": frames[frame]}
        if snapshots[frame].first_visible(engine.prompt_box) is not box.element:
            changes["prompt_box"] = [selector]
        return _Find(box, selector, frame, snapshots[frame], changes)

    has_a_chat_box = any(box.is_plainly_for_chat for box in boxes)
    for frame in sorted(frames, key=lambda each: frames[each] != engine.frame):
        own = snapshots[frame].first_visible(engine.prompt_box)
        # The engine's own selector may have come to match a search field that was added to the page.
        if own and own.text_field and not (is_search_field(own) and has_a_chat_box):
            selector = next(each for each in engine.prompt_box if each in own.matched)
            return found_in(frame, Box(own, points=0), selector)
    if not boxes:
        return None
    best = best_box(list(boxes))
    if not (sole := sole_selector(best.element, BOX, snapshots[boxes[best]].visible)):
        raise CannotTell("prompt_box", "No selector tells the prompt box from the page's other fields.")
    return found_in(boxes[best], best, sole.css)


async def _frame_selectors(page: Page, engine: PageEngine, outer: Snapshot) -> dict[Frame, str | None]:
    """The page itself and its visible iframes, each with the value of `frame` that leads to it."""
    selectors: dict[Frame, str | None] = {page.main_frame: None}
    own = await page.query_selector(engine.frame) if engine.frame else None
    for frame in page.main_frame.child_frames:
        holder = outer.by_number.get(await number_of(await frame.frame_element()))
        if not (frame.url and holder and holder.appearance.visible):
            continue
        if own and await number_of(own) == holder.number:
            selectors[frame] = engine.frame
        elif selector := sole_selector(holder, FRAME, outer.elements):
            selectors[frame] = selector.css
    return selectors


async def _ways_to_send(engine: PageEngine, box: Element, found: _Find, typed: Snapshot) -> list[list[str]]:
    """Values for `submit`. Enter clicks nothing, so it comes before a button that is in any doubt."""
    own = typed.first_visible(engine.submit)
    # Where none of a preset's buttons is there, the driver presses Enter.
    enter = engine.submit if engine.preset and not own else []
    ways: list[list[str]] = []
    if own and could_send(own, box):
        ways.append(engine.submit)
    elif enter == engine.submit and "prompt_box" not in found.changes:
        ways.append(enter)
    sure = sure_button(box)
    button = sure or likely_button(box, found.snapshot)
    selector = button and sole_selector(button, SEND, typed.visible)
    if selector and (ways[:1] == [engine.submit] or await _is_in_reach(found.frame, selector.css)):
        ways += [[selector.css], enter] if sure else [enter, [selector.css]]
    ways.append(enter)
    return [way for index, way in enumerate(ways) if way not in ways[:index]]


async def _is_in_reach(frame: Frame, selector: str) -> bool:
    """A cookie banner can lie over a button. The trial clicks nothing."""
    with suppress(Error):
        await _first_visible(frame, selector).click(trial=True, timeout=1000 * SHORTEST_STEP_SECONDS)
        return True
    return False
