"""Pages, API replies and screenshots, each in a file named by the SHA-256 of its content."""

import gzip
import hashlib
import zlib
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

import polars as pl

from ...queries.files import replacing, write_text
from .attempts import screenshots_last_taken_before
from .database import Archive


class EvidenceKind(StrEnum):
    PAGE_OR_REPLY = "evidence"
    SCREENSHOT = "screenshot"

    @property
    def column(self) -> str:
        """The column of a draw that holds its hash."""
        return f"{self.value}_sha256"


class EvidenceProblem(StrEnum):
    ABSENT = "absent"
    ALTERED = "altered"


_SUFFIXES = {EvidenceKind.PAGE_OR_REPLY: ".gz", EvidenceKind.SCREENSHOT: ".webp"}


def path_of(folder: Path, kind: EvidenceKind, sha256: str) -> Path:
    return folder / "evidence" / sha256[:2] / (sha256 + _SUFFIXES[kind])


def save(folder: Path, kind: EvidenceKind, content: bytes) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    if load(folder, kind, sha256) is None:
        packed = gzip.compress(content, mtime=0) if kind == EvidenceKind.PAGE_OR_REPLY else content
        with replacing(path_of(folder, kind, sha256)) as partial:
            partial.write_bytes(packed)
    return sha256


def load(folder: Path, kind: EvidenceKind, sha256: str) -> bytes | None:
    """None if the file is absent, or no longer holds what its name says."""
    try:
        packed = path_of(folder, kind, sha256).read_bytes()
        content = gzip.decompress(packed) if kind == EvidenceKind.PAGE_OR_REPLY else packed
    except (OSError, EOFError, zlib.error):
        return None
    return content if hashlib.sha256(content).hexdigest() == sha256 else None


def check(folder: Path, draws: pl.DataFrame) -> pl.DataFrame:
    """The `kind`, `sha256` and `problem` of each file that is absent or altered, unless it has expired."""
    cutoff = _expired_before(folder)
    problems = []
    for kind in EvidenceKind:
        uses = draws.group_by(kind.column).agg(pl.col("captured_at").max()).sort(kind.column)
        for sha256, last_used in uses.iter_rows():
            if sha256 is None or load(folder, kind, sha256) is not None:
                continue
            if path_of(folder, kind, sha256).exists():
                problems.append((kind.value, sha256, EvidenceProblem.ALTERED.value))
            elif kind == EvidenceKind.PAGE_OR_REPLY or last_used is None or last_used >= cutoff:
                problems.append((kind.value, sha256, EvidenceProblem.ABSENT.value))
    return pl.DataFrame(problems, dict.fromkeys(("kind", "sha256", "problem"), pl.String), orient="row")


def expire_screenshots(folder: Path, before: datetime) -> None:
    """Deletes the screenshots that no draw since `before` has. Their hashes stay in the archive."""
    with Archive(folder).read() as reader:
        old = screenshots_last_taken_before(reader, before)
    if old:
        write_text(_marker(folder), max(before, _expired_before(folder)).isoformat())
    for sha256 in old:
        path_of(folder, EvidenceKind.SCREENSHOT, sha256).unlink(missing_ok=True)


def _marker(folder: Path) -> Path:
    return folder / "evidence" / "screenshots-expired-before.txt"


def _expired_before(folder: Path) -> datetime:
    try:
        return datetime.fromisoformat(_marker(folder).read_text().strip()).astimezone(UTC)
    except (OSError, ValueError):
        return datetime.min.replace(tzinfo=UTC)
