"""Finding one's way in a reply, and the marks by which its text cites."""

import re
from typing import Any

from .presets import Json

LINK = r"\[(?:[^\[\]\n]|\[\d+\]){1,200}\]\((https?://(?:[^\s()]|\([^\s()]*\))+)\)"
"""In Markdown. Its one group is the address."""
CITATION_LINKS = re.compile(rf" ?(?:\({LINK}(?:, {LINK})*\)|(?=\[\[\d|\[\d+\]\(){LINK})")
# Code is matched too, with no number, so that an index within it is passed over.
MARKER = re.compile(r"```.*?```|`[^`\n]*`| ?\[(?:web:)?(\d+)\]", re.DOTALL)

ODD_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What reading raises when a reply is not of the kind that was expected."""


def each(items: list[Json] | None, kind: str) -> list[Json]:
    return [item for item in items or [] if item.get("type") == kind]


def at(value: Any, *keys: str) -> Any:
    """None where the way ends."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def parts_of(body: Any) -> list[Any]:
    """An attempt that took several requests is saved as the list of their replies."""
    return body if isinstance(body, list) else [body]


def without_markers(text: str, numbers: set[str]) -> str:
    return MARKER.sub(lambda mark: "" if mark[1] in numbers else mark[0], text)
