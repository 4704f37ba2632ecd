from pathlib import Path
from typing import Annotated

import typer

from ..common import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the study.")] = Path(
        "driftfloor-demo"
    ),
) -> None:
    """See the whole job on a simulated engine, through a real browser."""
    from ....waves.running.loop import stop_signals
    from ...study import Study
    from .analyze import show

    say(
        "This demo is simulated: two practice engines on this machine, made-up brands, and four weekly waves "
        'whose dates are set back.\n"steady" only rewords its answers; "changing" changes in the last wave.\n'
    )
    with stop_signals() as stop:
        study = Study.demo(folder, stop=stop)
    say()
    show(study.result())
    say(f"The report is {study.exports / 'report.html'}")
    say(f"\n{study.path} is an ordinary study. Go there, and try `driftfloor status` or `driftfloor wave`.")
