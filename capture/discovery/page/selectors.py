"""Selectors that could name an element, from the one most likely to last to the least.

A selector is built from traits, each a piece of CSS that is true of an element. So it can be matched
against snapshots of a page that is long gone, by comparing sets, and with no CSS engine.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from itertools import combinations
from typing import Self
from urllib.parse import urlsplit

from . import names
from .memo import remembered
from .names import Words
from .snapshots import Element, Snapshot

# Costs rank selectors by how soon they are likely to break or to match something else.
ID_COST = 1.0  # also test ids, which are there to be selected by
ATTRIBUTE_COST = 1.2  # roles, data attributes and the names of custom elements
LABEL_COST = 1.4  # changes with the language
CLASS_COST = 1.6
TEXT_COST = 2.2  # wording and placeholders are rewritten often
OWN_TEXT_COST = 5.0  # only Playwright can match it, and so a brief sign can pass unseen
PLACE_COST = 2.5  # any new sibling shifts it
LANDMARK_COST = 2.0  # a tag such as main or form, with no name
STEP_COST = 0.2
LOOSE_COST = 1.5  # "any div in there"
OFF_TOPIC_COST = 2.0  # nothing in the selector says what it is for

TELLING_TAGS = {
    "body",
    "main",
    "form",
    "article",
    "textarea",
    "iframe",
    "progress",
    "details",
    "time",
    "footer",
}
TELLING_TAGS |= {"header", "aside", "nav", "output"}
FLAG_STATES = ("disabled", "readonly")
FARTHEST_PLACE = 4  # nobody relies on being the fifth child
LONGEST_TEXT = 30  # characters of an element's own text that still make a label
PATH_ANCHORS = 3  # a path from farther up than the nearest few named ancestors adds nothing
PROSE_TAGS = ("p", "ul", "ol", "table", "pre")


class Form(StrEnum):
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
    is_state: bool = False  # it comes and goes


@dataclass(frozen=True)
class Purpose:
    """What a selector is wanted for."""

    topic: Words
    forms: tuple[Form, ...] = ()
    takes_states: bool = False
    takes_text: bool = False


@dataclass(frozen=True)
class Step:
    tag: str  # "" for any
    traits: tuple[Trait, ...] = ()
    is_child: bool = False  # of the step before; else any descendant

    @property
    def css(self) -> str:
        return self.tag + "".join(trait.css for trait in self.traits)

    @property
    def is_named(self) -> bool:
        return "-" in self.tag or any(trait.is_name for trait in self.traits)

    @property
    def is_telling(self) -> bool:
        return self.is_named or self.tag in TELLING_TAGS

    @property
    def cost(self) -> float:
        cost = STEP_COST + sum(trait.cost for trait in self.traits)
        if any(trait.is_name for trait in self.traits) or not self.is_telling:
            return cost
        return cost + (ATTRIBUTE_COST if self.is_named else LANDMARK_COST)

    def as_child(self) -> "Step":
        return Step(self.tag, self.traits, is_child=True)

    def fits(self, element: Element) -> bool:
        if self.tag and self.tag != element.tag:
            return False
        return not self.traits or _trait_css(element).issuperset(trait.css for trait in self.traits)


@dataclass(frozen=True)
class Selector:
    css: str
    steps: tuple[Step, ...] = field(default=(), compare=False)  # none in the engine's own selectors
    cost: float = field(default=0, compare=False)
    is_on_topic: bool = field(default=True, compare=False)

    @classmethod
    def of(cls, steps: tuple[Step, ...], purpose: Purpose) -> Self:
        css = steps[0].css + "".join(f" {'> ' if step.is_child else ''}{step.css}" for step in steps[1:])
        words = {word for step in steps for trait in step.traits for word in trait.words}
        words.update(word for step in steps if "-" in step.tag for word in names.words_in(step.tag))
        is_on_topic = not purpose.topic.isdisjoint(words)
        cost = sum(step.cost for step in steps) + (0 if is_on_topic else OFF_TOPIC_COST)
        if not (steps[-1].is_telling or steps[-1].is_child):
            cost += LOOSE_COST
        return cls(css, steps, cost, is_on_topic)

    @property
    def traits(self) -> list[Trait]:
        return [trait for step in self.steps for trait in step.traits]

    def fits(self, element: Element) -> bool:
        return _fits(self.steps, element) if self.steps else self.css in element.matched

    def matches(self, snapshot: Snapshot) -> list[Element]:
        if not self.steps:
            return [element for element in snapshot.elements if self.fits(element)]
        last = self.steps[-1]
        rarest = last.traits[0].css if last.traits else last.tag
        return [element for element in _index(snapshot).get(rarest, ()) if self.fits(element)]

    def visible_matches(self, snapshot: Snapshot) -> list[Element]:
        return [element for element in self.matches(snapshot) if element.appearance.visible]


@remembered
def _index(snapshot: Snapshot) -> dict[str, list[Element]]:
    """The elements that have each tag and each trait."""
    index: dict[str, list[Element]] = defaultdict(list)
    for element in snapshot.elements:
        for css in (element.tag, *_trait_css(element)):
            index[css].append(element)
    return index


def given(selectors: list[str]) -> list[Selector]:
    """The engine's own selectors, whose matches the recorder noted."""
    return [Selector(css) for css in selectors]


def matches_of(selectors: list[Selector], snapshot: Snapshot) -> list[Element]:
    return [element for selector in selectors for element in selector.matches(snapshot)]


def _fits(steps: tuple[Step, ...], element: Element) -> bool:
    if not steps[-1].fits(element):
        return False
    if len(steps) == 1:
        return True
    if steps[-1].is_child:
        return element.owner is not None and _fits(steps[:-1], element.owner)
    return any(_fits(steps[:-1], above) for above in _owners(element))


def _owners(element: Element) -> Iterator[Element]:
    while element.owner:
        element = element.owner
        yield element


def candidates(
    targets: Collection[Element], purpose: Purpose, unplaced: Collection[Element] = ()
) -> list[Selector]:
    """Selectors that match one of the targets, and perhaps more, cheapest first.

    `unplaced` are elements whose place among their siblings says nothing.
    """
    found = (Selector.of(steps, purpose) for each in targets for steps in _routes(each, purpose, unplaced))
    return sorted(dict.fromkeys(found), key=lambda selector: (selector.cost, len(selector.css)))


def _routes(target: Element, purpose: Purpose, unplaced: Collection[Element]) -> Iterator[tuple[Step, ...]]:
    """The target by itself, below a named ancestor, or at the end of a path from one."""
    ends = _steps(target, purpose, unplaced)
    yield from ((end,) for end in ends if end.is_telling or end.tag == "input")
    between: list[Element] = []
    anchors_passed = 0
    for ancestor in _owners(target):
        anchors = [
            step for step in _steps(ancestor, purpose, unplaced) if step.is_telling and len(step.traits) < 2
        ]
        paths = _paths(between, purpose, unplaced) if anchors and anchors_passed < PATH_ANCHORS else []
        for anchor in anchors:
            for end in ends:
                # "The second child of anything in there" matches by luck.
                if anchor.tag != "body" and (end.is_named or not any(each.is_place for each in end.traits)):
                    yield anchor, end
                yield from ((anchor, *path, end.as_child()) for path in paths)
        anchors_passed += bool(anchors)
        between.insert(0, ancestor)


def _paths(
    elements: list[Element], purpose: Purpose, unplaced: Collection[Element]
) -> list[tuple[Step, ...]]:
    """From parent to child by tags alone, or with the place or form of one of them."""
    plain = tuple(Step(element.tag, is_child=True) for element in elements)
    paths = [plain]
    for depth, element in enumerate(elements):
        for step in _steps(element, purpose, unplaced):
            if step.traits and not step.is_named:
                paths.append((*plain[:depth], step.as_child(), *plain[depth + 1 :]))
    return paths


def _steps(element: Element, purpose: Purpose, unplaced: Collection[Element]) -> list[Step]:
    usable = [
        trait
        for trait in _traits(element)
        if (purpose.takes_states or not trait.is_state)
        and (purpose.takes_text or not trait.css.startswith(":text-is"))
        and (trait.is_name or (element not in unplaced if trait.is_place else trait.css in purpose.forms))
    ]
    steps = [Step(element.tag)]
    for chosen in [*combinations(usable, 1), *combinations(usable, 2)]:
        if chosen[0].is_name:  # names come first
            is_plain_tag = element.tag in ("div", "span") and not chosen[0].css.startswith(":")
            steps.append(Step("" if is_plain_tag else element.tag, chosen))
        elif len(chosen) == 1:
            steps.append(Step(element.tag, chosen))
    return steps


@remembered
def _trait_css(element: Element) -> frozenset[str]:
    return frozenset(trait.css for trait in _traits(element))


def _traits(element: Element) -> list[Trait]:
    traits = [trait for key, value in element.attributes.items() for trait in _attribute_traits(key, value)]
    traits += [_name(f".{name}", CLASS_COST, name) for name in names.lasting_classes(element)]
    if element.tag == "iframe" and re.fullmatch(
        r"/[a-z/._-]+", path := urlsplit(element.attributes.get("src", "")).path
    ):
        traits.append(Trait(f"[src*={_quoted(path)}]", CLASS_COST, names.words_in(path)))
    if _is_wording(element.own_text, LONGEST_TEXT):
        traits.append(
            Trait(f":text-is({_quoted(element.own_text)})", OWN_TEXT_COST, names.words_in(element.own_text))
        )

    places = [":first-child" if element.place == 1 else f":nth-child({element.place})"] * (
        element.place <= FARTHEST_PLACE
    )
    places += [":last-child"] * element.is_last
    traits += [Trait(css, PLACE_COST, is_name=False, is_place=True) for css in places]

    child_tags = {child.tag for child in element.children if child.owner is element}
    forms = {
        Form.HAS_PROSE: not child_tags.isdisjoint(PROSE_TAGS),
        Form.HAS_BUTTON: "button" in child_tags,
        Form.HAS_LINK: "a" in child_tags,
        Form.HAS_CLASS: "class" in element.attributes,
    }
    return traits + [Trait(form.value, CLASS_COST, is_name=False) for form, has in forms.items() if has]


@lru_cache(maxsize=50_000)
def _attribute_traits(key: str, value: str) -> list[Trait]:
    equals = f"[{key}={_quoted(value)}]"
    if key in ("id", "name", *names.TEST_IDS):
        return (
            [_name(f"#{value}" if key == "id" else equals, ID_COST, value)] if names.is_lasting(value) else []
        )
    if key in ("role", "type"):
        is_telling = names.is_readable(value) and value not in ("button", "presentation", "none")
        return [Trait(equals, ATTRIBUTE_COST, names.words_in(value))] if is_telling else []
    if key == "contenteditable":
        return [Trait("[contenteditable]", LANDMARK_COST)]
    if key in names.LABELS:
        cost = LABEL_COST if key in ("aria-label", "title") else TEXT_COST
        return [Trait(equals, cost, names.words_in(value))] if _is_wording(value, names.LONGEST_LABEL) else []
    if key in FLAG_STATES:
        return [Trait(f"[{key}]", TEXT_COST, is_state=True)]
    if key in ("aria-busy", "aria-disabled"):
        words = names.words_in(key) if value == "true" else ("done",) * (key == "aria-busy")
        return [Trait(equals, ID_COST if words else TEXT_COST, words, is_state=True)]
    if names.is_lasting_key(key):
        return _data_traits(key, value)
    return []


def _data_traits(key: str, value: str) -> list[Trait]:
    equals = f"[{key}={_quoted(value)}]"
    if value == "false":
        is_over = not names.WORKING.isdisjoint(names.words_in(key))
        return [Trait(equals, ATTRIBUTE_COST, ("done",) * is_over, is_state=True)]
    has_value = value == "true" or (names.is_readable(value) and not key.endswith(("id", "key")))
    css, name = (equals, f"{key} {value}") if has_value else (f"[{key}]", key)
    is_about_chat = not names.VOCABULARY.isdisjoint(names.words_in(name))
    return [_name(css, ATTRIBUTE_COST if is_about_chat else PLACE_COST, name)]


def _name(css: str, cost: float, name: str) -> Trait:
    words = names.words_in(name)
    states = names.PASSING_STATES | {"state", "done", "complete", "completed", "finished"}
    states |= {"busy", "running", "streaming", "generating", "loading", "pending", "typing"}
    return Trait(css, cost, words, is_state=not states.isdisjoint(words))


def _is_wording(text: str, longest: int) -> bool:
    """Whether it could be the same next time. Numbers are counters and clocks."""
    return 0 < len(text) <= longest and text.isprintable() and not re.search(r"\d", text)


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)
