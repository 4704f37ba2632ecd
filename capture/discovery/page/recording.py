"""What a page did after one question was sent."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from .passages import Passage, letters, passages_in
from .snapshots import Element, Snapshot

ECHO_LABEL = re.compile(
    r"(you(said)?|user|me|human|q)?(\d{3,6}([ap]m)?)?"
)  # a speaker and a time, as letters
LONGEST_ECHO_LABEL = 24  # letters, as in look.js
SHORTEST_BEGINNING = 3  # letters; fewer begin too many passages by chance
SIDE_TAGS = ("nav", "aside")
SIDE_ROLES = ("navigation", "complementary", "banner", "contentinfo")


def wording(text: str) -> str:
    """The same for two labels that differ only in a count or a time."""
    return re.sub(r"\d", "", letters(text))


@dataclass(frozen=True, eq=False)
class Recording:
    question: str
    before: Snapshot  # with the question typed, and not yet sent
    after: list[Snapshot]  # one for each change; the last shows the page at rest
    box_selectors: list[str]
    _new: dict[Snapshot, list[Passage]] = field(default_factory=dict, init=False)
    _echoes: dict[Snapshot, list[Passage]] = field(default_factory=dict, init=False)

    @property
    def final(self) -> Snapshot:
        return self.after[-1]

    def box_in(self, snapshot: Snapshot) -> Element | None:
        return snapshot.first_visible(self.box_selectors)

    def new_in(self, snapshot: Snapshot) -> list[Passage]:
        if snapshot not in self._new:
            self._new[snapshot] = self._find_new(snapshot)
        return self._new[snapshot]

    def _find_new(self, snapshot: Snapshot) -> list[Passage]:
        """A passage that was there before is old, even if the page has drawn it again."""
        earlier = {passage.element.number: passage.text for passage in passages_in(self.before)}
        changed = []
        for passage in passages_in(snapshot):
            if earlier.get(passage.element.number) == passage.text:
                del earlier[passage.element.number]
            else:
                changed.append(passage)
        vanished = Counter(earlier.values())
        new = []
        for passage in changed:
            if vanished[passage.text] > 0:
                vanished[passage.text] -= 1
            else:
                new.append(passage)
        return new

    def echoes_in(self, snapshot: Snapshot) -> list[Passage]:
        """Where the conversation repeats the question. A reply that only quotes it is no echo."""
        if snapshot not in self._echoes:
            self._echoes[snapshot] = self._find_echoes(snapshot)
        return self._echoes[snapshot]

    def _find_echoes(self, snapshot: Snapshot) -> list[Passage]:
        asked = letters(self.question)
        extras = {
            passage: letters(passage.text).replace(asked, "", 1)
            for passage in self.new_in(snapshot)
            if asked in letters(passage.text) and not self.is_beside_chat(passage.element, snapshot)
        }
        plain = [passage for passage, extra in extras.items() if ECHO_LABEL.fullmatch(extra)]
        labelled = [passage for passage, extra in extras.items() if len(extra) <= LONGEST_ECHO_LABEL]
        return plain or labelled[:1]

    def is_beside_chat(self, element: Element, snapshot: Snapshot) -> bool:
        """Whether it lies in a sidebar or the like, other than one that the chat itself lives in."""
        box = self.box_in(snapshot)
        sides = (above for above in element.lineage if above.tag in SIDE_TAGS or above.role in SIDE_ROLES)
        return any(not (box and side.holds(box)) for side in sides)

    def replies_in(self, snapshot: Snapshot) -> list[Passage]:
        """The new text that could be a reply, or could come with one."""
        echoes = self.echoes_in(snapshot)
        return [
            passage
            for passage in self.new_in(snapshot)
            if passage not in echoes and not self.is_beside_chat(passage.element, snapshot)
        ]

    @cached_property
    def streamed(self) -> set[Passage]:
        """The passages of the final page that were first seen in part."""
        final = {wording(passage.text) for passage in passages_in(self.final)}
        passing = {
            wording(each.text) for snapshot in self.after for each in self.replies_in(snapshot)
        } - final
        beginnings = tuple(text for text in passing if len(text) >= SHORTEST_BEGINNING)
        return {each for each in self.replies_in(self.final) if wording(each.text).startswith(beginnings)}
