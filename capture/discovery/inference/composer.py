"""Telling the prompt box from a page's other fields, and the send button from its other buttons.

A wrong choice here sends the question to a site search or to a person's inbox, so each needs a clear lead.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..page import names
from ..page.names import word_set
from ..page.selectors import Purpose, Selector, candidates
from ..page.snapshots import Element, Snapshot
from .doubt import CannotTell

PERSONAL = word_set("email mail username login password captcha code newsletter subscribe phone")
TO_A_PERSON = word_set("feedback comment comments contact review")
SETTINGS = word_set("system instruction instructions key token name title note notes url model")
ASKING = word_set("ask question anything")
NOT_SENDING = TO_A_PERSON | word_set(
    "clear reset delete remove cancel stop close new attach attachment upload file image photo voice audio "
    "mic microphone record dictate email share report settings menu subscribe buy"
)
BESIDE_SENDING = word_set("a the your my icon arrow up button now enter") | names.CHATTING
CLEAR_LEAD = 2  # points; more than where a field lies on the page can earn it by chance
COMPOSER_DEPTH = 8  # frameworks wrap a field in about this many elements before they add its button
MOST_COMPOSER_TEXT = 300  # characters of labels and small print; more than this is the page around it

BOX = Purpose(names.CHATTING | names.TYPING)
SEND = Purpose(names.SENDING, takes_text=True)
FRAME = Purpose(names.CHATTING | names.ANSWERING)


@dataclass(frozen=True)
class Box:
    element: Element
    points: int

    @property
    def is_plainly_for_chat(self) -> bool:
        """If not, it could as well be the field of a sign-in or a challenge."""
        return self.element.tag != "input" or not names.CHATTING.isdisjoint(names.all_words(self.element))


def boxes_in(snapshot: Snapshot) -> list[Box]:
    """The fields that could be the prompt box."""
    fields = {each: each.text_field for each in snapshot.visible if each.text_field and _could_be_box(each)}
    boxes = []
    for element, field in fields.items():
        words, around = names.all_words(element), element.lineage[1:COMPOSER_DEPTH]
        signs = (
            (3, not names.CHATTING.isdisjoint(words)),
            (2, element.tag != "input"),
            (1, any(names.is_named(above, names.CHATTING) for above in around)),
            (1, bool(buttons_beside(element))),
            (1, field.bottom == max(other.bottom for other in fields.values())),
            (1, field.width == max(other.width for other in fields.values())),
            (-2, any(above.tag in ("nav", "aside", "header") for above in element.lineage)),
            (-3, element.tag != "div" and bool(field.value.strip())),
            (-3, element.role == "combobox" or "list" in element.attributes),
            (-5, not SETTINGS.isdisjoint(words) and ASKING.isdisjoint(words)),
        )
        boxes.append(Box(element, sum(points for points, is_true in signs if is_true)))
    return [box for box in boxes if box.points > 0]


def is_search_field(element: Element) -> bool:
    words = names.all_words(element)
    is_marked = element.attributes.get("type") == "search" or any(
        above.role == "search" or above.tag == "search" for above in element.lineage
    )
    return (is_marked or not names.SEARCHING.isdisjoint(words)) and ASKING.isdisjoint(words)


def _could_be_box(element: Element) -> bool:
    if not element.text_field or element.text_field.is_locked or is_search_field(element):
        return False
    if element.appearance.for_screen_readers or element.attributes.get("aria-hidden") == "true":
        return False
    own = {
        word
        for key in ("name", "id", "autocomplete")
        for word in names.words_in(element.attributes.get(key, ""))
    }
    words = names.all_words(element) | own
    if not (PERSONAL | TO_A_PERSON).isdisjoint(words) and ASKING.isdisjoint(words):
        return False
    form = _form_of(element)
    return not form or not any(_asks_who(other) for other in form.subtree() if other is not element)


def _asks_who(field: Element) -> bool:
    """A form with such a field signs in, or writes to a person."""
    if field.tag != "input" or not field.appearance.visible:
        return False
    said = " ".join(field.attributes.get(key, "") for key in ("type", "name", "placeholder"))
    return not PERSONAL.isdisjoint(names.words_in(said))


def _form_of(element: Element) -> Element | None:
    return next((above for above in element.lineage if above.tag == "form"), None)


def best_box(boxes: list[Box]) -> Box:
    best, *others = sorted(boxes, key=lambda box: -box.points)
    if others and best.points - others[0].points < CLEAR_LEAD:
        raise CannotTell(
            "prompt_box",
            "The page has several fields that could be the prompt box. Set prompt_box to the right one's "
            "selector, and run this again for the other keys.",
        )
    return best


def _surroundings(box: Element) -> Iterator[Element]:
    """Ever larger parts of the page around the box, as long as they are about nothing else."""
    for above in box.lineage[1 : COMPOSER_DEPTH + 1]:
        has_other_field = any(
            each.text_field and each.appearance.visible for each in above.subtree() if each is not box
        )
        if has_other_field or len(above.text) - len(box.text) > MOST_COMPOSER_TEXT:
            return
        yield above
        if above.tag == "form":
            return


def buttons_beside(box: Element) -> list[Element]:
    """Nearest first."""
    found = (each for above in _surroundings(box) for each in above.subtree() if each.is_button)
    return [button for button in dict.fromkeys(found) if button.appearance.visible]


def _button_words(button: Element) -> set[str]:
    return {word for part in button.subtree() for word in names.all_words(part)} | {
        *names.words_in(button.text)
    }


def could_send(button: Element, box: Element) -> bool:
    """Whether a button that the engine's own selector matches is still one to click."""
    words = _button_words(button)
    is_for_something_else = not NOT_SENDING.isdisjoint(words) and names.SENDING.isdisjoint(words)
    if not names.SEARCHING.isdisjoint(words) and button not in buttons_beside(box):
        return False
    return not is_for_something_else and _form_of(button) in (None, _form_of(box))


def sure_button(box: Element) -> Element | None:
    """The one button beside the box that is called a send button, and nothing else."""
    sure = []
    for button in buttons_beside(box):
        said = {word for label in [*names.labels(button), button.text] for word in names.words_in(label)}
        is_called_so = not names.SENDING.isdisjoint(said) or names.is_named(button, names.SENDING)
        if (
            is_called_so
            and said <= names.SENDING | BESIDE_SENDING
            and NOT_SENDING.isdisjoint(_button_words(button))
        ):
            sure.append(button)
    return sure[0] if len(sure) == 1 else None


def likely_button(box: Element, empty: Snapshot) -> Element | None:
    """For when Enter does not send: the one called so, the form's, the one typing woke, or the only one."""
    buttons = [each for each in buttons_beside(box) if NOT_SENDING.isdisjoint(_button_words(each))]
    buttons = [each for each in buttons if _is_enabled(each) and not each.text.endswith("?")]
    woken = [each for each in buttons if not _is_enabled(empty.by_number.get(each.number))]
    submitting = [each for each in buttons if each.attributes.get("type") == "submit" and _form_of(each)]
    called_so = [each for each in buttons if not names.SENDING.isdisjoint(_button_words(each))]
    return next((group[0] for group in (called_so, submitting, woken, buttons) if len(group) == 1), None)


def _is_enabled(button: Element | None) -> bool:
    if button is None or not button.appearance.visible:
        return False
    return "disabled" not in button.attributes and button.attributes.get("aria-disabled") != "true"


def sole_selector(element: Element, purpose: Purpose, rivals: list[Element]) -> Selector | None:
    """The best selector that matches this element, and none of the others."""
    others = [each for each in rivals if each is not element]
    return next((each for each in candidates([element], purpose) if not any(map(each.fits, others))), None)
