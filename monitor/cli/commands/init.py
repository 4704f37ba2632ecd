from pathlib import Path
from typing import Annotated

import typer

from ..common import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the study.")],
    battery: Annotated[
        bool, typer.Option("--battery", help="Write an example of rating scales and choices.")
    ] = False,
) -> None:
    """Write a commented study to edit."""
    from ...study import Study

    study = Study.init(folder, battery=battery)
    say(f"Wrote study.toml and {'two example batteries' if battery else 'questions.csv'} in {study.path}.")
    say("Name your engines and questions there. Then, in that folder, run `driftfloor wave`.")
