"""A study on disk: where its parts are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from ..queries.batteries.prompts import Form, battery_questions, read_forms
from ..queries.errors import BadInput, DriftfloorError
from ..queries.questions import Question, read_questions
from ..queries.settings.reading import read_settings
from ..queries.settings.study import Settings
from ..waves.archive.database import Archive


class StudyBusy(DriftfloorError):
    """Another run is adding draws to the study."""


Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class StudyFolder:
    """Settings and questions are read afresh on each use, so an edit takes effect without a restart."""

    path: Path
    now: Clock = system_clock  # dates the draws and drives the calendar

    @property
    def settings_file(self) -> Path:
        return self.path / "study.toml"

    @property
    def questions_file(self) -> Path:
        return self.path / "questions.csv"

    @property
    def exports(self) -> Path:
        return self.path / "exports"

    @property
    def cache(self) -> Path:
        """All that is in it can be worked out again."""
        return self.path / ".cache"

    @property
    def saved_result(self) -> Path:
        return self.cache / "result.zip"

    @property
    def exists(self) -> bool:
        return self.settings_file.is_file()

    def _require(self) -> None:
        if not self.exists:
            raise BadInput(
                f"{self.path} is not a study: it has no study.toml. "
                "Name one with --study, or start one with `driftfloor init DIR`."
            )

    @property
    def settings(self) -> Settings:
        self._require()
        return read_settings(self.settings_file)

    @property
    def questions(self) -> list[Question]:
        """Those of questions.csv, and then the batteries'."""
        of_batteries = battery_questions(self.forms, self.settings)
        if of_batteries and not self.questions_file.exists():
            return of_batteries
        return read_questions(self.questions_file) + of_batteries

    @property
    def topics(self) -> dict[str, str]:
        """By intent, as questions.csv has them."""
        listed = read_questions(self.questions_file) if self.questions_file.exists() else []
        return {question.intent_id: question.topic for question in listed if question.topic}

    @property
    def forms(self) -> dict[str, Form]:
        """The batteries, with their items and personas."""
        return read_forms(self.path, self.settings)

    @property
    def archive(self) -> Archive:
        self._require()
        return Archive(self.path)

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """Held while draws are added. The system frees it when its process dies."""
        self._require()
        lock = FileLock(self.path / ".capture.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise StudyBusy(
                f"Another run is already capturing or importing into {self.path}. Wait for it, or stop it."
            ) from None
        try:
            yield
        finally:
            lock.release()
