"""The Python API for publishing a study, and for checking what others publish."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ...exports.bundle.verify import (
    DIFFERS,
    NOT_CHECKED,
    Finding,
    as_frame,
    check_preregistration,
    or_ok,
    verify_bundle,
)
from ...exports.bundle.write import HASHES, MANIFEST, write_bundle
from ...queries.draws import IDENTITY
from ...queries.errors import BadInput
from ...queries.preregistration import FILE as PREREGISTRATION
from ...waves.archive import evidence as kept
from ...waves.archive.attempts import every_attempt
from ...waves.archive.draws import kept_draws
from ...waves.archive.evidence import EvidenceKind
from .analysing import Analysing

_HASHES = ["captured_at", *(kind.column for kind in EvidenceKind)]


class Publishing(Analysing):
    def bundle(self, out: str | Path, texts: bool = False, evidence: bool = False) -> Path:
        """Writes a folder to publish. Evidence shows the answers, so it brings their texts along."""
        folder, settings = Path(out).expanduser().resolve(), self.settings
        source = self.source(settings)
        if source.waves.is_empty() and not (source.scores and source.scores.imported.height):
            raise BadInput(
                "There is nothing to bundle yet. Run `driftfloor wave` or `driftfloor import` first."
            )
        with self.archive.read() as reader:
            hashes = kept_draws(reader, IDENTITY + _HASHES)
        hashes = hashes.filter(pl.any_horizontal(pl.col(_HASHES[1:]).is_not_null()))
        files = self._evidence_files(hashes) if evidence else []
        if source.preregistered:
            files.append(self.path / PREREGISTRATION)
            if check_preregistration(files[-1], source.preregistered).status == DIFFERS:
                raise BadInput(
                    f"{files[-1]} is absent or was edited. `driftfloor preregister` writes it again."
                )
        copies = {file.relative_to(self.path): file for file in files}
        write_bundle(folder, source, settings, hashes, copies, texts=texts or evidence)
        return folder

    def _evidence_files(self, hashes: pl.DataFrame) -> list[Path]:
        """Only what the published draws name, with the note that says which screenshots have expired."""
        if damaged := kept.check(self.path, hashes).height:
            raise BadInput(
                f"Evidence files that are absent or altered: {damaged}. `driftfloor verify` names them. "
                "Restore them, or bundle without --evidence."
            )
        named = (
            kept.path_of(self.path, kind, sha256)
            for kind in EvidenceKind
            for sha256 in hashes[kind.column].drop_nulls().unique()
        )
        return [file for file in named if file.exists()] + list(self.path.glob("evidence/screenshots-*.txt"))

    def verify(self) -> pl.DataFrame:
        """Recomputes the bundle in this folder; or, in a study, checks the evidence against its hashes.

        A row's `status` is `ok`, `differs` or `not_checked`. All is well if none `differs`.
        """
        if (self.path / "study.toml").is_file():
            with self.archive.read() as reader:
                hashes = every_attempt(reader, _HASHES)
            return as_frame(_evidence(self.path, hashes))
        if not (self.path / MANIFEST).is_file():
            raise BadInput(
                f"{self.path} is neither a bundle nor a study: it has no {MANIFEST} and no study.toml. "
                "Name the folder itself, unpacked."
            )
        return as_frame([*verify_bundle(self.path), *_bundled_evidence(self.path)])


def _evidence(folder: Path, hashes: pl.DataFrame) -> list[Finding]:
    count = sum(hashes[name].drop_nulls().n_unique() for name in _HASHES[1:])
    if not count:
        return [Finding(NOT_CHECKED, "evidence", "no draw has any; imported answers come without")]
    problems = (
        Finding(DIFFERS, kept.path_of(Path(), EvidenceKind(kind), sha256).as_posix(), f"is {problem}")
        for kind, sha256, problem in kept.check(folder, hashes).rows()
    )
    return or_ok(problems, "evidence", f"{count:,} hashes (expired screenshots aside)")


def _bundled_evidence(folder: Path) -> Iterator[Finding]:
    if not (folder / "evidence").is_dir():
        yield Finding(NOT_CHECKED, "evidence", "is not in the bundle, so nothing shows what the engines said")
        return
    try:
        hashes = pl.read_csv(folder / f"{HASHES}.csv", infer_schema=False, glob=False).select(_HASHES)
        hashes = hashes.with_columns(pl.col("captured_at").str.to_datetime("%+", time_zone="UTC"))
    except (OSError, pl.exceptions.PolarsError):
        yield Finding(DIFFERS, f"{HASHES}.csv", "cannot be read")
        return
    yield from _evidence(folder, hashes)
    yield Finding(NOT_CHECKED, "evidence", "the answer texts are not read from it again")
