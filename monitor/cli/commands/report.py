from typing import Annotated

import typer

from ..common import HERE, FromOption, JsonOption, StudyOption, ToOption, open_study, say, say_json


def command(
    study: StudyOption = HERE,
    first: FromOption = None,
    last: ToOption = None,
    figures: Annotated[
        bool, typer.Option("--figures", help="Also save each chart as SVG and PNG, in exports/figures.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Write the tables, and a report that opens in any browser."""
    path = open_study(study).report(first=first, last=last, figures=figures)
    if json:
        say_json({"report": path})
    else:
        say(f"The report is {path}")
