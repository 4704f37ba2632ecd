"""Reading a study's draws: all of them, one page of them, or into a file."""

from pathlib import Path

import polars as pl

from ....exports.answers import ENDINGS, is_export, write_answers
from ....queries.draws import DRAW
from ....queries.errors import BadInput
from ....queries.outcomes import Outcome
from ....waves.archive.answers import AnswerFilter, AnswerPage, find_answers
from ....waves.archive.draws import current_draws
from ...folder import StudyFolder


def all_draws(study: StudyFolder) -> pl.DataFrame:
    with study.archive.read() as reader:
        return current_draws(reader, [*DRAW, "excluded"])


def outcome_named(name: str | None) -> Outcome | None:
    if name == Outcome.STOCK_REPLY:
        raise BadInput("A stock reply is stored as answered. `Study.stock_replies()` lists them.")
    if name not in (None, *Outcome):
        raise BadInput(f"outcome is {name!r}. Use one of: {', '.join(Outcome)}.")
    return Outcome(name) if name else None


def answers(study: StudyFolder, wanted: AnswerFilter, limit: int, offset: int) -> AnswerPage:
    with study.archive.read() as reader:
        return find_answers(reader, wanted, limit, offset)


def export(study: StudyFolder, target: Path) -> pl.DataFrame:
    if target.suffix.lower() not in ENDINGS:
        raise BadInput(f"{target}: the name must end in .csv, .jsonl or .parquet, which picks the format.")
    if target.resolve() == study.questions_file or (target.is_file() and not is_export(target)):
        raise BadInput(f"{target} is not an earlier export, so it is not replaced. Export to another name.")
    draws = all_draws(study).drop("source")
    write_answers(draws, target)
    return draws
