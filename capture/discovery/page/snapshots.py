"""A page at one moment, as snapshot.js describes it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self


@dataclass(frozen=True)
class Appearance:
    visible: bool = False  # it takes up room
    inline: bool = False
    for_screen_readers: bool = False
    clickable: bool = False  # the pointer is a hand
    font_size: float = 0
    colour: str = ""


@dataclass(frozen=True)
class TextField:
    value: str
    label: str
    is_locked: bool
    width: int
    bottom: int


@dataclass(eq=False, repr=False)
class Element:
    number: int  # the same in every snapshot in which the element lives
    tag: str
    attributes: dict[str, str]
    order: int  # in the page
    parent: "Element | None"  # as drawn
    owner: "Element | None"  # the parent that selectors see, which differs for a slotted element
    place: int  # among the owner's children, from 1
    is_last: bool
    is_drawn: bool
    appearance: Appearance
    text_field: TextField | None
    matched: tuple[str, ...]  # those of the engine's own selectors that match it
    content: "list[Element | str]" = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<{self.tag} {self.attributes}>"

    @cached_property
    def children(self) -> "list[Element]":
        return [part for part in self.content if isinstance(part, Element)]

    @cached_property
    def lineage(self) -> "list[Element]":
        """Itself, its parent, and so on up to the root."""
        return [self, *self.parent.lineage] if self.parent else [self]

    @cached_property
    def text(self) -> str:
        """What is drawn inside it."""
        return " ".join(self._raw_text.split())

    @cached_property
    def _raw_text(self) -> str:
        if not self.is_drawn:
            return ""
        text = "".join(part if isinstance(part, str) else part._raw_text for part in self.content)
        return text if self.appearance.inline else f" {text} "

    @cached_property
    def own_text(self) -> str:
        return " ".join("".join(part for part in self.content if isinstance(part, str)).split())

    @property
    def role(self) -> str:
        return self.attributes.get("role", "")

    @property
    def is_button(self) -> bool:
        is_input_button = self.tag == "input" and self.attributes.get("type") in ("submit", "button", "image")
        return self.tag == "button" or self.role == "button" or is_input_button

    @property
    def is_link(self) -> bool:
        return self.tag == "a" and "href" in self.attributes

    def holds(self, other: "Element") -> bool:
        """An element holds itself."""
        extra_depth = len(other.lineage) - len(self.lineage)
        return extra_depth >= 0 and other.lineage[extra_depth] is self

    def subtree(self) -> "Iterator[Element]":
        yield self
        for child in self.children:
            yield from child.subtree()

    def below(self, ancestor: "Element") -> "list[Element]":
        """Its lineage up to the ancestor, which is left out."""
        return self.lineage[: len(self.lineage) - len(ancestor.lineage)]


@dataclass(frozen=True, eq=False)
class Snapshot:
    seconds: float  # by the browser's clock
    url: str
    elements: list[Element]  # in the page's order

    @classmethod
    def parse(cls, description: str, seconds: float = 0) -> Self:
        page = json.loads(description)
        elements: dict[int, Element] = {}
        for entry in page["entries"]:
            parent = elements.get(entry["parent"])
            if "text" in entry:
                elements[entry["parent"]].content.append(entry["text"])
                continue
            element = elements[entry["number"]] = Element(
                number=entry["number"],
                tag=entry["tag"],
                attributes=entry["attributes"],
                order=len(elements),
                parent=parent,
                owner=elements.get(entry.get("owner"), parent),
                place=entry["place"],
                is_last=entry["is_last"],
                is_drawn="appearance" in entry,
                appearance=Appearance(**entry.get("appearance", {})),
                text_field=TextField(**entry["field"]) if "field" in entry else None,
                matched=tuple(entry.get("matched", ())),
            )
            if parent:
                parent.content.append(element)
        return cls(seconds, page["url"], list(elements.values()))

    @cached_property
    def by_number(self) -> dict[int, Element]:
        return {element.number: element for element in self.elements}

    @cached_property
    def visible(self) -> list[Element]:
        return [element for element in self.elements if element.appearance.visible]

    def first_visible(self, selectors: list[str]) -> Element | None:
        """What the driver would act on, given these of the engine's own selectors."""
        found = (element for selector in selectors for element in self.visible if selector in element.matched)
        return next(found, None)


def common_ancestor(elements: Iterable[Element]) -> Element:
    first, *others = elements
    return next(above for above in first.lineage if all(above.holds(other) for other in others))


def outermost(elements: Iterable[Element]) -> list[Element]:
    unique = dict.fromkeys(elements)
    return [element for element in unique if not any(above in unique for above in element.lineage[1:])]


def lies_in(element: Element, containers: Iterable[Element]) -> bool:
    return any(container.holds(element) for container in containers)
