"""Selectors that could name an element, from the one most likely to last to the least.

A selector is built from traits, each a piece of CSS that is true of an element. So it can be matched
against snapshots of a page that is long gone, by comparing sets, and with no CSS engine.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Self

from . import names
from .memo import remembered
from .names import Words
from .snapshots import Element, Snapshot
from .traits import ATTRIBUTE_COST, LANDMARK_COST, ElementForm, Trait, css_of_traits, traits_of

# On the scale of traits.py:
STEP_COST = 0.2
LOOSE_COST = 1.5  # "any div in there"
OFF_TOPIC_COST = 2.0  # nothing in the selector says what it is for

TELLING_TAGS = names.word_set(
    "body main form article textarea iframe progress details time footer header aside nav output"
)
PATH_ANCHORS = 3  # a path from farther up than the nearest few named ancestors adds nothing


@dataclass(frozen=True)
class Purpose:
    """What a selector is wanted for."""

    topic: Words
    forms: tuple[ElementForm, ...] = ()
    takes_states: bool = False
    takes_text: bool = False


@dataclass(frozen=True)
class SelectorStep:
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

    def as_child(self) -> "SelectorStep":
        return SelectorStep(self.tag, self.traits, is_child=True)

    def fits(self, element: Element) -> bool:
        if self.tag and self.tag != element.tag:
            return False
        return not self.traits or css_of_traits(element).issuperset(trait.css for trait in self.traits)


@dataclass(frozen=True)
class Selector:
    css: str
    steps: tuple[SelectorStep, ...] = field(default=(), compare=False)  # none in the engine's own selectors
    cost: float = field(default=0, compare=False)
    is_on_topic: bool = field(default=True, compare=False)

    @classmethod
    def of(cls, steps: tuple[SelectorStep, ...], purpose: Purpose) -> Self:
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
        for css in (element.tag, *css_of_traits(element)):
            index[css].append(element)
    return index


def given(selectors: list[str]) -> list[Selector]:
    """The engine's own selectors, whose matches the recorder noted."""
    return [Selector(css) for css in selectors]


def matches_of(selectors: list[Selector], snapshot: Snapshot) -> list[Element]:
    return [element for selector in selectors for element in selector.matches(snapshot)]


def _fits(steps: tuple[SelectorStep, ...], element: Element) -> bool:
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


def _routes(
    target: Element, purpose: Purpose, unplaced: Collection[Element]
) -> Iterator[tuple[SelectorStep, ...]]:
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
) -> list[tuple[SelectorStep, ...]]:
    """From parent to child by tags alone, or with the place or form of one of them."""
    plain = tuple(SelectorStep(element.tag, is_child=True) for element in elements)
    paths = [plain]
    for depth, element in enumerate(elements):
        for step in _steps(element, purpose, unplaced):
            if step.traits and not step.is_named:
                paths.append((*plain[:depth], step.as_child(), *plain[depth + 1 :]))
    return paths


def _steps(element: Element, purpose: Purpose, unplaced: Collection[Element]) -> list[SelectorStep]:
    usable = [
        trait
        for trait in traits_of(element)
        if (purpose.takes_states or not trait.is_state)
        and (purpose.takes_text or not trait.is_text)
        and (trait.is_name or (element not in unplaced if trait.is_place else trait.css in purpose.forms))
    ]
    steps = [SelectorStep(element.tag)]
    for chosen in [*combinations(usable, 1), *combinations(usable, 2)]:
        if chosen[0].is_name:  # names come first
            is_plain_tag = element.tag in ("div", "span") and not chosen[0].is_text
            steps.append(SelectorStep("" if is_plain_tag else element.tag, chosen))
        elif len(chosen) == 1:
            steps.append(SelectorStep(element.tag, chosen))
    return steps
