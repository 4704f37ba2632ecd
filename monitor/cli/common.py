"""What the commands share: options, exit codes and printing."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...exports.text.words import printable

if TYPE_CHECKING:
    from ..study import Study

StudyOption = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
FromOption = Annotated[str | None, typer.Option("--from", metavar="WAVE", help="The first wave to use.")]
ToOption = Annotated[str | None, typer.Option("--to", metavar="WAVE", help="The last wave to use.")]
HERE = Path()


class Exit(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    CHANGED = 4
    UNDECIDED = 5
    MISMATCH = 6


def open_study(path: Path) -> "Study":
    from ..study import Study

    return Study(path)


def say(text: str = "", *, err: bool = False) -> None:
    typer.echo(printable(text), err=err)


def say_json(value: Any) -> None:
    """Frames become lists of rows, and dataclasses become objects."""
    typer.echo(json.dumps(value, indent=1, default=_plain))


def _plain(value: Any) -> Any:
    if hasattr(value, "to_dicts"):
        return value.to_dicts()
    return vars(value) if is_dataclass(value) else str(value)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *(["" if value is None else str(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  " + "  ".join(map(str.ljust, line, widths)).rstrip())
