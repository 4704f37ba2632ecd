from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ....queries.errors import BadInput
from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json

if TYPE_CHECKING:
    from ....queries.stock import StockReply


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="CSV, TSV, xlsx, JSON or Parquet.")],
    study: StudyOption = HERE,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME=HEADER", help="Map a column, such as answer=Reply.")
    ] = None,
    wave_by: Annotated[
        Literal["day", "week", "month"] | None, typer.Option(help="Make waves from the dates.")
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first", "year-first"] | None, typer.Option(help="How to read 03/04/2026.")
    ] = None,
    scores: Annotated[
        bool, typer.Option("--scores", help="The files hold battery scores, not answers.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what was understood; store nothing.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Add answers captured elsewhere."""
    if scores:
        if column or wave_by or dates:
            raise BadInput("--column, --wave-by and --dates are for answers. Leave them out with --scores.")
        checked = open_study(study).import_scores(*files, dry_run=dry_run)
        if json:
            return say_json({"files": checked, "dry_run": dry_run})
        for row in checked.iter_rows(named=True):
            say("{file}: {scores:,} rows of scores, {added:,} of them new".format(**row))
        return say("Dry run: nothing was stored." if dry_run else "Next: `driftfloor analyze`.")
    if any("=" not in pair for pair in column or []):
        raise BadInput("--column takes our name and the file's header, such as --column answer=Reply.")
    columns = dict(pair.split("=", 1) for pair in column or [])
    result = open_study(study).import_answers(
        *files, columns=columns, wave_by=wave_by, dates=dates, dry_run=dry_run
    )
    if json:
        described = {"files": result.files, "understood": result.understood, "unused": result.unused}
        return say_json(
            described | {"stock_replies": list(map(vars, result.stock_replies)), "dry_run": dry_run}
        )
    for row in result.files.iter_rows(named=True):
        _show(row, result.understood[row["file"]], result.unused[row["file"]], dry_run)
    _warn_of(result.stock_replies)
    say("Dry run: nothing was stored." if dry_run else "Next: `driftfloor analyze`.")


def _warn_of(replies: "Sequence[StockReply]") -> None:
    """Each text once, in the wave that had most of it."""
    from ....queries.stock import warnings_of

    first = {reply.id: reply for reply in reversed(replies)}
    for line in warnings_of(sorted(first.values(), key=lambda reply: -reply.draws)):
        say(f"Warning: {line}")


def _show(row: dict[str, Any], understood: dict[str, str], unused: list[str], dry_run: bool) -> None:
    say("{file}: {draws:,} draws (waves: {waves}, engines: {engines}, questions: {questions})".format(**row))
    for name, header in understood.items():
        if name != header:
            say(f"  {name} is read from {header}")
    if unused:
        say(f"  Not used: {', '.join(unused)}")
    if unused and not {"citations", "citation"} & set(understood):
        say("  No citations were found. If a column holds them, add --column citations=HEADER.")
    if row["copies"]:
        say(f"  {row['copies']:,} rows repeat the answer of another row, which counts once")
    if row["unanswered"]:
        say(f"  {row['unanswered']:,} draws have no answer")
    added = "would be added" if dry_run else "added"
    say(f"  {row['added']:,} {added}, {row['draws'] - row['added']:,} already there")
    if row["set_aside"]:
        say(f"  {row['set_aside']:,} fall under an exclusion. `driftfloor exclude --undo NUMBER` lifts one.")
