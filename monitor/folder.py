"""A study on disk: where its parts are."""

from collections.abc import Iterator
from contextlib import contextmanager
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


class StudyFolder:
    """Settings and questions are read afresh on each use, so an edit takes effect without a restart."""

    def __init__(self, path: str | Path = ".") -> None:
        self.path = Path(path).expanduser().resolve()
        self.exports = self.path / "exports"

    def _study_file(self) -> Path:
        if not (self.path / "study.toml").is_file():
            raise BadInput(
                f"{self.path} is not a study: it has no study.toml. "
                "Name one with --study, or start one with `driftfloor init DIR`."
            )
        return self.path / "study.toml"

    def now(self) -> datetime:
        """The clock that dates draws and drives the calendar. The demo replaces it."""
        return datetime.now(UTC)

    @property
    def settings(self) -> Settings:
        return read_settings(self._study_file())

    @property
    def questions(self) -> list[Question]:
        path, settings = self.path / "questions.csv", self.settings
        asked = battery_questions(self.forms, settings)
        return asked if asked and not path.exists() else read_questions(path) + asked

    @property
    def forms(self) -> dict[str, Form]:
        """The batteries, with their items and personas."""
        return read_forms(self.path, self.settings)

    @property
    def archive(self) -> Archive:
        return Archive(self._study_file().parent)

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """Held while draws are added. The system frees it when its process dies."""
        lock = FileLock(self._study_file().with_name(".capture.lock"))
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
