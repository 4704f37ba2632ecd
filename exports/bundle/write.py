"""A folder to publish, from which every figure of a study can be recomputed."""

import hashlib
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ...analysis.result import analyze
from ...analysis.source import Source
from ...queries.errors import BadInput
from ...queries.files import write_text
from ...queries.settings.study import Settings
from ..columns import manual
from ..tables import as_json, write_result, write_tables
from .inputs import read_inputs, write_inputs

MANIFEST, HASHES, INPUTS, RESULTS = "manifest.json", "evidence_hashes", "inputs", "results"
FORMAT = 1


def write_bundle(
    out: Path,
    source: Source,
    settings: Settings,
    hashes: pl.DataFrame,
    copies: Mapping[Path, Path],
    *,
    texts: bool,
) -> None:
    """`copies` maps a place in the bundle to the file that goes there."""
    with _filling(out) as folder:
        write_inputs(folder / INPUTS, source, settings, texts=texts)
        # From the published inputs, so that no table can quote or rest on anything that was held back.
        with read_inputs(folder / INPUTS) as published:
            result = analyze(*published)
        write_result(folder / RESULTS, result)
        write_tables(folder, {HASHES: hashes})
        for place, original in copies.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, folder / place)
        contents = {
            "versions": result.summary["versions"],
            "texts": texts,
            "evidence": (folder / "evidence").exists(),
        }
        readme = manual("bundle.md", preregistered=bool(source.preregistered), **contents)
        write_text(
            folder / "README.md", readme + ("\n" + manual("battery-columns.md") if source.scores else "")
        )
        (folder / MANIFEST).write_bytes(as_json({"format": FORMAT, **contents, "sha256": checksums(folder)}))


def checksums(folder: Path) -> dict[str, str]:
    """Hidden files are left out: version control and file browsers add their own."""
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and name != MANIFEST and "/." not in f"/{name}":
            with path.open("rb") as file:
                found[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return dict(sorted(found.items()))


@contextmanager
def _filling(out: Path) -> Iterator[Path]:
    """Yields a folder to fill, whose content becomes `out` once it is whole."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise BadInput(f"{out} already holds something. Name a new or empty folder for the bundle.")
    partial = out.with_name(f".{uuid.uuid4().hex}.partial")
    partial.mkdir(parents=True)
    try:
        yield partial
        if out.exists():  # kept, as a shell may stand in it
            for path in sorted(partial.iterdir(), key=lambda path: path.name == MANIFEST):
                shutil.move(path, out)
        else:
            partial.rename(out)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
