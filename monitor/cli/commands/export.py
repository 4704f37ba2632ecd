from pathlib import Path
from typing import Annotated

import typer

from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ends in .csv, .jsonl or .parquet.")],
    study: StudyOption = HERE,
    json: JsonOption = False,
) -> None:
    """Write every draw to a file that import reads back."""
    draws = open_study(study).export(file)
    if json:
        return say_json({"file": file, "draws": draws.height})
    say(f"Wrote {draws.height:,} draws to {file}.")
