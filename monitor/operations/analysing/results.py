"""A study's result: computing it, saving and loading it, and writing it into exports/.

Only the result of all waves is saved, and only its files lie in exports/ itself. So a look at the past
leaves the present alone.
"""

import re
from functools import partial
from pathlib import Path

import polars as pl

from ....analysis import pipeline
from ....analysis.result import Result
from ....exports.report.files import REPORT, saved_figures
from ....exports.saved import Origin, SavedResult, load_result, save_result
from ....exports.tables import Files, write_result
from ....queries.draws import IDENTITY, in_wave_order
from ....queries.files import fingerprint
from ....waves.archive import draws as stored
from ...folder import StudyFolder
from ..registration import registration
from .inputs import gather_inputs, narrowed

_PERIODS = "periods"
_WAVE_IN_FOLDER_NAME = 40  # characters, which keeps a path within what Windows allows


def compute(study: StudyFolder, first: str | None = None, last: str | None = None) -> Result:
    settings = study.settings
    return pipeline.analyze(narrowed(gather_inputs(study, settings), first, last), settings)


def current_result(study: StudyFolder) -> Result:
    """Writes nothing."""
    return _saved_if_current(study) or compute(study)


def refresh(study: StudyFolder) -> Result:
    """Computes the result of all waves, and saves it."""
    origin = origin_of(study)  # first, so that whatever changes meanwhile leaves the result stale
    result = compute(study)
    save_result(study.saved_result, SavedResult(result, origin))
    return result


def analyze(study: StudyFolder, first: str | None, last: str | None, *, report: bool) -> Result:
    if first or last:
        result = compute(study, first, last)
        write(study, result, exports_of(study, result), report=report)
    else:
        result = refresh(study)
        write(study, result, study.exports, report=report)
    return result


def report(
    study: StudyFolder, given: Result | None, first: str | None, last: str | None, *, figures: bool
) -> Path:
    if given or first or last:
        result = given or compute(study, first, last)
        folder = exports_of(study, result)
    else:
        result, folder = _saved_if_current(study) or refresh(study), study.exports
    write(study, result, folder, report=True, figures=figures)
    return folder / REPORT


def exports_of(study: StudyFolder, result: Result) -> Path:
    with study.archive.read() as reader:
        all_waves = set(in_wave_order(stored.waves(reader))["wave"])
    waves = result.summary["waves"]
    if set(waves) == all_waves:
        return study.exports
    ends = (re.sub(r"[^\w-]+", "_", wave)[:_WAVE_IN_FOLDER_NAME] for wave in [*waves[:1], *waves[-1:]])
    return study.exports / _PERIODS / ("_to_".join(ends) or "no_waves")


def write(study: StudyFolder, result: Result, folder: Path, *, report: bool, figures: bool = False) -> None:
    """A report and figures that are already there are written again, so that all is old or all new."""
    old_figures = saved_figures(folder)
    figures = figures or bool(old_figures)
    wants_report = report or figures or (folder / REPORT).exists()
    others = _report_files(study, result, figures) if wants_report else {}
    write_result(folder, result, others)
    for figure in set(old_figures) - {folder / name for name in others}:
        figure.unlink()


def _report_files(study: StudyFolder, result: Result, figures: bool) -> Files:
    from ....exports.report.page import report_files  # matplotlib would slow every `analyze`

    settings = study.settings
    title = settings.study.name or study.path.name
    return report_files(title, result, partial(_with_answers, study), settings, save_figures=figures)


def _with_answers(study: StudyFolder, named: pl.DataFrame) -> pl.DataFrame:
    with study.archive.read() as reader:
        kept = stored.listed(reader, [*IDENTITY, "excluded"]).filter(pl.col("excluded").is_null())
        return stored.with_texts(reader, named.join(kept, IDENTITY))


def _saved_if_current(study: StudyFolder) -> Result | None:
    saved = load_result(study.saved_result)
    return saved.result if saved and saved.origin == origin_of(study) else None


def origin_of(study: StudyFolder) -> Origin:
    with study.archive.read() as reader:
        revision, departures = reader.revision(), registration(reader).departures(study, reader)
    settings = study.settings
    # The order of brands and facts is that of their rows, which a hash of sorted keys would miss.
    described = [settings.model_dump(mode="json"), list(settings.brands), list(settings.facts)]
    batteries = {name: [form.scoring, form.prompts, form.systems] for name, form in study.forms.items()}
    return Origin(revision, fingerprint([described, study.topics, batteries, departures]))
