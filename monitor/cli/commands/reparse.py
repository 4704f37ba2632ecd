from typing import Annotated

import typer

from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json, say_table


def command(
    engines: Annotated[list[str] | None, typer.Argument(help="Only these engines.")] = None,
    wave: Annotated[list[str] | None, typer.Option(help="Only this wave; may be repeated.")] = None,
    study: StudyOption = HERE,
    json: JsonOption = False,
) -> None:
    """Read stored evidence again after a repair. Earlier readings are kept."""
    counts = open_study(study).reparse(engines or (), wave or ())
    if json:
        return say_json(counts)
    say(f"{counts['changed'].sum():,} draws have a new reading.")
    if counts.height:
        say_table(counts.columns, counts.iter_rows())
