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
    grounded: Annotated[
        bool,
        typer.Option("--grounded", help="With either, include Gemini's results from Google's search too."),
    ] = False,
    json: JsonOption = False,
) -> None:
    """Write a folder to publish, from which anyone can recompute every figure."""
    from ...operations.analysing.publishing import grounded_engines

    opened = open_study(study)
    folder = opened.bundle(out, texts, evidence, grounded=grounded)
    withheld = grounded_engines(opened.folder) if (texts or evidence) and not grounded else []
    if json:
        say_json({"bundle": folder, "texts": texts or evidence, "evidence": evidence, "withheld": withheld})
        return
    say(f"The bundle is {folder}, {'with' if texts or evidence else 'without'} answer texts.")
    if withheld:
        say(
            f"The texts and evidence of {', '.join(withheld)} are left out, as Google's terms restrict "
            "republishing grounded results. --grounded puts them in."
        )
    if evidence:
        say("Pages and screenshots can show an account's name. Look through evidence/ before you publish.")
    say("Anyone can check it with `driftfloor verify` and the folder's name.")
