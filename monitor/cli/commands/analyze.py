from typing import TYPE_CHECKING, Annotated

import typer

from ..common import HERE, Exit, FromOption, JsonOption, StudyOption, ToOption, open_study, say, say_json

if TYPE_CHECKING:
    from ....analysis.result import Result


def command(
    study: StudyOption = HERE,
    first: FromOption = None,
    last: ToOption = None,
    fail_on_change: Annotated[
        bool, typer.Option("--fail-on-change", help="Exit with 4 if an engine changed in the latest wave.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Judge each engine's change against its own noise."""
    opened = open_study(study)
    result = opened.analyze(first, last)
    if json:
        say_json({"verdicts": result.verdicts} | result.summary)
    else:
        show(result)
        say(f"The tables are in {opened.exports_of(result) if first or last else opened.exports}")
    if fail_on_change and result.changed:
        raise typer.Exit(Exit.CHANGED)


def show(result: "Result") -> None:
    from ....exports.digest.study import Digest
    from ....exports.text.result import result_lines

    say("\n".join(result_lines(Digest.of(result))))
