from pathlib import Path
from typing import Annotated

import typer

from ..common import HERE, Exit, JsonOption, StudyOption, open_study, say, say_json

_SHOWN = 50


def command(
    bundle: Annotated[
        Path | None, typer.Argument(metavar="[BUNDLE]", help="A bundle's folder, or a study's.")
    ] = None,
    study: StudyOption = HERE,
    json: JsonOption = False,
) -> None:
    """Recompute every figure of a bundle, or check a study's evidence against its hashes."""
    from ....exports.text.result import clipped

    findings = open_study(bundle or study).verify()
    differing = findings.filter(status="differs")
    if json:
        say_json(findings)
    else:
        agreed, open_ = (findings.filter(status=status) for status in ("ok", "not_checked"))
        for status, file, what, *values in [*agreed.rows(), *open_.rows(), *differing.head(_SHOWN).rows()]:
            published, recomputed = (clipped(value or "nothing") for value in values)
            both = f": published {published}; recomputed {recomputed}" if any(values) else ""
            say(f"{status.replace('_', ' '):<12}{file}: {what}{both}")
        if differing.height:
            rest = f" The first {_SHOWN} are shown; --json lists all." if differing.height > _SHOWN else ""
            say(f"\nFailed. Differences: {differing.height:,}.{rest}")
        else:
            say("\nAll that could be checked agrees." if agreed.height else "\nThere was nothing to check.")
    if differing.height:
        raise typer.Exit(Exit.MISMATCH)
