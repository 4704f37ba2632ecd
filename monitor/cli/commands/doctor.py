import shlex
from typing import Annotated

import typer

from ..common import HERE, Exit, JsonOption, StudyOption, open_study, say, say_json, say_table


def command(
    engine: Annotated[str | None, typer.Argument(help="One engine's name; by default, all.")] = None,
    question: Annotated[
        str | None, typer.Option(help="What to ask; by default, the study's first question.")
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Find selectors that fit the page, and write them to study.toml.")
    ] = False,
    study: StudyOption = HERE,
    json: JsonOption = False,
) -> None:
    """Ask one question and show which steps work. Stores no draw."""
    if fix and not json:
        say("Asking up to four test questions, and watching the page. This takes a minute or more.", err=True)
    steps = open_study(study).doctor(engine, question, fix=fix)
    if json:
        say_json(steps)
    else:
        for own in steps.partition_by("engine", maintain_order=True):
            say(f"{own['engine'][0]}:")
            rows = own.select("step", "ok", "detail").rows()
            say_table(["step", "result", "detail"], [(s, "ok" if ok else "FAILED", d) for s, ok, d in rows])
            if screenshot := own["screenshot"][0]:
                say(f"  Screenshot: {screenshot}")
                if not own["ok"].all():
                    repair = shlex.join(["driftfloor", "doctor", own["engine"][0], "--fix"])
                    say(f"  If the page has changed, run `{repair}`.")
    if not (steps["ok"][-1] if fix else steps["ok"].all()):
        raise typer.Exit(Exit.FAILED)
