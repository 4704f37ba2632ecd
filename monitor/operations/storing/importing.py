"""Importing into a study, or into a folder that becomes one. Nothing is written until all is checked."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from ....queries.errors import BadInput
from ....queries.settings.study import Settings
from ....queries.stock import held_replies
from ....waves.importing import answers, battery_scores
from ....waves.importing.answer_file import ImportOptions
from ....waves.importing.answers import Imported
from ...folder import StudyFolder
from ..stock_replies import found_in
from .starting import list_questions, start_for_import


def import_answers(
    study: StudyFolder, paths: Sequence[str | Path], options: ImportOptions, *, dry_run: bool
) -> Imported:
    files, options = _files(paths), options.checked()
    if dry_run:
        return answers.prepare(files, options, study.archive if study.exists else None)
    if study.exists:
        settings = study.settings
        with study.sole_writer():
            imported = answers.prepare(files, options, study.archive)
            answers.store(imported.draws, study.archive)
        return _with_stock_replies(study, settings, imported)
    imported = answers.prepare(files, options, None)
    start_for_import(study, files)  # first, so that a folder left by Ctrl-C is still taken for a study
    list_questions(study, imported.draws)
    with study.sole_writer():
        answers.store(imported.draws, study.archive)
    return _with_stock_replies(study, study.settings, imported)


def _with_stock_replies(study: StudyFolder, settings: Settings, imported: Imported) -> Imported:
    waves = imported.draws.select("wave", "engine").unique()
    with study.archive.read() as reader:
        replies = found_in([reader], settings).replies.join(waves, ["wave", "engine"], "semi")
    return replace(imported, stock_replies=held_replies(replies))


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
