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
    """Size a study: the chance of finding a change, and the cost, by replicates and intents."""
    from ....exports.text.forecast import forecast_lines, forecast_table

    plan = open_study(study).plan(share=share, like=like, engine=engine)
    if json:
        return say_json(vars(plan))
    say("\n".join(forecast_lines(plan)))
    say_table(*forecast_table(plan))
    say(f"{plan.own_design}\n{plan.recommendation}")
