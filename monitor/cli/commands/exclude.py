from typing import Annotated

import typer

from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json, say_table


def command(
    study: StudyOption = HERE,
    reason: Annotated[str, typer.Option(help="Why; it is shown with the results.")] = "",
    wave: str | None = None,
    engine: str | None = None,
    intent: str | None = None,
    phrasing: str | None = None,
    replicate: int | None = None,
    source: Annotated[str | None, typer.Option("--import", metavar="FILE", help="A whole import.")] = None,
    undo: Annotated[int | None, typer.Option(metavar="NUMBER", help="Lift an exclusion.")] = None,
    json: JsonOption = False,
) -> None:
    """Set draws, a wave or an import aside, reversibly.

    The draws that fit all of the given options are left out of every result. Nothing is deleted.
    """
    if undo is not None:
        rules = open_study(study).undo_exclusion(undo)
    else:
        rules = open_study(study).exclude(
            reason,
            wave=wave,
            engine=engine,
            intent_id=intent,
            phrasing_id=phrasing,
            replicate=replicate,
            source=source,
        )
    if json:
        return say_json(rules)
    if rules.is_empty():
        return say("No draws are set aside.")
    say("Set aside (lift one with `driftfloor exclude --undo NUMBER`):")
    say_table(rules.columns, rules.rows())
