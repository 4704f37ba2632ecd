"""The words of an answer, without the interface around them."""

import re
from collections.abc import Iterator
from itertools import takewhile

from .saved_page import Node, ancestors, marks

BLOCK = re.compile(
    r"p|div|h[1-6]|[uod]l|li|d[td]|pre|blockquote|table|tr|section|article|fig\w+|details|summary|hr"
)
CELL_ROLES = {"cell", "gridcell", "columnheader", "rowheader"}
NOT_TEXT = {"script", "style", "template", "svg", "select", "textarea"}
NOT_TEXT_CLASSES = {"sr-only", "visually-hidden", "cdk-visually-hidden", "katex-html"}
THOUGHT = re.compile(
    r"(Thought|Reasoned|Worked) for (a (few|couple of) |an? |(\d[\d.]* ?[a-z]+ )?\d[\d.]* ?)"
    r"(s|secs?|seconds?|m|mins?|minutes?|moment)\W*"
)
CONTROL = re.compile(r"Copy( code)?|Copied!?|Share|Regenerate|Retry|Like|Dislike|Edit", re.I)
PLACEHOLDER = re.compile(
    r"((thinking|searching|loading|typing|generating|working)(( \w+){0,3}(\.\.\.|…))?)?[\s.…·•●▌▍▋█|]*", re.I
)
CODE_LABEL = re.compile(r"[\w+#./-]*[\w+#]( [\w+#]+)?")  # "bash", "C++", "main.py", "Plain text"
TEXT_TAGS = "p, li, table, blockquote, h1, h2, h3, h4, h5, h6"
# Private-use stand-ins for white space that must outlive the collapsing of the rest.
SPACE, TAB, NEWLINE = "\U0010fff0", "\U0010fff1", "\U0010fff2"
GAP = "\U0010fff3"  # where a chip was


def is_placeholder(text: str) -> bool:
    """Whether this is nothing, or only what a page shows while it has nothing yet."""
    text = text.strip()
    return bool(PLACEHOLDER.fullmatch(text) or THOUGHT.fullmatch(text))


def text_of(blocks: list[Node], skipped: set[int]) -> tuple[str, list[Node]]:
    """The text, with a line for each block and a tab between cells, and the links that are part of it."""
    parts: list[str] = []
    links: list[Node] = []
    labels = {label.mem_id for block in blocks for label in _code_labels(block)}

    def walk(node: Node, keeps_spaces: bool, in_cell: bool) -> None:
        if node.is_text_node:
            text = node.text_content or ""
            parts.append(
                text.replace(" ", SPACE).replace("\n", NEWLINE) if keeps_spaces else re.sub(r"\s+", " ", text)
            )
            return
        if node.mem_id in skipped:
            return parts.append(GAP)
        if not node.is_element_node or node.mem_id in labels or _is_interface(node):
            return
        if formula := _formula(node):
            return parts.append(formula)
        if node.tag == "a" or "data-url" in node.attributes:
            links.append(node)
        drawn, role = marks(node), node.attributes.get("role")
        is_cell = node.tag in ("td", "th") or role in CELL_ROLES
        is_block = (
            "block" in drawn or role == "row" or (BLOCK.fullmatch(node.tag or "") and "inline" not in drawn)
        )
        edge = "" if is_cell or not (is_block or node.tag == "br") else " " if in_cell else "\n"
        parts.append(edge)
        keeps_spaces = "pre" in drawn or node.tag == "pre" or (keeps_spaces and not drawn)
        # A table drawn as a grid has no rows, only a run of cells under its headers.
        roles = [child.attributes.get("role") for child in node.iter()] if role == "table" else []
        cells = 0
        for child in node.iter(include_text=True):
            walk(child, keeps_spaces, in_cell or is_cell)
            if "columnheader" in roles and child.is_element_node:
                cells += 1
                parts.append("" if cells % roles.count("columnheader") else "\n")
        parts.append(TAB if is_cell else edge)

    for block in blocks:
        walk(block, False, False)
        parts.append("\n")
    return _tidy("".join(parts)), links


def _code_labels(block: Node) -> Iterator[Node]:
    """The bars that name the language above blocks of code, known on any site by their place."""
    for pre in block.css("pre"):
        code = pre.css_first("code, .cm-content") or pre
        if code.mem_id == block.mem_id:
            continue
        part = code
        for frame in ancestors(code):
            is_own_frame = frame.tag in ("div", "pre", "figure", "span") or "-" in (frame.tag or "")
            if frame.mem_id == block.mem_id or not is_own_frame or frame.css_first(TEXT_TAGS):
                break
            if frame.text(deep=False).strip():
                break
            above = takewhile(lambda node, part=part: node.mem_id != part.mem_id, frame.iter())
            if bars := [node for node in above if _words_outside_buttons(node)]:
                if len(bars) == 1 and _is_code_label(bars[0]):
                    yield bars[0]
                break
            part = frame


def _is_code_label(node: Node) -> bool:
    return not node.css_first("pre, code") and bool(CODE_LABEL.fullmatch(_words_outside_buttons(node)))


def _words_outside_buttons(node: Node) -> str:
    if node.is_text_node:
        return " ".join((node.text_content or "").split())
    if not node.is_element_node or _is_interface(node):
        return ""
    return " ".join(filter(None, map(_words_outside_buttons, node.iter(include_text=True))))


def _formula(node: Node) -> str | None:
    """Maths on one line. Google draws even a price as pictures, and keeps its source in an attribute."""
    if "data-xpm-copy-root" in node.attributes:  # which may hold it a second time, as MathML
        node = node.css_first("[data-xpm-latex]") or node
    if source := node.attributes.get("data-xpm-latex") or node.attributes.get("data-math"):
        return re.sub(r"\\(?=[$%&#_])", "", source)
    if node.tag == "math":
        return "".join(part.text().strip() for part in node.css("mi, mn, mo, mtext"))
    return None


def _tidy(text: str) -> str:
    text = re.sub(f"[ {GAP}]*{GAP} *(?=[.,;:!?])|{GAP}", "", text)
    text = re.sub("[\u200b\u2060\ufeff]", "", text)
    text = re.sub(f" *{TAB} *", "\t", re.sub(" +", " ", text))
    lines = (
        line.strip(" ").replace(SPACE, " ").replace(NEWLINE, "\n").rstrip().lstrip("\n")
        for line in text.split("\n")
    )
    return "\n".join(filter(None, lines)).replace("\xa0", " ").strip()


def _is_interface(node: Node) -> bool:
    attributes = node.attributes
    if node.tag in NOT_TEXT or "hidden" in attributes or {"hidden", "old"} & set(marks(node)):
        return True
    if NOT_TEXT_CLASSES.intersection((attributes.get("class") or "").split()):
        return True
    if node.tag == "button":
        return node.parent is None or node.parent.attributes.get("role") != "columnheader"
    label = (node.css_first("summary") if node.tag == "details" else None) or node
    words = " ".join(label.text().split())
    if node.tag == "details" and words.rstrip(".…") in ("Thinking", "Thoughts", "Reasoning"):
        return True
    # Some sites draw brand names as buttons, so the role alone does not make a control.
    return bool(THOUGHT.fullmatch(words) or (attributes.get("role") == "button" and CONTROL.fullmatch(words)))
