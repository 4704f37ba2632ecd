"""An element's traits: the pieces of CSS that are true of it, and how far each can be relied on."""

import json
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from urllib.parse import urlsplit

from . import names
from .memo import remembered
from .snapshots import Element

# Costs rank selectors by how soon they are likely to break, or to match something else.
ID_COST = 1.0  # also test ids, which are there to be selected by
ATTRIBUTE_COST = 1.2  # roles, data attributes and the names of custom elements
LABEL_COST = 1.4  # changes with the language
CLASS_COST = 1.6
LANDMARK_COST = 2.0  # a tag such as main or form, with no name
WORDING_COST = 2.2  # placeholders are rewritten often
PLACE_COST = 2.5  # any new sibling shifts it
OWN_TEXT_COST = 5.0  # only Playwright can match it, and so a brief sign can pass unseen

FARTHEST_PLACE = 4  # nobody relies on being the fifth child
LONGEST_TEXT = 30  # characters of an element's own text that still make a label
PROSE_TAGS = ("p", "ul", "ol", "table", "pre")
LAST = ":last-child"


class ElementForm(StrEnum):
    """What an element without a name can be known by."""

    HAS_PROSE = f":has(> :is({', '.join(PROSE_TAGS)}))"
    HAS_BUTTON = ":has(> button)"
    HAS_LINK = ":has(> a)"
    HAS_CLASS = "[class]"


@dataclass(frozen=True)
class Trait:
    css: str
    cost: float
    words: tuple[str, ...] = ()
    is_name: bool = True  # as opposed to a place or a form
    is_place: bool = False
    is_text: bool = False
    is_state: bool = False  # it comes and goes


@remembered
def css_of_traits(element: Element) -> frozenset[str]:
    return frozenset(trait.css for trait in traits_of(element))


def traits_of(element: Element) -> list[Trait]:
    """Its names come first."""
    return [*_names(element), *_places(element), *_forms(element)]


def _names(element: Element) -> list[Trait]:
    traits = [trait for key, value in element.attributes.items() for trait in _from_attribute(key, value)]
    traits += [_name(f".{name}", CLASS_COST, name) for name in names.lasting_classes(element)]
    if element.tag == "iframe":
        path = urlsplit(element.attributes.get("src", "")).path
        if re.fullmatch(r"/[a-z/._-]+", path):
            traits.append(Trait(f"[src*={_quoted(path)}]", CLASS_COST, names.words_in(path)))
    if _is_wording(text := element.own_text, LONGEST_TEXT):
        traits.append(Trait(f":text-is({_quoted(text)})", OWN_TEXT_COST, names.words_in(text), is_text=True))
    return traits


def _places(element: Element) -> list[Trait]:
    places = []
    if element.place <= FARTHEST_PLACE:
        places.append(":first-child" if element.place == 1 else f":nth-child({element.place})")
    if element.is_last:
        places.append(LAST)
    return [Trait(css, PLACE_COST, is_name=False, is_place=True) for css in places]


def _forms(element: Element) -> list[Trait]:
    child_tags = {child.tag for child in element.children if child.owner is element}
    forms = {
        ElementForm.HAS_PROSE: not child_tags.isdisjoint(PROSE_TAGS),
        ElementForm.HAS_BUTTON: "button" in child_tags,
        ElementForm.HAS_LINK: "a" in child_tags,
        ElementForm.HAS_CLASS: "class" in element.attributes,
    }
    return [Trait(form.value, CLASS_COST, is_name=False) for form, has in forms.items() if has]


@lru_cache(maxsize=50_000)
def _from_attribute(key: str, value: str) -> list[Trait]:
    equals, words = f"[{key}={_quoted(value)}]", names.words_in(value)
    match key:
        case "id" if names.is_lasting(value):
            return [_name(f"#{value}", ID_COST, value)]
        case _ if key in ("name", *names.TEST_IDS):
            return [_name(equals, ID_COST, value)] if names.is_lasting(value) else []
        case "role" | "type" if names.is_readable(value) and value not in ("button", "presentation", "none"):
            return [Trait(equals, ATTRIBUTE_COST, words)]
        case "contenteditable":
            return [Trait("[contenteditable]", LANDMARK_COST)]
        case _ if key in names.LABELS:
            cost = LABEL_COST if key in ("aria-label", "title") else WORDING_COST
            return [Trait(equals, cost, words)] if _is_wording(value, names.LONGEST_LABEL) else []
        case "disabled" | "readonly":
            return [Trait(f"[{key}]", WORDING_COST, is_state=True)]
        case "aria-disabled":
            return [Trait(equals, WORDING_COST, is_state=True)]
        case "aria-busy":
            return [Trait(equals, ID_COST, ("busy" if value == "true" else "done",), is_state=True)]
        case _:
            return [_from_data(key, value)] if names.is_lasting_key(key) else []


def _from_data(key: str, value: str) -> Trait:
    equals = f"[{key}={_quoted(value)}]"
    if value == "false":  # as in data-streaming="false"
        means_done = not names.WORKING.isdisjoint(names.words_in(key))
        return Trait(equals, ATTRIBUTE_COST, ("done",) if means_done else (), is_state=True)
    has_lasting_value = names.is_readable(value) and not key.endswith(("id", "key"))
    css, name = (equals, f"{key} {value}") if has_lasting_value else (f"[{key}]", key)
    is_about_chat = not names.VOCABULARY.isdisjoint(names.words_in(name))
    return _name(css, ATTRIBUTE_COST if is_about_chat else PLACE_COST, name)


def _name(css: str, cost: float, name: str) -> Trait:
    words = names.words_in(name)
    return Trait(css, cost, words, is_state=not names.PASSING_STATES.isdisjoint(words))


def _is_wording(text: str, longest: int) -> bool:
    """Whether it could be the same next time. Numbers are counters and clocks."""
    return 0 < len(text) <= longest and text.isprintable() and not re.search(r"\d", text)


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)
