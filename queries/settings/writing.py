"""Changing keys in study.toml, and leaving the rest of it as its author typed it."""

import re
import shutil
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from ..errors import BadInput
from ..files import as_stream, read_bytes, replacing
from .reading import SETTINGS_LIMIT_MB, as_typed, read_settings

Value = str | float | bool | list[str]


def set_keys(path: Path, table: tuple[str, ...], values: Mapping[str, Value | None]) -> None:
    """Sets keys of a table that exists, such as ("engines", "helpdesk"). None takes a key out.

    The file is replaced in one step, and only by one that can be read.
    """
    read_settings(path)
    stream = as_stream(path, read_bytes(path, SETTINGS_LIMIT_MB))
    text = stream.read()
    document = tomlkit.parse(as_typed(re.sub(r"\r\n?", "\n", text)))
    _update(_table_at(path, document, table), values)

    edited = _as_before(tomlkit.dumps(document), text)
    try:
        data = edited.encode(stream.encoding)
    except UnicodeEncodeError:  # a selector quotes a label that the file's encoding has no letters for
        data = edited.encode()
    target = path.resolve()  # a link to the file stays a link
    with replacing(target) as partial:
        partial.write_bytes(data)
        shutil.copymode(target, partial)
        read_settings(partial)


def _table_at(
    path: Path, document: MutableMapping[str, Any], names: tuple[str, ...]
) -> MutableMapping[str, Any]:
    table = document
    for name in names:
        if name not in table:
            raise BadInput(f"{path} no longer has [{'.'.join(names)}]. Put it back, and try again.")
        table = table[name]
    return table


def _update(table: MutableMapping[str, Any], values: Mapping[str, Value | None]) -> None:
    # Comments at a table's end belong to what follows, so new keys go above them.
    body = table.value.body if isinstance(table, Table) else []
    trailing = []
    while body and body[-1][0] is None:
        trailing.insert(0, body.pop())
    for key, value in values.items():
        if value is None:
            table.pop(key, None)
        else:
            table[key] = _item(value)
    body += trailing


def as_toml(value: Value | None) -> str:
    """As `set_keys` writes it."""
    return "(taken out)" if value is None else _item(value).as_string()


def _item(value: Value) -> Any:
    if isinstance(value, list):
        return _item(value[0]) if len(value) == 1 else tomlkit.array(f"[{', '.join(map(as_toml, value))}]")
    # Single quotes spare a selector the backslashes before its own.
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return tomlkit.string(value, literal=True)
    return tomlkit.item(value)


def _as_before(edited: str, original: str) -> str:
    """Each old line gets back its spelling and its line end. New lines end as the first one does."""
    lines = re.findall(r"([^\r\n]*)(\r\n?|\n)", original)
    usual_end = lines[0][1] if lines else "\n"
    kept = {as_typed(line): line + end for line, end in lines if as_typed(line)}
    return re.sub(r"(.*)\n", lambda line: kept.get(line[1], line[1] + usual_end), edited)
