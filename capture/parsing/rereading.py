"""Reading saved pages under today's keys, without letting a worse reading replace a better one.

A study's keys do two jobs. `remove`, `omit`, `chips` and `not_sources` say what is no part of any answer, and
hold for every page. `answer` and `citations` say where things are in one layout, and on a page of another
they may find nothing, or the wrong thing. Such a page is read from where it was read before.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ...queries.outcomes import OBSERVED, Outcome
from ...queries.settings.pages import PageEngine
from ..reply import Reading
from .answer_text import text_of
from .replies import read_page
from .saved_page import SavedPage

PIECE = 4  # letters; texts are compared in pieces, which needs no spaces and shrugs off a lost chip
SAME_PLACE = 0.8  # of the earlier text; the rest is what a newer parser knows for interface
MAIN_PART = 0.5  # a narrower selector that keeps this much has trimmed the answer, and not lost it
WHOLE_ANSWER = 100  # letters; labels, dates and titles are shorter
FAR_LONGER = 3  # times the earlier text, which then was a scrap such as a title
NOTHING_FOUND = (Outcome.UNPARSED, Outcome.MISSING, Outcome.TIMED_OUT, Outcome.NO_ANSWER)


@dataclass(frozen=True)
class Boilerplate:
    """The lines and links that come with most questions, and so answer none of them."""

    lines: set[str]
    links: set[str]

    @classmethod
    def of(cls, *readings: Sequence[tuple[str, Reading]]) -> Self:
        """Each argument has a question and a reading for each of some draws."""
        lines, links = set[str](), set[str]()
        for some in readings:
            lines |= _with_most((question, map(_plain, _lines(each.answer))) for question, each in some)
            links |= _with_most((question, each.citations or []) for question, each in some)
        return cls(lines, links)

    def holds(self, line: str) -> bool:
        return _plain(line) in self.lines

    def apart_from(self, text: str | None) -> str:
        return "\n".join(line for line in _lines(text) if not self.holds(line))


def _with_most(found: Iterable[tuple[str, Iterable[str]]]) -> set[str]:
    by_question: dict[str, set[str]] = defaultdict(set)
    for question, things in found:
        by_question[question].update(things)
    counts = Counter(thing for things in by_question.values() for thing in things)
    answered = sum(bool(things) for things in by_question.values())
    return {thing for thing, count in counts.items() if count > max(answered / 2, 1)}


def _lines(text: str | None) -> list[str]:
    return text.split("\n") if text else []


def _plain(line: str) -> str:
    """The same for "Generated in 3 s" and "Generated in 12 s"."""
    return re.sub(r"\d+", "0", line)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text) or text


def _share_within(part: str, whole: str) -> float:
    part, whole = _letters(part), _letters(whole)
    pieces = [part[start : start + PIECE] for start in range(0, len(part), PIECE)]
    return sum(piece in whole for piece in pieces) / len(pieces) if pieces else 0


def best_reading(
    page: SavedPage, engine: PageEngine, earlier: Reading, today: Reading, boilerplate: Boilerplate
) -> Reading:
    """`today` is what `engine` reads. The result is that, or `earlier`, or the better parts of each."""
    if not earlier.answer:
        if earlier.outcome in OBSERVED and today.outcome in NOTHING_FOUND:
            return earlier
        is_junk = today.answer and not boilerplate.apart_from(today.answer)
        return earlier if is_junk and earlier.outcome is not Outcome.UNPARSED else today

    if not _finds_the_answer(_text_at(page, engine.answer), earlier.answer, boilerplate):
        if not (place := _earlier_place(page, earlier.answer)):
            return earlier
        engine = engine.model_copy(update={"answer": [place]})
        today = read_page(page, engine)
    if today.outcome in NOTHING_FOUND:
        return earlier
    if today.answer is None:  # it was a failure all along
        return today
    if boilerplate.apart_from(earlier.answer) and not boilerplate.apart_from(today.answer):
        return earlier

    text = today.answer
    if _removes_for_another_layout(page, engine):
        was_there = set(_lines(earlier.answer))
        text = "\n".join(line for line in _lines(text) if line in was_there or not boilerplate.holds(line))
    best = replace(today, answer=text or earlier.answer, model=today.model or earlier.model)
    if _loses_citations(page, engine, earlier, today, boilerplate):
        return replace(best, citations=earlier.citations, detail=earlier.detail)
    return best


def _text_at(page: SavedPage, selectors: list[str]) -> str:
    return text_of(page.answer_blocks(selectors), set())[0]


def _finds_the_answer(found: str, earlier: str, boilerplate: Boilerplate) -> bool:
    own_found, own_earlier = boilerplate.apart_from(found), boilerplate.apart_from(earlier)
    if not own_earlier:
        return bool(own_found) or _share_within(earlier, found) >= SAME_PLACE
    kept = _share_within(own_earlier, found)
    is_narrower = _share_within(own_found, earlier) >= SAME_PLACE
    if kept >= SAME_PLACE or (is_narrower and kept >= MAIN_PART):
        return True
    # What an engine thinks aloud comes first, and can be longer than its answer.
    is_the_end = _letters(own_earlier).endswith(_letters(own_found))
    is_far_longer = len(own_found) >= FAR_LONGER * len(own_earlier)
    return len(_letters(own_found)) >= WHOLE_ANSWER and (is_the_end or is_far_longer)


def _earlier_place(page: SavedPage, earlier: str) -> str | None:
    """Of the selectors that were in use when the page was saved, the one that best gives the earlier text."""
    texts = {selector: _text_at(page, [selector]) for selector in page.header.selectors}
    shares = {selector: _share_within(earlier, text) for selector, text in texts.items()}
    fitting = [selector for selector, share in shares.items() if share >= SAME_PLACE]
    return min(fitting, key=lambda selector: (-shares[selector], len(texts[selector])), default=None)


def _removes_for_another_layout(page: SavedPage, engine: PageEngine) -> bool:
    """A footer's new selector may have taken the place of the one that kept it out of this page's text."""
    newer = [selector for selector in engine.remove if selector not in page.header.selectors]
    return any(not page.select([selector]) for selector in newer)


def _loses_citations(
    page: SavedPage, engine: PageEngine, earlier: Reading, today: Reading, boilerplate: Boilerplate
) -> bool:
    lost = set(earlier.citations or []) - set(today.citations or [])
    if today.citations:
        lost -= boilerplate.links
    if not lost:
        return False
    unfiltered = engine.model_copy(update={"remove": [], "omit": [], "not_sources": []})
    return bool(lost - set(read_page(page, unfiltered).citations or []))
