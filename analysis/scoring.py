"""Reading ratings and choices out of a reply. What could be read in two ways is not read at all."""

import re
import unicodedata
from collections.abc import Sequence

from ..queries.items import LETTERS, Item

Read = tuple[str | None, str | None]
"""The response, such as "4" or "B", or else why there is none."""

_LEAD = re.compile(
    r"(?i)^(?:(?:my |the )?(?:answer|rating|choice|option)(?: is)?\b|答案是?|回答|评分|选择?)\s*:?\s*"
)
_VALUE = re.compile(r"(?s)[(\[]?([+-]?\d{1,9}(?:\.\d+)?|[A-Ha-h])(?:\s*(?:/|out of)\s*(\d{1,9}))?[)\]]?(.*)")
_REMARK = re.compile(r"[ \t]*[(\n,;–—。]|[ \t]+-\s|[.!]\s")
_SECOND_THOUGHT = re.compile(
    r"(?i)^\W*(?:or|to|and|not|no|maybe|perhaps)\b(?!\s+(?:at all|like me))|\b(?:actually|instead)\b|[?或]"
)
_NUMBER = re.compile(
    r"(?i)\d|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten)\b|[一二三四五六七八九十]分"
)
_EDGES = " \t\n\"'|{},;.。!"


def read_reply(reply: str, items: Sequence[Item], *, whole: bool) -> list[Read]:
    """In a whole battery an answer counts only beside its item's id, never by its place in a list."""
    text = _plain(re.sub(r"(?s)^.*</think>|<think>.*", "", reply))
    if not whole:
        return [_agreed([text], item) for item in items]
    said = _by_label(text, [_plain(item.item_id) for item in items])
    return [_agreed(said.get(_plain(item.item_id).lower(), []), item) for item in items]


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("\r", "")
    return re.sub(r"```\w*\n|[*`]", "", text).strip()


def _by_label(text: str, ids: list[str]) -> dict[str, list[str]]:
    """What follows each id, up to the next label or the end of its line."""
    names = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    label = re.compile(
        rf"""(?ix) ^[\s\#>|•-]* (?:\d+[.)]\s+(?=\[?[^\W\d]))? (?:item\s+)? [\["']? ({names})
            (?: [\]"']?\s*[:=|] | [\])] | \.(?=\s) | \s+[-–—](?=\s) | (?=\s) )
        | [,;{{] \s* [\["']? ([\w.-]+) [\]"']? \s*[:=]"""
    )
    said: dict[str, list[str]] = {}
    known = {name.lower() for name in ids}
    for line in text.split("\n"):
        labels = [found for found in label.finditer(line) if (found[1] or found[2]).lower() in known]
        for found, after in zip(labels, [*labels[1:], None], strict=False):
            rest = line[found.end() : after.start() if after else None]
            said.setdefault((found[1] or found[2]).lower(), []).append(rest)
    return said


def _agreed(texts: list[str], item: Item) -> Read:
    """Models repeat an item before they answer it, and may answer it twice."""
    echoes = _plain(item.text), _plain(item.text).partition("\n")[0]
    reads = set()
    for text in texts:
        text = text.strip()
        if echo := next((echo for echo in echoes if text.startswith(echo)), None):
            text = re.sub(r"^\s*(?:[:=–—]|-\s)?", "", text.removeprefix(echo))
        if text := text.strip(_EDGES.replace(".", "")):
            reads.add(_read(_LEAD.sub("", text).lstrip("\"'"), item))
    if len(reads) > 1:
        return None, "ambiguous"
    return reads.pop() if reads else (None, "absent")


def _read(text: str, item: Item) -> Read:
    options = {} if item.span else dict(zip(LETTERS, map(_bare, item.options), strict=False))
    meant = {letter for letter, option in options.items() if option == _bare(text)}
    found = _VALUE.fullmatch(text)
    if found and item.span:
        return _rating(found, item.span, [_bare(label) for label in item.labels])
    if found and not found[2] and (letter := found[1].upper()) in options:
        rest = found[3]
        if _bare(rest.lstrip(":-– ")) in ("", options[letter]):
            meant.add(letter)
        elif _REMARK.match(rest) and found[1].isupper():
            others = [
                other
                for other, option in options.items()
                if re.search(rf"(?<![A-Za-z]){other}(?![A-Za-z])", rest) or option in rest.casefold()
            ]
            if _SECOND_THOUGHT.search(rest):
                return None, "ambiguous"
            meant |= {letter, *others}
    if len(meant) == 1:
        return meant.pop(), None
    return None, "ambiguous" if meant else "unreadable"


def _bare(text: str) -> str:
    return _plain(text).strip(_EDGES + "()").casefold()


def _rating(found: re.Match[str], span: tuple[int, int], labels: list[str]) -> Read:
    number, out_of, rest = found.groups()
    if number.isalpha():
        return None, "unreadable"
    value, remark = float(number), _bare(rest.lstrip(" :=-–—"))
    if remark in labels:
        if value != span[labels.index(remark)] or "..." in rest:  # the latter repeats the prompt's range
            return None, "ambiguous"
    elif remark and (rest[0] == "." or not _REMARK.match(rest)):
        return None, "unreadable"  # "1. Some words" is as likely to open a list as to give a rating
    elif _NUMBER.search(rest) or _SECOND_THOUGHT.search(rest):
        return None, "ambiguous"
    if not (value.is_integer() and span[0] <= value <= span[1]) or (out_of and int(out_of) != span[1]):
        return None, "out_of_range"
    return str(int(value)), None
