"""Importing into a study, or into a folder that becomes one. Nothing is written until all is checked."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import polars as pl

from ....queries.errors import BadInput
from ....waves.importing import answers, battery_scores
from ....waves.importing.answer_file import ImportOptions
from ....waves.importing.answers import Imported
from ...folder import StudyFolder
from .starting import list_questions, start_for_import


def import_answers(
    study: StudyFolder, paths: Sequence[str | Path], options: ImportOptions, *, dry_run: bool
) -> Imported:
    files, options = _files(paths), options.checked()
    if dry_run:
        return answers.prepare(files, options, study.archive if study.exists else None)
    if study.exists:
        with study.sole_writer():
            imported = answers.prepare(files, options, study.archive)
            answers.store(imported.draws, study.archive)
        return imported
    imported = answers.prepare(files, options, None)
    start_for_import(study, files)  # first, so that a folder left by Ctrl-C is still taken for a study
    list_questions(study, imported.draws)
    with study.sole_writer():
        answers.store(imported.draws, study.archive)
    return imported


def import_scores(study: StudyFolder, paths: Sequence[str | Path], *, dry_run: bool) -> pl.DataFrame:
    files = _files(paths)
    if study.exists:
        with study.sole_writer():
            per_file, new = battery_scores.prepare(files, study.forms, study.archive)
            if not dry_run:
                battery_scores.store(new, study.archive)
        return per_file
    per_file, new = battery_scores.prepare(files, {}, None)
    if not dry_run:
        start_for_import(study, files)
        with study.sole_writer():
            battery_scores.store(new, study.archive)
    return per_file


def _files(paths: Sequence[str | Path]) -> list[Path]:
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        raise BadInput("Name the files to import, each as a path of its own.")
    return [Path(path).expanduser() for path in paths]
