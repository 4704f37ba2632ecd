"""Telling a whole reply from one that broke off, by the end of its text or of the stream that brought it."""

import re
from enum import Enum, auto

from ...queries.outcomes import Outcome
from ..trouble import SHORT_REPLY, failure_in_reply
from .answer_text import text_of
from .saved_page import Node, SavedPage, ancestors, is_shown

# A notice in a list, a table, a quotation or code is the answer's subject.
QUOTING_TAGS = {"li", "td", "th", "blockquote", "pre", "code", "h1", "h2", "h3", "h4"}
SENTENCE_START = re.compile(r"(?<![:\"'“‘«`(]\s)(?<![\"'“‘«`(])(?=[A-Z][a-z' ’])")
ERROR_NAME = re.compile(r"(?:^|[-_])(?:error|danger)(?:$|[-_])|[a-z]Error|^error[A-Z]")
NOT_AN_ERROR = re.compile(r"[:\[]|boundary|katex|math|hljs|token$|^no[-_]", re.I)  # "hover:text-error"
STOCK_ADVICE = re.compile(
    r"try again|retry|regenerate|reload|refresh|contact|help cent|persist|later|upgrade", re.I
)
INTERRUPTIONS = (Outcome.ERROR, Outcome.RATE_LIMITED)  # "Sign up to keep track" is advice, and no wall


def closing_notice(page: SavedPage, blocks: list[Node], text: str, skipped: set[int]) -> str | None:
    """The error notice in which a reply ends, if it does."""
    return _drawn_as_error(page, blocks, text, skipped) or _worded_as_error(page, blocks, text)


def _drawn_as_error(page: SavedPage, blocks: list[Node], text: str, skipped: set[int]) -> str | None:
    """In any language. A notice that the study removes is one that the page always shows."""
    for node in page.select(["body [class], body [data-testid]"]):
        names = f"{node.attributes.get('class') or ''} {node.attributes.get('data-testid') or ''}".split()
        if not any(ERROR_NAME.search(name) and not NOT_AN_ERROR.search(name) for name in names):
            continue
        line = (node, *ancestors(node))
        if not is_shown(node) or any(part.mem_id in skipped or part.tag in ("pre", "code") for part in line):
            continue
        notice, _ = text_of([node], skipped)
        is_inside = any(block.mem_id == part.mem_id for block in blocks for part in line)
        is_last = text.endswith(notice) if is_inside else page.follows(node, blocks[-1])
        if is_last and 0 < len(notice) <= SHORT_REPLY:
            return notice
    return None


def _worded_as_error(page: SavedPage, blocks: list[Node], text: str) -> str | None:
    for start in SENTENCE_START.finditer(text, max(len(text) - SHORT_REPLY, 1)):
        notice = text[start.start() :]
        failure = failure_in_reply(notice, page.header.question)
        if failure and failure.outcome in INTERRUPTIONS and _is_all_notice(notice, blocks[-1]):
            return notice
    return None


def _is_all_notice(notice: str, block: Node) -> bool:
    """An answer that names an error goes on to explain it. A notice stops, or says what to click."""
    first, *rest = re.split(r"(?<=[.!])\s+|\n", notice)
    is_quoted = any(first in node.text() for node in block.css(", ".join(QUOTING_TAGS)))
    return not is_quoted and ":" not in first and all(STOCK_ADVICE.search(sentence) for sentence in rest)


class Ending(Enum):
    """What a stream's events say about its end."""

    MARKED = auto()
    ERROR = auto()
    OVERDUE = auto()  # its format has a mark of the end, and none has come
    UNMARKED = auto()


LAST_LINES = 6  # a mark may be followed by an event or two of usage figures, of up to three lines each
_END = r"(?:done|end|ended|eos|finish|finished|complete|completed|stop|final|close)"
_END_NAME = rf"(?:[\w.-]*[._-])?{_END}(?:[._-][\w.-]*)?"
# An answer's own quotation marks are escaped within an event, so its words cannot pass for these.
END_MARK = re.compile(
    rf"^(?:data: ?)?[\[<_]+{_END}[\]>_]+$|^event: ?{_END_NAME}$|^\d+\[\"{_END_NAME}\""
    rf"|\"(?:type|event|status|state|msg)\": ?\"{_END_NAME}\"|\"(?:is_?)?{_END}\": ?true"
    r"|\"(?:finish|stop)_?reason\": ?\"",
    re.I,
)
ERROR_MARK = re.compile(
    r"^event: ?error$|^(?:data: ?)?\{ ?\"(?:error\": ?(?:\{ ?\"|\"[^\"]|true)|(?:type|event)\": ?\"error\")"
)
# The formats of OpenAI, Anthropic, Vercel's SDK and Gradio, and any that says "not yet" in each event.
PROMISE = re.compile(
    rf"\"finish_reason\": ?null|\"choices\": ?\[ ?\{{[^\]]*\"delta\"|\"(?:is_?)?{_END}\": ?false"
    r"|\"(?:message_start|response\.created|text-delta|process_generating)\"",
    re.I,
)
FRAMED = re.compile(r"\s*(?:data:|event:|id:|retry:|:|\d*[{\[]\s*\")")


def ending_of(events: str) -> Ending:
    """`events` has an event, or a part of one, on each line."""
    lines = [line.strip() for line in events.split("\n") if line.strip()]
    last = lines[-LAST_LINES:]
    is_framed = len(lines) > 1 and FRAMED.match(events)  # or else it is the answer's bare text
    if is_framed and any(map(ERROR_MARK.search, last)):
        return Ending.ERROR
    if any(map(END_MARK.search, last if is_framed else last[-1:])):
        return Ending.MARKED
    return Ending.OVERDUE if FRAMED.match(events) and PROMISE.search(events) else Ending.UNMARKED
