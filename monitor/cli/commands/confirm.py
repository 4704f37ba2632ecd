from typing import Annotated

import typer

from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json


def command(
    engine: Annotated[str, typer.Argument(help="The engine whose citations vanished or thinned out.")],
    undo: Annotated[bool, typer.Option("--undo", help="Take back its last confirmation.")] = False,
    study: StudyOption = HERE,
    json: JsonOption = False,
) -> None:
    """Confirm that an engine really cites less, so that its citations count again."""
    waves = open_study(study).confirm(engine, undo=undo)
    if json:
        return say_json({"engine": engine, "waves": waves, "confirmed": not undo})
    state = "are in doubt again" if undo else "count as they were read"
    say(f"The citations of {engine} in {', '.join(waves)} {state}. `driftfloor analyze` renews the verdicts.")
