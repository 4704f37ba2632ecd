"""What selectors would read from a recording, and whether that is the answer."""

from dataclasses import dataclass

from ....queries.settings.pages import PageEngine
from ..page.passages import Passage, as_read, is_markdown, letters
from ..page.recording import ECHO_LABEL, Recording
from ..page.selectors import Selector, given, matches_of
from ..page.snapshots import Element, Snapshot, lies_in, outermost
from .anatomy import Anatomy, is_sentence


@dataclass(frozen=True)
class SnapshotReader:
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


def reader_of(engine: PageEngine) -> SnapshotReader:
    return SnapshotReader(
        given(engine.answer), given(engine.remove + engine.omit + engine.chips + engine.cards)
    )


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


def reads_the_answer(reader: SnapshotReader, anatomy: Anatomy) -> bool:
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
    is_next_paragraph = is_markdown(element) and any(element.parent is each.parent for each in blocks)
    if is_next_paragraph or _wrapping(missed) == _wrapping(read[0]):
        return True
    if element.order < read[0].element.order:
        return False
    is_after = element.order > read[-1].element.order
    return is_markdown(element) or missed in anatomy.recording.streamed or (is_after and is_sentence(missed))


def _wrapping(passage: Passage) -> list[tuple[str, str | None]]:
    wrappers = (each for each in passage.element.lineage if not is_markdown(each))
    return [(each.tag, each.attributes.get("class")) for each in wrappers]
