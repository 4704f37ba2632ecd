from pathlib import Path
from typing import Annotated

import typer

from ..common import HERE, Exit, JsonOption, StudyOption, open_study, say, say_json

SIDES = ("--before", "--after")


def one_option_each(arguments: list[str]) -> list[str]:
    """Turns `--before w1 w2` into `--before w1 --before w2`, which is all that typer can read."""
    result, option = [], None
    for argument in arguments:
        if argument.startswith("--"):
            option = argument if argument in SIDES else None
        elif option and result[-1] != option:
            result.append(option)
        result.append(argument)
    return result


def command(
    study: StudyOption = HERE,
    before: Annotated[
        list[str] | None, typer.Option(metavar="WAVE...", help="Waves, dates or ranges such as w1..w4.")
    ] = None,
    after: Annotated[
        list[str] | None, typer.Option(metavar="WAVE...", help="By default, the latest wave.")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the earlier side from an export.")
    ] = None,
    engines: Annotated[
        tuple[str, str] | None, typer.Option(metavar="A B", help="Compare engine A with B.")
    ] = None,
    event: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare around an event of study.toml.")
    ] = None,
    min_effect: Annotated[float, typer.Option(min=0, max=1, help="A smaller difference is no change.")] = 0,
    fail_on_change: Annotated[
        bool, typer.Option("--fail-on-change", help="Exit with 4 on a change, and with 5 if undecided.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Compare chosen waves, engines, or a pinned baseline."""
    from ....exports.text.comparison import comparison_lines

    opened = open_study(study)
    result = opened.compare(
        before or (), after or (), baseline=baseline, engines=engines, event=event, min_effect=min_effect
    )
    if json:
        say_json(result.tables)
    else:
        say("\n".join(comparison_lines(result)))
        say(f"The tables and summary.md are in {opened.exports / 'comparison'}")
    if fail_on_change and (result.changed or not result.decided):
        raise typer.Exit(Exit.CHANGED if result.changed else Exit.UNDECIDED)
