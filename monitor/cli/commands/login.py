import shlex
from typing import Annotated

import typer

from ..common import HERE, StudyOption, open_study, say


def command(
    engine: Annotated[str, typer.Argument(help="The engine's name in study.toml.")], study: StudyOption = HERE
) -> None:
    """Sign in to an engine by hand, once. Close the window when you are done."""
    say("A browser window will open. Sign in, wait for the chat to show, then close the window.", err=True)
    path = open_study(study).login(engine)
    say(f"The sign-in is kept in {path}. Check it with `driftfloor doctor {shlex.quote(engine)}`.")
