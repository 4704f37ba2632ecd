"""Reading study.toml, and saying what to do when it is wrong."""

import difflib
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ..errors import BadInput
from ..files import read_text
from .apis import ApiEngine
from .pages import PageEngine
from .section import Section
from .study import API_TAG, PAGE_TAG, Settings

SETTINGS_LIMIT_MB = 5  # thousands of brands fit, and a data file that was picked by mistake does not

_CHAT_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")
_UP_TO_THE_VALUE = re.compile(r"(?m)^[^=\n\"']*(=[^\S\n]*)?")
_ENGINE_KINDS: dict[str, type[Section]] = {API_TAG: ApiEngine, PAGE_TAG: PageEngine}
# By the type of pydantic's error, whose context fills the braces.
_DEMANDS = {
    "greater_than": "greater than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "literal_error": "{expected}",
    "enum": "{expected}",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "string_type": "text in quotes",
    "list_type": "a list in square brackets",
}


def read_settings(path: Path) -> Settings:
    text = as_typed(read_text(path, limit_mb=SETTINGS_LIMIT_MB))
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: {error}.{_syntax_help(text)}") from None
    except ValidationError as error:
        raise BadInput(f"{path}: {_explain(error.errors()[0])}") from None


def as_typed(text: str) -> str:
    """Undoes what copying from a chat, a web page or a word processor does to the file."""
    text = _CHAT_FENCE.sub("", unicodedata.normalize("NFC", text))
    return _UP_TO_THE_VALUE.sub(lambda start: start[0].replace("\xa0", " "), text)


def _syntax_help(text: str) -> str:
    line = _first_bad_line(text)
    if _is_toml(line):  # so only what came before it can make it wrong
        fix = "This name stands twice; keep one."
    elif re.search("[“”‘’]", line):
        fix = 'Type straight quotes (") in place of the curly ones.'
    elif "\\" in line:
        fix = "Put text that has a backslash in single quotes: 'C:\\folder'."
    else:
        fix = 'Write key = "text", key = 5 or key = true, and quote names with spaces: [brands."Acme Inc"].'
    return f"\n    {line.strip()}\n{fix}"


def _first_bad_line(text: str) -> str:
    """The line at which the file stops being TOML. Before Python 3.14, tomllib's errors do not hold it."""
    import tomlkit
    from tomlkit.exceptions import ParseError, TOMLKitError, UnexpectedEofError

    lines = text.rstrip().split("\n")
    last = len(lines)
    try:
        tomlkit.parse(text)
    except TOMLKitError as error:
        if isinstance(error, ParseError) and not isinstance(error, UnexpectedEofError):
            last = min(error.line, last)
            if error.__cause__ is None:
                return lines[last - 1]
    # tomlkit notices a repeated name only at the end of its table, so walk back to where all was well.
    while last > 1 and not _is_toml("\n".join(lines[: last - 1])):
        last -= 1
    return lines[last - 1]


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _explain(error: ErrorDetails) -> str:
    path = [str(part) for part in error["loc"]]
    keys = [part for part in path if part not in _ENGINE_KINDS]
    place, given, context = ".".join(keys), error["input"], error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden" if isinstance(given, dict) and len(keys) == 3:
            return f'{place}: a name with a dot needs quotes. Write [{keys[0]}."{keys[1]}.{keys[2]}"].'
        case "extra_forbidden":
            known = list(_table_at(path[:-1]).model_fields)
            close = difflib.get_close_matches(path[-1].lower(), known, n=1)
            fix = f"Did you mean {close[0]}?" if close else f"The keys here are: {', '.join(known)}."
            return f"{place} is not a known key. {fix}"
        case "missing":
            return f"{place} is missing. Add it."
        case "value_error":
            return f"{place}: {context['error']}."
        case "model_type" | "dict_type":
            return f"{place} must be a table: write [{place}] on a line of its own, with its keys below it."
        case kind if kind in _DEMANDS:
            return f"{place} is {given!r}, but it should be {_DEMANDS[kind].format_map(context)}."
        case _:
            return f"{place} is {given!r}. {error['msg']}."


def _table_at(path: list[str]) -> type[Section]:
    """The class of the table at the place of an error."""
    table: type[Section] = Settings
    for part in path:
        if part in _ENGINE_KINDS:
            table = _ENGINE_KINDS[part]
        elif field := table.model_fields.get(part):
            table = _section_in(field.annotation) or table
    return table


def _section_in(annotation: Any) -> type[Section] | None:
    """Finds Brand in dict[Name, Brand], for example."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
