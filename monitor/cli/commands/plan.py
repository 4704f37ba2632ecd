from typing import Annotated

import typer

from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json, say_table


def command(
    study: StudyOption = HERE,
    share: Annotated[
        float, typer.Option(help="The part of the later answers that changes.", show_default="a third")
    ] = 1 / 3,
    like: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="WAVE WAVE", help="Plan for a change like the one between these."),
    ] = None,
    engine: Annotated[str | None, typer.Option(help="Use only this engine's pilot answers.")] = None,
    json: JsonOption = False,
) -> None:
    """Size a study: power and cost by replicates and intents."""
    plan = open_study(study).plan(share=share, like=like, engine=engine)
    if json:
        return say_json(vars(plan))
    header = ["replicates", "intents", "draws a wave", "hours", "smallest p", "can decide"]
    rows = [
        [replicates, intents, draws, f"{hours:.1f}", f"{floor:.2g}", "yes" if able else "no"]
        + ([f"{power:.0%}", f"{least:.0%} of answers" if least else "none"] if plan.change else [])
        for replicates, intents, draws, hours, floor, able, power, least in plan.designs.rows()
    ]
    say(
        f"One wave against one. Power is the chance of an alert when {plan.change}."
        if plan.change
        else "One wave against one, with no pilot answers yet."
    )
    say_table([*header, "power", "smallest change found"] if plan.change else header, rows)
    say(plan.recommendation)
