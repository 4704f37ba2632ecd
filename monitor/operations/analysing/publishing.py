"""Publishing a study, and checking what others publish."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ....capture.api.replies import GROUNDING_REDIRECT
from ....exports.bundle.checks import BundleCheck, CheckStatus, differs, not_checked, or_ok, table_of_checks
from ....exports.bundle.manifest import HASHES, MANIFEST
from ....exports.bundle.verify import check_preregistration, verify_bundle
from ....exports.bundle.write import write_bundle
from ....queries.draws import IDENTITY
from ....queries.errors import BadInput
from ....queries.preregistration import FILE as PREREGISTRATION
from ....queries.settings.apis import ApiEngine
from ....waves.archive import evidence as kept
from ....waves.archive.attempts import engines_citing, every_attempt
from ....waves.archive.draws import kept_draws
from ....waves.archive.evidence import EvidenceKind
from ...folder import StudyFolder
from .inputs import gather_inputs

_HASHES = ["captured_at", *(kind.column for kind in EvidenceKind)]


def bundle(study: StudyFolder, folder: Path, *, texts: bool, evidence: bool, grounded: bool) -> Path:
    settings = study.settings
    inputs = gather_inputs(study, settings)
    if inputs.waves.is_empty() and not (inputs.scores and inputs.scores.imported.height):
        raise BadInput("There is nothing to bundle yet. Run `driftfloor wave` or `driftfloor import` first.")
    with study.archive.read() as reader:
        hashes = kept_draws(reader, IDENTITY + _HASHES)
    hashes = hashes.filter(pl.any_horizontal(pl.col(_HASHES[1:]).is_not_null()))
    withheld = grounded_engines(study) if (texts or evidence) and not grounded else []
    hashes = hashes.with_columns(withheld=pl.col("engine").is_in(withheld).cast(pl.Int8))
    files = _evidence_files(study, hashes.filter(withheld=0)) if evidence else []
    if inputs.preregistered:
        files.append(study.path / PREREGISTRATION)
        if check_preregistration(files[-1], inputs.preregistered).status is CheckStatus.DIFFERS:
            raise BadInput(f"{files[-1]} is absent or was edited. `driftfloor preregister` writes it again.")
    copies = {file.relative_to(study.path): file for file in files}
    write_bundle(folder, inputs, settings, hashes, copies, texts=texts or evidence, withheld=withheld)
    return folder


def grounded_engines(study: StudyFolder) -> list[str]:
    """Those under Google's terms: by their preset, or by their links if imported or since edited."""
    engines = study.settings.engines
    by_preset = [
        name
        for name, engine in engines.items()
        if isinstance(engine, ApiEngine) and engine.is_grounded_by_google
    ]
    with study.archive.read() as reader:
        return sorted({*by_preset, *engines_citing(reader, GROUNDING_REDIRECT)})


def _evidence_files(study: StudyFolder, hashes: pl.DataFrame) -> list[Path]:
    """Only what the published draws name, with the note that says which screenshots have expired."""
    if damaged := kept.check(study.path, hashes).height:
        raise BadInput(
            f"Evidence files that are absent or altered: {damaged}. `driftfloor verify` names them. "
            "Restore them, or bundle without --evidence."
        )
    named = (
        kept.path_of(study.path, kind, sha256)
        for kind in EvidenceKind
        for sha256 in hashes[kind.column].drop_nulls().unique()
    )
    return [file for file in named if file.exists()] + list(study.path.glob("evidence/screenshots-*.txt"))


def verify(study: StudyFolder) -> pl.DataFrame:
    if study.exists:
        with study.archive.read() as reader:
            hashes = every_attempt(reader, _HASHES)
        return table_of_checks(_evidence(study.path, hashes))
    if not (study.path / MANIFEST).is_file():
        raise BadInput(
            f"{study.path} is neither a bundle nor a study: it has no {MANIFEST} and no study.toml. "
            "Name the folder itself, unpacked."
        )
    return table_of_checks([*verify_bundle(study.path), *_bundled_evidence(study.path)])


def _evidence(folder: Path, hashes: pl.DataFrame) -> list[BundleCheck]:
    count = sum(hashes[name].drop_nulls().n_unique() for name in _HASHES[1:])
    if not count:
        return [not_checked("evidence", "no draw has any; imported answers come without")]
    problems = (
        differs(kept.path_of(Path(), EvidenceKind(kind), sha256).as_posix(), f"is {problem}")
        for kind, sha256, problem in kept.check(folder, hashes).rows()
    )
    return or_ok(problems, "evidence", f"{count:,} hashes (expired screenshots aside)")


def _bundled_evidence(folder: Path) -> Iterator[BundleCheck]:
    if not (folder / "evidence").is_dir():
        yield not_checked("evidence", "is not in the bundle, so nothing shows what the engines said")
        return
    try:
        hashes = pl.read_csv(folder / f"{HASHES}.csv", infer_schema=False, glob=False)
        if "withheld" in hashes:  # the first release withheld nothing
            hashes = hashes.filter(withheld="0")
        hashes = hashes.select(_HASHES)
        hashes = hashes.with_columns(pl.col("captured_at").str.to_datetime("%+", time_zone="UTC"))
    except (OSError, pl.exceptions.PolarsError):
        yield differs(f"{HASHES}.csv", "cannot be read")
        return
    yield from _evidence(folder, hashes)
    yield not_checked("evidence", "the answer texts are not read from it again")
