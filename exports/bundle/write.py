"""Writes a bundle."""

import shutil
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ...analysis.inputs import Inputs
from ...analysis.pipeline import analyze
from ...queries.errors import BadInput
from ...queries.files import write_text
from ...queries.settings.study import Settings
from ..columns import manual
from ..tables import write_result, write_tables
from .inputs import read_inputs, write_inputs
from .manifest import FORMAT, HASHES, INPUTS, MANIFEST, RESULTS, Manifest, checksums


def write_bundle(
    out: Path,
    inputs: Inputs,
    settings: Settings,
    hashes: pl.DataFrame,
    copies: Mapping[Path, Path],
    *,
    texts: bool,
    withheld: Collection[str] = (),
) -> None:
    """`copies` maps a place in the bundle to the file that goes there. `withheld` engines get no texts."""
    quoted = [engine for engine in inputs.engines if texts and engine not in withheld]
    with _filling(out) as folder:
        write_inputs(folder / INPUTS, inputs, settings, quoted)
        # From the published inputs, so that no table can quote or rest on anything that was held back.
        with read_inputs(folder / INPUTS, FORMAT) as published:
            result = analyze(*published)
        write_result(folder / RESULTS, result)
        write_tables(folder, {HASHES: hashes})
        for place, original in copies.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, folder / place)
        versions, evidence = result.summary["versions"], (folder / "evidence").exists()
        readme = manual(
            "bundle.md",
            preregistered=bool(inputs.preregistered),
            versions=versions,
            texts=texts,
            withheld=bool(withheld),
            evidence=evidence,
        )
        write_text(
            folder / "README.md", readme + ("\n" + manual("battery-columns.md") if inputs.scores else "")
        )
        Manifest(FORMAT, versions, texts, evidence, checksums(folder)).write(folder)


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
