"""Small things that all wording shares."""

import re

_LINE_WIDTH = 110
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text that may hold an engine's words, without the codes that would steer a terminal."""
    return _CONTROL_CHARACTER.sub("\ufffd", text)


def clipped(text: str, length: int = _LINE_WIDTH) -> str:
    """On one line."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def spoken(value: str) -> str:
    """A table's value, such as no_change_found, as words."""
    return value.replace("_", " ")


def budget(false_alerts_per_year: float) -> str:
    if false_alerts_per_year == 1:
        return "at most about one false alert a year"
    if false_alerts_per_year < 1:
        return f"at most about one false alert in {1 / false_alerts_per_year:.3g} years"
    return f"at most about {false_alerts_per_year:g} false alerts a year"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
