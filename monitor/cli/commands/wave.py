from typing import Annotated

import typer

from ..common import HERE, Exit, JsonOption, StudyOption, open_study, say, say_json, say_table

NameOption = Annotated[
    str | None,
    typer.Option(help="The wave's name; today's date by default. A new name closes the open wave."),
]


def command(study: StudyOption = HERE, name: NameOption = None, json: JsonOption = False) -> None:
    """Capture a wave, or resume the unfinished one."""
    from ....queries.draws import WaveState
    from ....queries.stock import warnings_of
    from ....waves.costs import worded
    from ....waves.running.loop import stop_signals

    with stop_signals() as stop:
        result = open_study(study).wave(name, stop=stop)
    coverage = result.coverage
    if json:
        say_json(
            vars(result)
            | {
                "held_citations": list(map(vars, result.held_citations)),
                "stock_replies": list(map(vars, result.stock_replies)),
                "stopped_citing": result.stopped_citing,
            }
        )
    else:
        observed, planned = coverage["observed"].sum(), coverage["planned"].sum()
        say(f"Wave {result.name} is {result.state}: {observed:,} of {planned:,} draws got a reply.")
        table = coverage.drop("citations_unread")
        say_table(table.columns, table.iter_rows())
        if any(result.costs.values()):
            say(f"Cost: {'; '.join(f'{engine} {worded(cost)}' for engine, cost in result.costs.items())}.")
        if result.month:
            say(result.month.worded())
    for warning in [*result.warnings.values(), *warnings_of(result.stock_replies)]:
        say(f"Warning: {warning}", err=True)
    if result.state == WaveState.OPEN:
        say(
            f"`driftfloor wave` resumes it until {result.deadline.astimezone():%Y-%m-%d %H:%M}; "
            "`driftfloor wave --name NAME` closes it and starts another.",
            err=True,
        )
    elif result.state == WaveState.INCOMPLETE:
        say("`driftfloor status` gives the causes of the failures.", err=True)
    if result.state != WaveState.COMPLETE or result.stock_replies:
        raise typer.Exit(Exit.INCOMPLETE)
