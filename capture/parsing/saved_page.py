"""The stored form of a reply: pruned HTML, headed by what only the live page knew.

evidence.js writes the body. Its `data-df` attribute lists, for each element, how it was drawn
(hidden, block, inline, pre), whether it is no part of the reply (old), and by number the selectors
that matched it, so that those still work after pruning and without Playwright.
"""

import html
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from selectolax.lexbor import LexborNode as Node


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
        found: list[Node] = []
        for selector in selectors:
            known = selector in self.header.selectors
            try:
                found += self._tree.css(
                    f'[data-df~="{self.header.selectors.index(selector)}"]' if known else selector
                )
            except SelectolaxError:
                continue  # only Playwright knows this syntax, and it was not in use at the time
        return self.in_order(found)

    def answer_blocks(self, selectors: list[str]) -> list[Node]:
        """The parts of the reply, in the first layout that has any."""
        for selector in selectors:
            blocks = [node for node in self.select([selector]) if is_shown(node)]
            if blocks:
                return outermost(blocks)
        return []
