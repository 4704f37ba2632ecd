from typing import Annotated, Literal

import typer

from ....exports.text.words import counted
from ....queries.errors import BadInput
from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json

_STATES = {
    None: "held until you settle it",
    "failure": "settled as a failure",
    "answer": "settled as a real answer",
}


def command(
    reply_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="The stock reply to settle.")] = None,
    settled: Annotated[
        Literal["failure", "answer", "unsettled"] | None,
        typer.Option("--as", help="What it is. A refusal is an answer."),
    ] = None,
    study: StudyOption = HERE,
    json: JsonOption = False,
) -> None:
    """List stock replies, or settle one as a failure or a real answer."""
    if bool(reply_id) != bool(settled):
        raise BadInput("Give both an id and what it is: `driftfloor stock ID --as failure` or `--as answer`.")
    opened = open_study(study)
    replies = opened.settle(reply_id, settled) if reply_id and settled else opened.stock_replies()
    if json:
        return say_json({"stock_replies": replies})
    for row in replies.iter_rows(named=True):
        waves = " to ".join(dict.fromkeys([row["first_wave"], row["last_wave"]]))
        draws = counted(row["draws"], "draw")
        say(f"{row['id']}  {row['engine']}, {draws} in {waves}: {_STATES[row['settled']]}")
        say(f"  “{row['text']}”")
    if reply_id:
        say("`driftfloor analyze` renews the verdicts.")
    elif replies.is_empty():
        say("No engine has given a stock reply.")
    else:
        say("Settle one with `driftfloor stock ID --as failure`, or `--as answer` if it is a real one.")
