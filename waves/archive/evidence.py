"""Pages, API replies and screenshots, each in a file named by the SHA-256 of its content."""

import gzip
import hashlib
import zlib
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from ...queries.files import replacing, write_text
from .database import Archive

_SUFFIXES = {"evidence": ".gz", "screenshot": ".webp"}


def path_of(folder: Path, kind: str, sha256: str) -> Path:
    """`kind` is "evidence" or "screenshot"."""
    return folder / "evidence" / sha256[:2] / (sha256 + _SUFFIXES[kind])


def save(folder: Path, kind: str, content: bytes) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    if load(folder, kind, sha256) is None:
        with replacing(path_of(folder, kind, sha256)) as partial:
            partial.write_bytes(gzip.compress(content, mtime=0) if kind == "evidence" else content)
    return sha256


def load(folder: Path, kind: str, sha256: str) -> bytes | None:
    """None if the file is absent, or no longer holds what its name says."""
    try:
        stored = path_of(folder, kind, sha256).read_bytes()
        content = gzip.decompress(stored) if kind == "evidence" else stored
    except (OSError, EOFError, zlib.error):
        return None
    return content if hashlib.sha256(content).hexdigest() == sha256 else None


def check(folder: Path, draws: pl.DataFrame) -> pl.DataFrame:
    """The `kind`, `sha256` and `problem` of each file that is absent or altered, unless it has expired."""
    cutoff = _expired_before(folder)
    problems = []
    for kind in _SUFFIXES:
        uses = draws.group_by(f"{kind}_sha256").agg(pl.col("captured_at").max()).sort(f"{kind}_sha256")
        for sha256, last_used in uses.iter_rows():
            if sha256 is None or load(folder, kind, sha256) is not None:
                continue
            if path_of(folder, kind, sha256).exists():
                problems.append((kind, sha256, "altered"))
            elif kind == "evidence" or last_used is None or last_used >= cutoff:
                problems.append((kind, sha256, "absent"))
    return pl.DataFrame(problems, dict.fromkeys(("kind", "sha256", "problem"), pl.String), orient="row")


def expire_screenshots(folder: Path, before: datetime) -> None:
    """Deletes the screenshots that no draw since `before` has. Their hashes stay in the archive."""
    with Archive(folder).read() as reader:
        old = reader.frame(
            "SELECT screenshot_sha256 FROM all_draws WHERE screenshot_sha256 IS NOT NULL AND source IS NULL "
            "GROUP BY ALL HAVING max(captured_at) < ?::TIMESTAMPTZ",
            [before.isoformat()],
        )
    if old.height:
        write_text(_marker(folder), max(before, _expired_before(folder)).isoformat())
    for sha256 in old.to_series():
        path_of(folder, "screenshot", sha256).unlink(missing_ok=True)


def _marker(folder: Path) -> Path:
    return folder / "evidence" / "screenshots-expired-before.txt"


def _expired_before(folder: Path) -> datetime:
    try:
        return datetime.fromisoformat(_marker(folder).read_text().strip()).astimezone(UTC)
    except (OSError, ValueError):
        return datetime.min.replace(tzinfo=UTC)
