from typing import Annotated

import typer

from ..common import HERE, Exit, JsonOption, StudyOption, open_study, say, say_json, say_table


def command(
    engine: Annotated[str | None, typer.Argument(help="One engine's name; by default, all.")] = None,
    question: Annotated[
        str | None, typer.Option(help="What to ask; by default, the study's first question.")
    ] = None,
    study: StudyOption = HERE,
    json: JsonOption = False,
) -> None:
    """Ask one question and show which steps work. Stores no draw."""
    steps = open_study(study).doctor(engine, question)
    if json:
        say_json(steps)
    else:
        for own in steps.partition_by("engine", maintain_order=True):
            say(f"{own['engine'][0]}:")
            rows = own.select("step", "ok", "detail").rows()
            say_table(["step", "result", "detail"], [(s, "ok" if ok else "FAILED", d) for s, ok, d in rows])
            if screenshot := own["screenshot"][0]:
                say(f"  Screenshot: {screenshot}")
    if not steps["ok"].all():
        raise typer.Exit(Exit.FAILED)
