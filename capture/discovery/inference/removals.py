"""Selectors for `remove`: the labels, follow-ups and sources that lie within what `answer` matches."""

from ..page import names
from ..page.passages import Passage, is_markdown
from ..page.selectors import Purpose, Selector, candidates
from ..page.snapshots import Element
from ..page.traits import LAST, ElementForm
from .anatomy import Anatomy
from .reading import SnapshotReader

EXTRAS = Purpose(
    names.LABELLING | names.SUGGESTING | names.SOURCING | names.REASONING | names.ADVERTISING,
    (ElementForm.HAS_BUTTON, ElementForm.HAS_LINK, ElementForm.HAS_CLASS),
)


class Removals:
    """Finds selectors for what comes with an answer. None of them may touch any answer."""

    def __init__(self, anatomies: list[Anatomy]) -> None:
        self._anatomies = anatomies
        self._found: dict[Passage, Selector | None] = {}

    def needed_by(self, reader: SnapshotReader) -> list[Selector] | None:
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
        core = anatomy.core.element
        closes = passage.element.order > core.order and not core.text.startswith(passage.text)
        # The whole of a list or a footer is better than its parts, since the next one may have others.
        for targets in ([extent], parts):
            for selector in candidates(targets, EXTRAS, unplaced):
                if any(each.is_place and (each.css == LAST) != closes for each in selector.traits):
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
        return any(trait.css == ElementForm.HAS_CLASS for trait in last.traits) and last.is_child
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
