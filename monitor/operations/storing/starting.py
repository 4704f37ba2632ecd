"""Making a folder into a study."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import polars as pl

from ....exports.answers import write_answers
from ....queries.draws import QuestionKind, question_kind
from ....queries.errors import BadInput
from ....queries.files import write_text
from ....queries.tabular.tables import tidy
from ...folder import StudyFolder

_EXAMPLE_QUESTIONS = """intent_id,question,topic
small-team,What is the best project management tool for a small team?,tools
free-plan,Which project management tools have a good free plan?,pricing
"""


def init(study: StudyFolder, *, battery: bool) -> None:
    if study.exists:
        raise BadInput(f"{study.path} is already a study. Edit its study.toml, or choose another folder.")
    if battery:
        return _write_battery_example(study.path)
    if not study.questions_file.exists():
        write_text(study.questions_file, _EXAMPLE_QUESTIONS)
    _write_template(study)


def start_for_import(study: StudyFolder, imported_files: Sequence[Path]) -> None:
    """Only in a folder that holds nothing else, as --study may simply have been forgotten."""
    brought = {file.resolve() for file in imported_files}
    others = [
        file for file in study.path.glob("[!.]*") if file not in brought or file == study.questions_file
    ]
    if others:
        raise BadInput(
            f"{study.path} holds other things ({others[0].name}) and is not a study. Name a new folder "
            "with --study DIR, or run `driftfloor init` on this one first."
        )
    _write_template(study)


def list_questions(study: StudyFolder, draws: pl.DataFrame) -> None:
    """Writes questions.csv, with the newest wording of each question that the draws ask."""
    cell = ["intent_id", "phrasing_id"]
    ordinary = draws.filter(question_kind() == QuestionKind.OPEN)  # a battery's come from its own files
    newest = ordinary.sort("captured_at", maintain_order=True).unique(cell, keep="last", maintain_order=True)
    questions = newest.select(*cell, "question", "topic").sort(cell)
    listed = questions.filter(pl.struct("intent_id", tidy(pl.col("question"))).is_first_distinct())
    if listed.height:
        write_answers(listed, study.questions_file)


def _write_template(study: StudyFolder) -> None:
    template = files("driftfloor.queries.settings") / "template.toml"
    write_text(study.settings_file, template.read_text("utf-8"))


def _write_battery_example(folder: Path) -> None:
    example = Path(str(files("driftfloor.queries.batteries") / "example"))
    # study.toml comes last, as it is what makes the folder a study.
    names = [
        file.relative_to(example) for kind in ("csv", "md", "toml") for file in example.rglob(f"*.{kind}")
    ]
    if taken := [name for name in names if (folder / name).exists()]:
        raise BadInput(f"{folder / taken[0]} would be overwritten. Choose another folder.")
    for name in names:
        write_text(folder / name, (example / name).read_text("utf-8"))
