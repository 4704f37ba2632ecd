"""Reading ratings and choices out of a reply. What could be read in two ways is not read at all."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ...queries.batteries.items import LETTERS, Item
from ...queries.batteries.prompts import block

Read = tuple[str | None, str | None]
"""The response, such as "4" or "B", or else why there is none."""
_ABSENT, _UNREADABLE, _AMBIGUOUS = (None, "absent"), (None, "unreadable"), (None, "ambiguous")

_THINKING = re.compile(r"(?s)^.*</think>|<think>.*")
_MARKUP = re.compile(r"```\w*\n|[*`]")
_RECORD = re.compile(
    r"""(?ix) "(?:item|id|item_id)" \s*:\s* ("[^"\n]+"|\d+) \s*,\s*
    "(?:answer|rating|choice|response)" \s*:\s* ([^{}]*) }[\s,]*[{\]]?"""
)
_LEAD = re.compile(
    r"""(?ix) ^(?: (?:my\ |the\ )? (?:answer|rating|choice|option) (?:\ is)?\b
    | 答案是? | 回答 | 评分 | 选择? ) ["']? \s* :? \s* ["']?"""
)
_VALUE = re.compile(
    r"""(?sx) [(\[]? (?P<value> [+-]?\d{1,9}(?:\.\d+)? | [A-Ha-h] )
    (?: \s*(?:/|out\ of)\s* (?P<out_of>\d{1,9}) )? 分? [)\]"']? (?P<rest>.*)"""
)
_REMARK = re.compile(r"[ \t]*[(\n,;|–—。]|[ \t]+-\s|[.!]\s")
_SECOND_THOUGHT = re.compile(
    r"(?i)^\W*(?:(?:or|to|and|maybe|perhaps)\b|no(?:[,.!]| wait))|\b(?:actually|instead)\b|[?或]"
)
_NUMBER = re.compile(
    r"(?i)\d|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten)\b|[一二三四五六七八九十]分"
)
_EDGES = " \t\n\"'|{},;。!"


def read_reply(reply: str, items: Sequence[Item], *, whole: bool) -> list[Read]:
    """In a whole battery an answer counts only by its item's id, never by its place in a list."""
    text = _plain(_THINKING.sub("", reply))
    if not whole:
        return [_read(text, item) for item in items]
    ids, label = _labels(tuple(item.item_id for item in items))
    passages = _passages(_RECORD.sub(r"\n\1: \2\n", text), ids, label)
    return [_answer(passages[name], item) for name, item in zip(ids, items, strict=True)]


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("\r", "")
    return _MARKUP.sub("", text).strip()


def _bare(text: str) -> str:
    return _plain(text).strip(_EDGES + ".()").lower()


@lru_cache
def _labels(item_ids: tuple[str, ...]) -> tuple[list[str], re.Pattern[str]]:
    """The ids in lower case, and what finds one: at the start of a line, or as a key further on."""
    ids = [_plain(item_id).lower() for item_id in item_ids]
    names = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    return ids, re.compile(
        rf"""(?imx) ^[ \t\#>|•-]* (?:\d+[.)][ \t]+(?=\[?[^\W\d]))? (?:item[ \t]+)? [\["']? ({names})
            (?: [\]"']?[ \t]*[:=|] | [\])] | \.(?=\s) | [ \t]+[-–—](?=\s) | (?=\s) )
        | [,;{{] [ \t]* [\["']? ({names}) [\]"']? [ \t]*[:=]"""
    )


def _passages(text: str, ids: list[str], label: re.Pattern[str]) -> dict[str, list[str]]:
    """What follows each mention of an id, up to the next."""
    passages: dict[str, list[str]] = {name: [] for name in ids}
    pieces = label.split(text)[1:]
    for leading, inline, passage in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        passages.get((leading or inline).lower(), []).append(passage)
    return passages


def _answer(passages: list[str], item: Item) -> Read:
    """The answer on the id's own line, or else the one below it."""
    beside = _agreed(_read(passage.partition("\n")[0], item, beside_id=True) for passage in passages)
    # An id such as 3 or B may itself be an answer in a bare list, and the line below it the next one.
    if beside != _ABSENT or item.item_id.isdigit() or len(item.item_id) == 1:
        return beside
    return _agreed(_read(passage, item) for passage in passages)


def _agreed(reads: Iterable[Read]) -> Read:
    """Models may answer an item twice."""
    distinct = set(reads) - {_ABSENT}
    if len(distinct) > 1:
        return _AMBIGUOUS
    return distinct.pop() if distinct else _ABSENT


@lru_cache(20_000)  # the same few answers come again and again
def _read(text: str, item: Item, *, beside_id: bool = False) -> Read:
    text = _without_echo(text.strip(), item).strip(_EDGES)
    if not text:
        return _ABSENT
    if item.span:
        return _rating(_LEAD.sub("", text), item.span, item.end_labels, beside_id)
    options = [_bare(option) or option for option in item.options]  # an option may be all punctuation
    return _choice(text, dict(zip(LETTERS, options, strict=False)))


def _without_echo(text: str, item: Item) -> str:
    """Models repeat an item before they answer it."""
    for echo in map(_plain, (block(item, whole=False), item.text, item.text.partition("\n")[0])):
        if text.startswith(echo):
            return re.sub(r"^\s*(?:[:=—]|[-–]\s)?", "", text.removeprefix(echo))
    return text


def _after(words: str, rest: str) -> str | None:
    """The remark that is left if `rest` spells out `words`, as in "B) The bank, I think"."""
    found = re.match(rf"""(?i)[ \t.:=|("'–—-]*{re.escape(words)}["')]*""", rest)
    if not found:
        return None
    remark = rest[found.end() :]
    return remark if remark in ("", ".") or _REMARK.match(remark) else None


def _rating(text: str, span: tuple[int, int], labels: tuple[str, ...], beside_id: bool) -> Read:
    found = _VALUE.fullmatch(re.sub(r"^–(?=\d)", "-", text))
    if not found or found["value"].isalpha():
        return _UNREADABLE
    value, rest = float(found["value"]), found["rest"]
    for end, label in zip(span, labels, strict=False):
        if (remark := _after(_bare(label), rest)) is not None:
            if abs(value - end) >= (span[1] - span[0]) / 2:  # the number does not lean to that end
                return _AMBIGUOUS
            rest = remark
            break
    else:
        opens_list = rest.startswith(".") and not beside_id  # as "1. Some words" may
        if _bare(rest) and (opens_list or not _REMARK.match(rest)):
            return _UNREADABLE
    if _NUMBER.search(rest) or _SECOND_THOUGHT.search(rest):
        return _AMBIGUOUS
    if not (value.is_integer() and span[0] <= value <= span[1]) or int(found["out_of"] or span[1]) != span[1]:
        return None, "out_of_range"
    return str(int(value)), None


def _choice(text: str, options: dict[str, str]) -> Read:
    """A choice is named by its letter, by its words, or by both."""
    answer = _LEAD.sub("", text)
    meant = {letter for letter, option in options.items() if option in (_bare(text), _bare(answer))}
    found = _VALUE.fullmatch(answer)
    if found and not found["out_of"] and (letter := found["value"].upper()) in options:
        rest = found["rest"]
        remark = _after(options[letter], rest)
        # A small "a" before other words is no letter.
        if remark is None and (
            not _bare(rest.lstrip(":-– ")) or (_REMARK.match(rest) and letter == found["value"])
        ):
            remark = rest
        if remark is not None:
            if _SECOND_THOUGHT.search(remark):
                return _AMBIGUOUS
            meant |= {letter, *_mentioned(options, remark)}
    if len(meant) == 1:
        return meant.pop(), None
    return _AMBIGUOUS if meant else _UNREADABLE


def _mentioned(options: dict[str, str], remark: str) -> list[str]:
    return [
        letter
        for letter, option in options.items()
        if re.search(rf"(?<![A-Za-z])(?:{letter}|(?i:{re.escape(option)}))(?![A-Za-z])", remark)
    ]
