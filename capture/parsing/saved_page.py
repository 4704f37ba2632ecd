"""The stored form of a reply: pruned HTML, headed by what only the live page knew.

evidence.js writes the body. Its `data-df` attribute lists, for each element, how it was drawn
(hidden, block, inline, pre), whether it is no part of the reply (old), and by number the selectors
that matched it, so that those still work after pruning and without Playwright.
"""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from selectolax.lexbor import LexborNode as Node

KEPT_ATTRIBUTE = re.compile(
    r"id|class|role|href|src|alt|title|type|target|lang|dir|hidden|open|start|(data|aria)-.+"
)
# Playwright's ways of selecting by text, at the end of a selector: p:has-text("x"), :text-is("x") and text=x.
BY_TEXT = re.compile(
    r"""(?P<css>.*):(?P<how>has-text|text|text-is)\((?P<quote>["'])(?P<text>.*)(?P=quote)\)"""
)
TEXT_ENGINE = re.compile(r"""text=(?P<quote>["']?)(?P<text>[^/].*)(?P=quote)""")


@dataclass(frozen=True)
class Header:
    """What only the live page knew."""

    url: str = ""
    question: str = ""
    selectors: list[str] = field(default_factory=list)
    signalled: bool = False  # the page itself said that it had finished
    failure: str | None = None  # an outcome that no change of selectors can undo
    detail: str | None = None
    end_marked: bool = False  # the stream that brought the reply said that it was over

    def stored(self) -> dict[str, Any]:
        """These names stand in every study's evidence, and so never change."""
        return {
            "url": self.url,
            "question": self.question,
            "selectors": self.selectors,
            "signalled": self.signalled,
            "failure": self.failure,
            "detail": self.detail,
            "end_marked": self.end_marked,
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        return cls(
            url=stored.get("url", ""),
            question=stored.get("question", ""),
            selectors=stored.get("selectors", []),
            signalled=stored.get("signalled", False),
            failure=stored.get("failure"),
            detail=stored.get("detail"),
            end_marked=stored.get("end_marked", False),
        )


def compose(header: Header, body: str) -> str:
    page = (
        '<!doctype html><meta charset="utf-8">'
        # Opening a piece of evidence must neither run nor fetch anything.
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; form-action 'none'\">"
        f'<meta name="driftfloor" content="{html.escape(json.dumps(header.stored()))}">{body}'
    )
    return page.encode(errors="replace").decode()  # a script can leave half of a surrogate pair


def marks(node: Node) -> list[str]:
    return (node.attributes.get("data-df") or "").split()


def ancestors(node: Node) -> Iterator[Node]:
    while (parent := node.parent) is not None and parent.is_element_node:
        yield parent
        node = parent


def is_shown(node: Node) -> bool:
    """Whether it was visible, and came with this reply."""
    return not any({"old", "hidden"} & set(marks(part)) for part in (node, *ancestors(node)))


def outermost(nodes: list[Node]) -> list[Node]:
    unique = {node.mem_id: node for node in nodes}
    return [node for node in unique.values() if not any(above.mem_id in unique for above in ancestors(node))]


class SavedPage:
    def __init__(self, text: str) -> None:
        self._tree = LexborHTMLParser(text)
        meta = self._tree.css_first("head > meta[name=driftfloor]")
        self.header = Header.from_stored(json.loads(meta.attributes["content"] or "{}")) if meta else Header()
        self._position = {node.mem_id: index for index, node in enumerate(self._tree.css("*"))}

    def in_order(self, nodes: list[Node]) -> list[Node]:
        return sorted(
            {node.mem_id: node for node in nodes}.values(), key=lambda node: self._position[node.mem_id]
        )

    def follows(self, node: Node, earlier: Node) -> bool:
        return self._position[node.mem_id] > self._position[earlier.mem_id]

    def select(self, selectors: list[str]) -> list[Node]:
        return self.in_order([node for selector in selectors for node in self._matches(selector) or []])

    def can_select(self, selector: str) -> bool:
        """Whether the selector finds here what it would have found on the live page."""
        if selector in self.header.selectors:
            return True
        attributes = re.findall(r"\[\s*([\w-]+)", re.sub(r"\".*?\"|'.*?'", "", selector))
        return all(map(KEPT_ATTRIBUTE.fullmatch, attributes)) and self._matches(selector) is not None

    def _matches(self, selector: str) -> list[Node] | None:
        """None for syntax that only Playwright knows, unless the selector was in use at the time."""
        try:
            if selector in self.header.selectors:
                return self._tree.css(f'[data-df~="{self.header.selectors.index(selector)}"]')
            if found := BY_TEXT.fullmatch(selector):
                return self._with_text(found["css"], found["how"], found["text"])
            if found := TEXT_ENGINE.fullmatch(selector):
                return self._with_text("", "text-is" if found["quote"] else "text", found["text"])
            return self._tree.css(selector)
        except SelectolaxError:
            return None

    def _with_text(self, css: str, how: str, text: str) -> list[Node]:
        def has_text(node: Node) -> bool:
            words = " ".join(node.text().split())
            return words == text if how == "text-is" else text.lower() in words.lower()

        nodes = filter(has_text, self._tree.css(css if css and css[-1] not in " >+~" else f"{css}*"))
        return [node for node in nodes if how == "has-text" or not any(map(has_text, node.iter()))]

    def answer_blocks(self, selectors: list[str]) -> list[Node]:
        """The parts of the reply, in the first layout that has any."""
        for selector in selectors:
            blocks = [node for node in self.select([selector]) if is_shown(node)]
            if blocks:
                return outermost(blocks)
        return []
