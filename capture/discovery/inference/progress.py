"""Guessing, before any sign of the end is known, whether a page is still at work on its reply."""

from enum import IntEnum

from ..page import names
from ..page.recording import Recording
from ..page.snapshots import Element, Snapshot
from .composer import buttons_beside

LONGEST_STOP_LABEL = 3  # words, as in "Stop model response"; a longer one is a suggested question


class Work(IntEnum):
    NONE = 0
    PERHAPS = 1
    SURELY = 2


def work_in(recording: Recording, idle: Snapshot, busy_selectors: list[str]) -> Work:
    """Judged by what the latest snapshot shows, and the page did not show before the question was sent."""
    usual = {_look_of(each) for snapshot in (idle, recording.before) for each in snapshot.visible}
    box = recording.box_in(recording.final)
    new_text = [each.element for each in recording.new_in(recording.final)]
    beside_box = (
        [each for each in buttons_beside(box) if not _belongs_to_a_turn(each, box, new_text)] if box else []
    )
    work = Work.NONE
    for element in recording.final.visible:
        if _look_of(element) in usual:
            continue
        if element.attributes.get("aria-busy") == "true" or _is_stop_button(element):
            return Work.SURELY
        is_locked = element is box and bool(element.text_field and element.text_field.is_locked)
        is_known = not set(busy_selectors).isdisjoint(element.matched)
        is_named = names.is_named(element, names.WORKING - names.REASONING) or element.tag == "progress"
        if is_locked or is_known or is_named or element in beside_box:
            work = Work.PERHAPS
    return work


def _look_of(element: Element) -> tuple[object, ...]:
    label = element.text if element.is_button else ""
    is_locked = bool(element.text_field and element.text_field.is_locked)
    busy = element.attributes.get("aria-busy")
    return element.tag, label, is_locked, busy, *names.machine_names(element), *names.labels(element)


def _is_stop_button(element: Element) -> bool:
    if not element.is_button or "disabled" in element.attributes:
        return False
    said = (
        names.words_in(each) for each in [element.text, *names.labels(element), *names.machine_names(element)]
    )
    return any("stop" in words and len(words) <= LONGEST_STOP_LABEL for words in said)


def _belongs_to_a_turn(button: Element, box: Element, new_text: list[Element]) -> bool:
    """Whether the button is nearer to the conversation than to the box, as a reply's own buttons are."""
    for above in button.lineage[1:]:
        if any(above.holds(each) and not button.holds(each) for each in new_text):
            return True
        if above.holds(box):
            break
    return False
