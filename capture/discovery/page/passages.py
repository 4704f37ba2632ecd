"""A page's text in passages: a paragraph, a cell, a button's label."""

import html
import re
from dataclasses import dataclass

from ...parsing.answer_text import text_of
from ...parsing.citations import chips_in
from ...parsing.saved_page import Header, SavedPage, compose
from . import names
from .memo import remembered
from .snapshots import Element, Snapshot

CONTROL_TAGS = ("button", "summary", "label")
MARKDOWN_TAG = re.compile(
    r"p|h[1-6]|[uod]l|li|d[td]|pre|code|blockquote|table|t[rdh]|t(head|body|foot)|caption"
)
SPEAKER = re.compile(r"(you|user|me|human|assistant|bot|chatbot|ai|agent):", re.I)
CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?", re.I)
QUOTED_CHARACTERS = 60  # enough for a person to find the passage on the page
LONGEST_INLINE_LABEL = 24  # characters; a name or a time


@dataclass(frozen=True, eq=False)
class Passage:
    element: Element  # the text is what it holds outside the passages within it
    text: str
    link_share: float  # of its characters

    @property
    def opening(self) -> str:
        return self.text[:QUOTED_CHARACTERS]


def letters(text: str) -> str:
    """The same for a text however it is spaced, cased and punctuated."""
    return "".join(filter(str.isalnum, text.casefold()))


def is_markdown(element: Element) -> bool:
    """Whether it is one of the tags in which an answer is written, and not a named container of one."""
    if not MARKDOWN_TAG.fullmatch(element.tag):
        return False
    return not any(
        names.ANSWERING.intersection(names.words_in(name)[-1:]) for name in names.machine_names(element)
    )


@remembered
def passages_in(snapshot: Snapshot) -> list[Passage]:
    """In the page's order. What is typed into a field is left out."""
    pieces: dict[Element, list[tuple[str, bool]]] = {}

    def walk(element: Element, block: Element, in_link: bool) -> None:
        if not element.is_drawn or element.text_field:
            return
        if _stands_apart(element, block):
            block = element
        in_link = in_link or element.is_link
        for part in element.content:
            if isinstance(part, Element):
                walk(part, block, in_link)
            elif part.strip() or block in pieces:
                pieces.setdefault(block, []).append((part, in_link))

    walk(snapshot.elements[0], snapshot.elements[0], False)
    passages = []
    for block, parts in pieces.items():
        text = " ".join("".join(part for part, _ in parts).split())
        linked = sum(len(part.strip()) for part, in_link in parts if in_link)
        if letters(text):
            passages.append(Passage(block, text, linked / len(text)))
    return passages


def _stands_apart(element: Element, block: Element) -> bool:
    if any(map(_is_formula, element.lineage[1:])):
        return False
    if not element.appearance.inline or element.appearance.for_screen_readers or element.tag in CONTROL_TAGS:
        return True
    # A custom element is inline unless its author says otherwise, even one that stands among blocks.
    if (
        "-" in element.tag
        and element.parent
        and not element.parent.own_text
        and _holds_a_block(element.parent)
    ):
        return True
    text = element.text
    if not 0 < len(text) <= LONGEST_INLINE_LABEL or any(above.tag == "pre" for above in element.lineage):
        return False
    opens, closes = block.text.startswith(text), block.text.endswith(text)
    if opens and SPEAKER.fullmatch(text):
        return True
    if is_markdown(block) and not block.attributes:
        return False
    is_label = names.is_named(element, names.LABELLING) or CLOCK.fullmatch(text) or element.tag == "time"
    return bool((opens or closes) and is_label)


def _is_formula(element: Element) -> bool:
    """Each of its signs can be a block of its own."""
    return element.tag in ("math", "mjx-container") or element.attributes.get("class") == "katex"


def is_table_or_code(element: Element) -> bool:
    return element.tag in ("table", "pre") or element.role in ("table", "grid") or _is_formula(element)


def _holds_a_block(element: Element) -> bool:
    return any(
        each.is_drawn and (not each.appearance.inline or _holds_a_block(each)) for each in element.children
    )


def as_read(blocks: list[Element], skipped: set[Element]) -> str:
    """The text that the ordinary parser would make of these blocks."""
    body = "".join(f"<div data-block>{_html(block, skipped)}</div>" for block in blocks)
    nodes = SavedPage(compose(Header(), body)).select(["body > [data-block]"])
    return text_of(nodes, {chip.mem_id for chip in chips_in(nodes)})[0]


def _html(element: Element, skipped: set[Element]) -> str:
    if element in skipped or not element.is_drawn:
        return ""
    attributes = "".join(f' {key}="{html.escape(value)}"' for key, value in element.attributes.items())
    parts = (html.escape(part) if isinstance(part, str) else _html(part, skipped) for part in element.content)
    return f"<{element.tag}{attributes}>{''.join(parts)}</{element.tag}>"
