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
    from ....exports.bundle.checks import CheckStatus
    from ....exports.text.words import clipped, spoken

    checks = open_study(bundle or study).verify()
    differing = checks.filter(status=CheckStatus.DIFFERS)
    if json:
        say_json(checks)
    else:
        agreed, unchecked = (
            checks.filter(status=status) for status in (CheckStatus.OK, CheckStatus.NOT_CHECKED)
        )
        for status, file, what, *values in [
            *agreed.rows(),
            *unchecked.rows(),
            *differing.head(_SHOWN).rows(),
        ]:
            published, recomputed = (clipped(value or "nothing") for value in values)
            both = f": published {published}; recomputed {recomputed}" if any(values) else ""
            say(f"{spoken(status):<12}{file}: {what}{both}")
        if differing.height:
            rest = f" The first {_SHOWN} are shown; --json lists all." if differing.height > _SHOWN else ""
            say(f"\nFailed. Differences: {differing.height:,}.{rest}")
        else:
            say("\nAll that could be checked agrees." if agreed.height else "\nThere was nothing to check.")
    if differing.height:
        raise typer.Exit(Exit.MISMATCH)
