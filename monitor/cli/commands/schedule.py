from typing import Annotated, Literal

import typer

from ..common import HERE, StudyOption, open_study

System = Literal["cron", "systemd", "launchd", "windows"]


def command(
    study: StudyOption = HERE,
    once: Annotated[bool, typer.Option("--once", help="Run what is due, and exit.")] = False,
    entry: Annotated[
        System | None, typer.Option(help="Print an entry for this system's scheduler, and exit.")
    ] = None,
) -> None:
    """Run waves on the study's calendar, then analyse and alert."""
    from ....waves.running.loop import stop_signals
    from ...scheduling import scheduler, services

    opened = open_study(study)
    if entry:
        scheduler.calendar_of(opened.settings.schedule)
        return typer.echo(services.entry(entry, opened.path), nl=False)
    with stop_signals() as stop:
        opened.schedule(once=once, stop=stop)
