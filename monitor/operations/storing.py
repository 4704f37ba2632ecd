"""The Python API for starting a study and for moving draws in and out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from difflib import get_close_matches
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Self

import polars as pl

from ...exports.answers import ENDINGS, is_export, write_answers
from ...queries.draws import DRAW, QuestionKind, question_kind
from ...queries.errors import BadInput
from ...queries.files import write_text
from ...queries.outcomes import Outcome
from ...queries.tabular.dates import DateOrder
from ...queries.tabular.tables import tidy
from ...waves.archive.answers import PAGE_SIZE, AnswerFilter, AnswerPage, find_answers
from ...waves.archive.attempts import distinct_values
from ...waves.archive.battery_scores import SCORES, every_score
from ...waves.archive.draws import current_draws, draws_named_by, undoing_would_double_draws
from ...waves.archive.exclusions import in_force, named_by, next_exclusion
from ...waves.archive.reader import Reader
from ...waves.archive.records import ExclusionRule, ExclusionUndone
from ...waves.importing import answers as importing
from ...waves.importing import battery_scores
from ...waves.importing.answer_file import ImportOptions
from ...waves.importing.earlier_imports import WaveBy
from ...waves.running.timetable import look_ahead
from ...waves.status import Status, status
from ..folder import StudyFolder
from .registration import registration

_QUESTIONS = """intent_id,question,topic
small-team,What is the best project management tool for a small team?,tools
free-plan,Which project management tools have a good free plan?,pricing
"""


class Storing(StudyFolder):
    @classmethod
    def init(cls, path: str | Path, *, battery: bool = False) -> Self:
        """Writes a commented study to edit. A questions.csv that is already there is kept."""
        study = cls(path)
        if (study.path / "study.toml").exists():
            raise BadInput(f"{study.path} is already a study. Edit its study.toml, or choose another folder.")
        if battery:
            _write_example(study.path)
            return study
        if not (study.path / "questions.csv").exists():
            write_text(study.path / "questions.csv", _QUESTIONS)
        study._write_settings()
        return study

    def _write_settings(self) -> None:
        write_text(
            self.path / "study.toml",
            files("driftfloor.queries.settings").joinpath("template.toml").read_text("utf-8"),
        )

    def import_answers(
        self,
        *paths: str | Path,
        columns: Mapping[str, str] | None = None,
        wave_by: WaveBy | None = None,
        dates: DateOrder | None = None,
        dry_run: bool = False,
    ) -> importing.Imported:
        """Adds answers captured elsewhere: all that are new, or none. Starts the study if there is none."""
        sources = _sources(paths)
        options = ImportOptions(columns or {}, wave_by, dates).checked()
        exists = (self.path / "study.toml").exists()
        if exists and not dry_run:
            with self.sole_writer():
                imported = importing.prepare(sources, options, self.archive)
                importing.store(imported.draws, self.archive)
            return imported
        imported = importing.prepare(sources, options, self.archive if exists else None)
        if not dry_run:
            self._start_from(imported.draws, sources)
            with self.sole_writer():
                importing.store(imported.draws, self.archive)
        return imported

    def import_scores(self, *paths: str | Path, dry_run: bool = False) -> pl.DataFrame:
        """Adds battery scores made elsewhere: all that are new, or none. Gives a row per file."""
        sources = _sources(paths)
        if (self.path / "study.toml").exists():
            with self.sole_writer():
                checked, new = battery_scores.prepare(sources, self.forms, self.archive)
                if not dry_run:
                    battery_scores.store(new, self.archive)
            return checked
        checked, new = battery_scores.prepare(sources, {}, None)
        if not dry_run:
            self._require_empty(sources)
            self._write_settings()
            with self.sole_writer():
                battery_scores.store(new, self.archive)
        return checked

    def _require_empty(self, sources: Sequence[Path]) -> None:
        brought = {source.resolve() for source in sources}
        others = [
            file for file in self.path.glob("[!.]*") if file not in brought or file.name == "questions.csv"
        ]
        if others:
            raise BadInput(
                f"{self.path} holds other things ({others[0].name}) and is not a study. Name a new folder "
                "with --study DIR, or run `driftfloor init` on this one first."
            )

    def _start_from(self, draws: pl.DataFrame, sources: Sequence[Path]) -> None:
        self._require_empty(sources)
        ordinary = draws.filter(question_kind() == QuestionKind.OPEN)  # a battery's come from its own files
        asked = ordinary.sort("captured_at", maintain_order=True).unique(
            ["intent_id", "phrasing_id"], keep="last", maintain_order=True
        )
        questions = asked.select("intent_id", "phrasing_id", "question", "topic").sort(
            "intent_id", "phrasing_id"
        )
        listed = questions.filter(pl.struct("intent_id", tidy(pl.col("question"))).is_first_distinct())
        self._write_settings()  # first, so that a folder left by Ctrl-C is still taken for a study
        if listed.height:
            write_answers(listed, self.path / "questions.csv")

    def draws(self) -> pl.DataFrame:
        """Every draw, as its last attempt. `excluded` holds the reason where one was set aside."""
        with self.archive.read() as reader:
            return current_draws(reader, [*DRAW, "excluded"])

    def answers(
        self,
        search: str | None = None,
        *,
        engine: str | None = None,
        wave: str | None = None,
        intent_id: str | None = None,
        site: str | None = None,
        outcome: str | None = None,
        limit: int = PAGE_SIZE,
        offset: int = 0,
    ) -> AnswerPage:
        """One page of the draws that fit, newest first, with their `total`. None that was set aside."""
        if outcome not in (None, *Outcome):
            raise BadInput(f"outcome is {outcome!r}. Use one of: {', '.join(Outcome)}.")
        wanted = AnswerFilter(engine, wave, intent_id, site, Outcome(outcome) if outcome else None, search)
        with self.archive.read() as reader:
            return find_answers(reader, wanted, limit, offset)

    def export(self, path: str | Path) -> pl.DataFrame:
        """Writes every draw as CSV, JSON Lines or Parquet, by the file's ending, and returns them."""
        target = Path(path).expanduser()
        if target.suffix.lower() not in ENDINGS:
            raise BadInput(
                f"{target}: the name must end in .csv, .jsonl or .parquet, which picks the format."
            )
        if target.resolve() == self.path / "questions.csv" or (target.is_file() and not is_export(target)):
            raise BadInput(
                f"{target} is not an earlier export, so it is not replaced. Export to another name."
            )
        draws = self.draws().drop("source")
        write_answers(draws, target)
        return draws

    def status(self) -> Status:
        """Waves, coverage against the plan, failures by cause, and departures from the preregistration."""
        with self.archive.read() as reader:
            frozen = registration(reader)
            return replace(
                status(reader), preregistered=frozen.hash, departures=frozen.departures(self, reader)
            )

    def next_sitting(self) -> datetime | None:
        """When the scheduler next has something to ask, in the calendar's zone. None with no calendar."""
        schedule = self.settings.schedule
        if schedule.cron is None:
            return None
        with self.archive.read() as reader:
            return look_ahead(reader, self.settings, self.now())[0].astimezone(schedule.zone)

    def exclude(
        self,
        reason: str,
        *,
        wave: str | None = None,
        engine: str | None = None,
        intent_id: str | None = None,
        phrasing_id: str | None = None,
        replicate: int | None = None,
        source: str | None = None,
    ) -> pl.DataFrame:
        """Sets aside the draws that fit all of the given names. `source` is an imported file's name."""
        rule = ExclusionRule(wave, engine, intent_id, phrasing_id, replicate, source and self._source(source))
        if not rule.by_column or not reason.strip():
            raise BadInput("Say which draws to set aside, and why: --wave w3 --reason 'the site was down'.")
        with self.archive.read() as reader:
            named = draws_named_by(reader, rule, ["wave"])
            scored = every_score(reader).filter(named_by([rule], SCORES))
            if named.is_empty() and scored.is_empty():
                raise BadInput(f"No draw fits {rule.in_words()}.{_choices(reader, rule)}")
            self.archive.add(next_exclusion(reader, rule, reason.strip()))
        self.archive.flush()
        return self.status().exclusions

    def undo_exclusion(self, number: int) -> pl.DataFrame:
        with self.archive.read() as reader:
            rules = {exclusion.number: exclusion.rule for exclusion in in_force(reader)}
            if number not in rules:
                raise BadInput(f"There is no exclusion {number} in force. `driftfloor status` lists them.")
            if undoing_would_double_draws(reader, rules[number]):
                raise BadInput("A later import replaced some of these draws. Exclude that import first.")
        self.archive.add(ExclusionUndone(number, datetime.now(UTC)))
        self.archive.flush()
        return self.status().exclusions

    def _source(self, name: str) -> str:
        sources = self.status().imports["source"].to_list()
        fitting = [source for source in sources if Path(name).name in (source, source.rpartition("@")[0])]
        if len(fitting) != 1:
            raise BadInput(
                f"{name} does not name one import. Choose from: {', '.join(fitting or sources) or 'none'}."
            )
        return fitting[0]


def _choices(reader: Reader, rule: ExclusionRule) -> str:
    for column, value in rule.by_column.items():
        known = distinct_values(reader, column)
        if known.len() and value not in known:
            nearest = get_close_matches(str(value), known.cast(pl.String), n=5, cutoff=0)
            return f" The nearest in {column} are: {', '.join(nearest)}."
    return ""


def _sources(paths: Sequence[str | Path]) -> list[Path]:
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        raise BadInput("Name the files to import, each as a path of its own.")
    return [Path(path).expanduser() for path in paths]


def _write_example(folder: Path) -> None:
    example = Path(str(files("driftfloor.queries.batteries") / "example"))
    # study.toml comes last, as it is what makes the folder a study.
    names = [
        file.relative_to(example) for kind in ("csv", "md", "toml") for file in example.rglob(f"*.{kind}")
    ]
    if taken := [name for name in names if (folder / name).exists()]:
        raise BadInput(f"{folder / taken[0]} would be overwritten. Choose another folder.")
    for name in names:
        write_text(folder / name, (example / name).read_text("utf-8"))
