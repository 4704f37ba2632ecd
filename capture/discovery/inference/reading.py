"""The keys that read an answer: `answer`, and `remove` for whatever lies within it and is none."""

from dataclasses import dataclass

from ....queries.settings.pages import PageEngine
from ..page import names
from ..page.passages import Passage, as_read, is_markdown, letters
from ..page.recording import ECHO_LABEL, Recording
from ..page.selectors import Form, Purpose, Selector, candidates, given, matches_of
from ..page.snapshots import Element, Snapshot, lies_in, outermost
from .anatomy import Anatomy, is_sentence
from .doubt import CannotTell

ANSWER = Purpose(names.ANSWERING, (Form.HAS_PROSE,))
EXTRAS = Purpose(
    names.LABELLING | names.SUGGESTING | names.SOURCING | names.REASONING | names.ADVERTISING,
    (Form.HAS_BUTTON, Form.HAS_LINK, Form.HAS_CLASS),
)
# On the scale of selectors.py:
REMOVAL_COST = 1.0  # besides the cost of its selector; the next reply may bring extras that these did not
NARROWING_COST = 0.4  # for each level below the turn; a table or code may come in a wrapper of its own
SPLITTING_COST = 3.0  # it matches block by block, and so would miss a block of another kind
REUSE_COST = 2.0  # it was there before the question, and may be the list of all turns
ECHO_COST = 5.0  # it matches the user's turn too, which the driver then has to tell by its text
MOST_LEVELS_COUNTED = 5


@dataclass(frozen=True)
class Reader:
    """Reads snapshots as the driver and the parser would read the page."""

    answer: list[Selector]
    left_out: list[Selector]  # remove, omit, chips and cards

    def blocks(self, recording: Recording, snapshot: Snapshot) -> list[Element]:
        for selector in self.answer:
            if blocks := _reply_blocks(selector, recording, snapshot):
                return blocks
        return []

    def text(self, recording: Recording, snapshot: Snapshot) -> str:
        return as_read(self.blocks(recording, snapshot), set(matches_of(self.left_out, snapshot)))

    def misses(self, anatomy: Anatomy) -> list[Passage]:
        blocks = self.blocks(anatomy.recording, anatomy.recording.final)
        return [each for each in anatomy.answer if not lies_in(each.element, blocks)]

    def extras(self, anatomy: Anatomy) -> list[Passage]:
        """What it would read though it is no part of the answer."""
        recording = anatomy.recording
        blocks = self.blocks(recording, recording.final)
        skipped = set(matches_of(self.left_out, recording.final))
        others = [
            each for each in recording.new_in(recording.final) + anatomy.old if each not in anatomy.answer
        ]
        text = as_read(blocks, skipped)
        return [
            each
            for each in others
            if lies_in(each.element, blocks) and as_read(blocks, skipped | {each.element}) != text
        ]


def reader_of(engine: PageEngine) -> Reader:
    return Reader(given(engine.answer), given(engine.remove + engine.omit + engine.chips + engine.cards))


def _drawn_matches(selector: Selector, snapshot: Snapshot) -> list[Element]:
    return outermost(each for each in selector.matches(snapshot) if each.is_drawn)


def _reply_blocks(selector: Selector, recording: Recording, snapshot: Snapshot) -> list[Element]:
    """As findReply in look.js: the matches that are neither greetings nor the question."""
    old = [each.text for each in _drawn_matches(selector, recording.before)]
    blocks = []
    for element in _drawn_matches(selector, snapshot):
        if element.text in old:
            old.remove(element.text)
        else:
            blocks.append(element)
    if blocks and (echoes := recording.echoes_in(snapshot)):
        echo = echoes[0].element
        blocks = [each for each in blocks if each.order > echo.order or each.holds(echo)] or blocks
        if blocks[0].holds(echo):
            rest = letters(blocks[0].text).replace(letters(recording.question), "", 1)
            return blocks[1:] if ECHO_LABEL.fullmatch(rest) else blocks
    return blocks


def reads_the_answer(reader: Reader, anatomy: Anatomy) -> bool:
    """Whether selectors that a person chose still do their job. They may know better than the anatomy.

    So they may skip a block of another kind above the answer, which can be the model's thinking, or a widget
    within it, and may take in labels. They may not stop early, skip prose, or take in the question.
    """
    recording, missed = anatomy.recording, reader.misses(anatomy)
    blocks = reader.blocks(recording, recording.final)
    left_out = matches_of(reader.left_out, recording.final)
    read = [each for each in anatomy.answer if each not in missed and not lies_in(each.element, left_out)]
    if not read or any(each in anatomy.echoes or each in anatomy.old for each in reader.extras(anatomy)):
        return False
    return not any(
        _is_a_loss(each, read, blocks, anatomy) for each in missed if not lies_in(each.element, left_out)
    )


def _is_a_loss(missed: Passage, read: list[Passage], blocks: list[Element], anatomy: Anatomy) -> bool:
    element = missed.element
    if _is_twin(missed, read[0]) or (
        is_markdown(element) and any(element.parent is each.parent for each in blocks)
    ):
        return True
    if element.order < read[0].element.order:
        return False
    is_after = element.order > read[-1].element.order
    return is_markdown(element) or missed in anatomy.recording.streamed or (is_after and is_sentence(missed))


def _is_twin(one: Passage, other: Passage) -> bool:
    """Whether the two are wrapped alike, all the way up."""
    first, second = (
        [
            (each.tag, each.attributes.get("class"))
            for each in passage.element.lineage
            if not is_markdown(each)
        ]
        for passage in (one, other)
    )
    return first == second


def find_reader(anatomies: list[Anatomy], left_out: list[Selector]) -> tuple[Selector, list[Selector]]:
    """The best `answer`, and what it needs in `remove` besides what is left out already."""
    first = max(anatomies, key=lambda anatomy: len(anatomy.answer))
    earlier = first.recording.before.by_number
    # The next reply may take more turns, or follow more greetings.
    unplaced = [each for each in first.conversation.children if each.number not in earlier]
    targets = [each for each in first.core.element.lineage if first.conversation.holds(each)]
    targets = [each for each in targets if not is_markdown(each) or each in first.turns]
    removals, tried = _Removals(anatomies), set()
    best: tuple[float, Selector, list[Selector]] | None = None
    for selector in candidates(targets, ANSWER, unplaced):
        if best and selector.cost >= best[0]:
            break
        if not all(
            any(map(selector.fits, each.element.lineage)) for each in (first.answer[0], first.answer[-1])
        ):
            continue
        # Of the selectors that match the same elements, the first is the cheapest.
        matches = tuple(element for each in anatomies for element in selector.matches(each.recording.final))
        if matches in tried:
            continue
        tried.add(matches)
        reader = Reader([selector], left_out)
        if any(reader.misses(each) or _takes_in_the_page(reader, each) for each in anatomies):
            continue
        cost = selector.cost + max(_risk(selector, reader, each) for each in anatomies)
        if (best and cost >= best[0]) or (remove := removals.needed_by(reader)) is None:
            continue
        cost += sum(REMOVAL_COST + each.cost for each in remove)
        if not best or cost < best[0]:
            best = cost, selector, remove
    if not best:
        raise CannotTell(
            "answer",
            f'The reply ("{first.core.text[:60]}") cannot be told from what is around it by any selector '
            "that would last.",
        )
    return best[1], best[2]


def _takes_in_the_page(reader: Reader, anatomy: Anatomy) -> bool:
    recording = anatomy.recording
    box, blocks = recording.box_in(recording.final), reader.blocks(recording, recording.final)
    if any(not anatomy.conversation.holds(each) for each in blocks) or (box and lies_in(box, blocks)):
        return True
    # The list of all turns would be read as a reply as soon as it showed the question.
    return (
        bool(anatomy.echoes)
        and anatomy.conversation in blocks
        and anatomy.conversation.number in recording.before.by_number
        and any(not is_markdown(turn) for turn in anatomy.turns)
    )


def _risk(selector: Selector, reader: Reader, anatomy: Anatomy) -> float:
    final = anatomy.recording.final
    blocks = reader.blocks(anatomy.recording, final)
    levels = max(len(block.below(anatomy.conversation)) - 1 for block in blocks)
    risk = NARROWING_COST * min(max(levels, 0), MOST_LEVELS_COUNTED)
    if len(blocks) > len(anatomy.turns):
        risk += SPLITTING_COST
    if any(block.number in anatomy.recording.before.by_number for block in blocks):
        risk += REUSE_COST
    if any(lies_in(each.element, selector.matches(final)) for each in anatomy.echoes[:1]):
        risk += ECHO_COST
    return risk


class _Removals:
    """Finds selectors for what comes with an answer. None of them may touch any answer."""

    def __init__(self, anatomies: list[Anatomy]) -> None:
        self._anatomies = anatomies
        self._found: dict[Passage, Selector | None] = {}

    def needed_by(self, reader: Reader) -> list[Selector] | None:
        """None if something cannot be removed safely."""
        remove: list[Selector] = []
        for anatomy in self._anatomies:
            for passage in reader.extras(anatomy):
                if any(each.fits(above) for each in remove for above in passage.element.lineage):
                    continue
                if passage not in self._found:
                    self._found[passage] = self._selector_for(passage, anatomy)
                if not (selector := self._found[passage]):
                    return None
                remove.append(selector)
        return remove

    def _selector_for(self, passage: Passage, anatomy: Anatomy) -> Selector | None:
        extent = anatomy.extent(passage.element)
        if anatomy.holds_answer(extent):
            return None
        parts = [each for each in passage.element.lineage if extent.holds(each)]
        # A place is safe only for what every reply has. Otherwise a part of the next answer would take it.
        is_always_there = passage in anatomy.constant or passage in anatomy.echoes
        unplaced = [each for each in passage.element.lineage if is_markdown(each) or not is_always_there]
        # What opens a reply is counted from the start, and what closes it from the end.
        closes = (
            passage.element.order > anatomy.core.element.order
            and not anatomy.core.element.text.startswith(passage.text)
        )
        # The whole of a list or a footer is better than its parts, since the next one may have others.
        for targets in ([extent], parts):
            for selector in candidates(targets, EXTRAS, unplaced):
                if any(each.is_place and (each.css == ":last-child") != closes for each in selector.traits):
                    continue
                if _is_specific(selector) and not any(
                    touches_answer(selector, each) for each in self._anatomies
                ):
                    return selector
        return None


def _is_specific(selector: Selector) -> bool:
    """A bare tag at the end would also match that tag in a later answer."""
    last = selector.steps[-1]
    if last.tag in ("p", "ul", "ol", "li") and not last.is_named:
        return any(trait.css == Form.HAS_CLASS for trait in last.traits) and last.is_child
    return last.is_telling or (bool(last.traits) and last.is_child)


def touches_answer(selector: Selector, anatomy: Anatomy) -> bool:
    """Whether leaving out its matches would take any words from the answer."""
    written = {each.element for each in anatomy.answer}
    for element in selector.matches(anatomy.recording.final):
        if anatomy.holds_answer(element):
            return True
        block = next((each for each in element.lineage if not each.appearance.inline), None)
        if element.text and block in written and not _is_a_passage(element, anatomy):
            return True
    return False


def _is_a_passage(element: Element, anatomy: Anatomy) -> bool:
    new = anatomy.recording.new_in(anatomy.recording.final)
    return any(each.element is element for each in new)
