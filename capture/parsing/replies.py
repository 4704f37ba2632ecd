"""Reading a browser engine's saved reply, without the browser."""

import re

from ...queries.outcomes import Outcome
from ...queries.settings.pages import PageEngine
from ..browser.presets import resolve
from ..reply import Reading
from ..trouble import QUOTED_CHARACTERS, SHORT_REPLY, failure_in_reply
from .answer_text import is_placeholder, text_of
from .citations import chips_in, read_citations
from .endings import closing_notice
from .saved_page import SavedPage, outermost

LONGEST_STATUS = 40  # characters, as in "Searching the web"; more than this on the page is a reply
LONGEST_MODEL_NAME = 100  # a selector that has slipped can match a whole menu
DECLINED = re.compile(r"AI Overview is not available|Can.t generate an AI overview", re.I)


def read(evidence: str, engine: PageEngine) -> Reading:
    """What the evidence shows under today's selectors. Needs no browser, and never raises."""
    try:
        return read_page(SavedPage(evidence), resolve(str(engine.preset), engine))
    except Exception as error:  # a page can hold anything, and one odd page must not end a wave
        return Reading(Outcome.UNPARSED, detail=f"The evidence could not be read: {error}")


def read_page(page: SavedPage, engine: PageEngine) -> Reading:
    """`engine` has its preset filled in."""
    if page.header.failure:
        return Reading(Outcome(page.header.failure), detail=page.header.detail)
    blocks = page.answer_blocks(engine.answer)
    chips = outermost(page.select(engine.chips) + chips_in(blocks))
    skipped = {node.mem_id for node in chips + page.select(engine.remove + engine.omit + engine.cards)}
    text, links = text_of(blocks, skipped)
    if is_placeholder(text) or (len(text) < SHORT_REPLY and DECLINED.match(text.removeprefix("An "))):
        return _without_answer(page, engine)
    if failure := failure_in_reply(text, page.header.question):
        return failure
    if notice := closing_notice(page, blocks, text, skipped):
        outcome = Outcome.ERROR if notice == text else Outcome.TRUNCATED
        return Reading(
            outcome, detail=f"The reply ends in an error: {' '.join(notice.split())[:QUOTED_CHARACTERS]}"
        )
    citations, detail = read_citations(page, engine, chips, links)
    return Reading(Outcome.ANSWERED, text, citations, _model(page, engine), detail)


def _without_answer(page: SavedPage, engine: PageEngine) -> Reading:
    shown, _ = text_of(page.select(["body"]), set())
    if DECLINED.search(shown):
        return Reading(Outcome.NO_ANSWER, detail="The engine declined to give an overview.")
    # An overview that no selector finds any more must not pass for a page without one.
    overlooked = (
        "AI Overview" in shown.splitlines() or len(text_of(page.select(engine.turn), set())[0]) > SHORT_REPLY
    )
    if page.select(engine.no_answer) and not overlooked:
        return Reading(Outcome.NO_ANSWER, detail="The page has results but no generated answer.")
    if failure := failure_in_reply(shown, page.header.question):
        return failure
    if page.answer_blocks(engine.answer) and page.header.signalled:
        return Reading(Outcome.MISSING, detail="The engine finished with an empty reply.")
    if page.header.signalled or overlooked or len(shown) > LONGEST_STATUS:
        return Reading(
            Outcome.UNPARSED, detail=f"The page replied, but answer = {engine.answer} matches no reply."
        )
    return Reading(Outcome.TIMED_OUT, detail="No reply came within the time limit.")


def _model(page: SavedPage, engine: PageEngine) -> str | None:
    for selector, attribute in engine.model_labels:
        names = [
            node.attributes.get(attribute) or "" if attribute else " ".join(node.text(separator=" ").split())
            for node in outermost(page.select([selector]))
        ]
        if name := " + ".join(dict.fromkeys(filter(None, names))):
            return name.removeprefix("Prepared using ")[:LONGEST_MODEL_NAME]
    return None
