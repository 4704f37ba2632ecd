from typing import Annotated

import typer

from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json


def command(
    study: StudyOption = HERE,
    primary: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The primary outcome, in your words.")
    ] = None,
    amend: Annotated[str | None, typer.Option(metavar="REASON", help="Record an edit of the design.")] = None,
    underpowered: Annotated[
        bool, typer.Option("--underpowered", help="Accept a design that cannot reach alpha.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Freeze the design in a dated, hashed file."""
    opened = open_study(study)
    path = opened.preregister(primary=primary, amend=amend, underpowered=underpowered)
    if json:
        return say_json({"file": path, "sha256": opened.status().preregistered})
    say(f"The design is frozen in {path}. Post that file publicly to prove its date.")
