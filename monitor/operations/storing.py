"""The Python API for starting a study and for moving draws in and out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from difflib import get_close_matches
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Self

import polars as pl

from ...exports.answers import ENDINGS, is_export, write_answers
from ...queries.draws import DRAW, IDENTITY, QuestionKind, question_kind
from ...queries.errors import BadInput
from ...queries.files import write_text
from ...queries.tabular.dates import DateOrder
from ...queries.tabular.tables import tidy
from ...waves.archive import draws as stored
from ...waves.archive import exclusions
from ...waves.archive.database import Reader
from ...waves.importing import answers as importing
from ...waves.importing import scores
from ...waves.importing.answer_file import ImportOptions
from ...waves.importing.history import WaveBy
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
                checked, new = scores.prepare(sources, self.forms, self.archive)
                if not dry_run:
                    scores.store(new, self.archive)
            return checked
        checked, new = scores.prepare(sources, {}, None)
        if not dry_run:
            self._require_empty(sources)
            self._write_settings()
            with self.sole_writer():
                scores.store(new, self.archive)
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
            return stored.draws(reader, [*DRAW, "excluded"])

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
        values = (wave, engine, intent_id, phrasing_id, replicate, source and self._source(source))
        rule = {
            name: value for name, value in zip(exclusions.COLUMNS, values, strict=True) if value is not None
        }
        if not rule or not reason.strip():
            raise BadInput("Say which draws to set aside, and why: --wave w3 --reason 'the site was down'.")
        with self.archive.read() as reader:
            named = stored.draws(reader, ["wave"], *exclusions.condition(rule))
            scored = scores.stored_scores(reader).filter(exclusions.named_by([rule], scores.SCORES))
            if named.is_empty() and scored.is_empty():
                raise BadInput(f"No draw fits {exclusions.in_words(rule)}.{_choices(reader, rule)}")
        exclusions.exclude(self.archive, rule, reason.strip())
        self.archive.flush()
        return self.status().exclusions

    def undo_exclusion(self, number: int) -> pl.DataFrame:
        with self.archive.read() as reader:
            rules = {record.key: record.body["rule"] for record in exclusions.in_force(reader)}
            if str(number) not in rules:
                raise BadInput(f"There is no exclusion {number} in force. `driftfloor status` lists them.")
            test, values = exclusions.condition(rules[str(number)])
            restored = stored.draws(reader, IDENTITY, f"excluded IS NULL OR ({test})", values)
        if restored.is_duplicated().any():
            raise BadInput("A later import replaced some of these draws. Exclude that import first.")
        self.archive.add_record("exclusion_undone", str(number), {})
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


def _choices(reader: Reader, rule: exclusions.Rule) -> str:
    for column, value in rule.items():
        known = reader.frame(f"SELECT DISTINCT {column} FROM all_draws ORDER BY ALL")[column].drop_nulls()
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
