"""What the commands share: options, exit codes and printing."""

import json
import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ..operations.storing import Storing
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


def open_store(path: Path) -> "Storing":
    """The part of a study that needs no analysis, and so starts sooner."""
    from ..operations.storing import Storing

    return Storing(path)


def say(text: str = "", *, err: bool = False) -> None:
    """Prints text that may hold an engine's words, without the codes that would steer a terminal."""
    print_safe = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
    typer.echo(print_safe, err=err)


def say_json(value: Any) -> None:
    """Frames become lists of rows."""
    typer.echo(
        json.dumps(value, indent=1, default=lambda v: v.to_dicts() if hasattr(v, "to_dicts") else str(v))
    )


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *(["" if value is None else str(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  " + "  ".join(map(str.ljust, line, widths)).rstrip())
