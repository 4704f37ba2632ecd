from pathlib import Path
from typing import Annotated

import typer

from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json


def command(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    study: StudyOption = HERE,
    texts: Annotated[bool, typer.Option("--texts", help="Include the answers and their citations.")] = False,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Include the texts, saved pages, API replies and screenshots.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Write a folder to publish, from which anyone can recompute every figure."""
    folder = open_study(study).bundle(out, texts, evidence)
    if json:
        say_json({"bundle": folder, "texts": texts or evidence, "evidence": evidence})
        return
    say(f"The bundle is {folder}, {'with' if texts or evidence else 'without'} answer texts.")
    if evidence:
        say("Pages and screenshots can show an account's name. Look through evidence/ before you publish.")
    say("Anyone can check it with `driftfloor verify` and the folder's name.")
