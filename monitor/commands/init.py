from pathlib import Path
from typing import Annotated

import typer

from .common import say


def command(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the study.")]) -> None:
    """Write a commented study to edit."""
    from ..study import Study

    study = Study.init(folder)
    say(f"Wrote study.toml and questions.csv in {study.path}.")
    say("Name your engines and questions there. Then, in that folder, run `driftfloor wave`.")
