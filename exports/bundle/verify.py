"""Runs the analysis again on a bundle's inputs, and names what differs. It has no statistics of its own."""

import filecmp
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...analysis import METHOD_VERSION
from ...analysis.batteries.features import is_battery, with_scores
from ...analysis.measure.answers import Measured, measure
from ...analysis.result import Result, analyze
from ...analysis.source import Source
from ...queries.errors import BadInput
from ...queries.files import fingerprint
from ...queries.preregistration import FILE as PREREGISTRATION
from ...queries.preregistration import document
from ...queries.settings.study import Settings
from ..tables import write_result
from .battery_inputs import forms_of, unfounded
from .inputs import has_texts, read_inputs
from .matrices import arrays
from .write import FORMAT, INPUTS, MANIFEST, RESULTS, checksums

TOLERANCE = 1e-6
OK, DIFFERS, NOT_CHECKED = "ok", "differs", "not_checked"
_KEYS = [
    "brand",
    "fact",
    "intent_id",
    "phrasing_id",
    "engine",
    "wave",
    "wave_early",
    "wave_late",
    "replicate",
]
_FROM_EMBEDDINGS = {"features/topics"}


class Finding(NamedTuple):
    status: str
    file: str
    what: str
    published: str | None = None
    recomputed: str | None = None


def as_frame(findings: Iterable[Finding]) -> pl.DataFrame:
    return pl.DataFrame(list(findings), dict.fromkeys(Finding._fields, pl.String), orient="row")


def or_ok(differences: Iterable[Finding], file: str, what: str) -> list[Finding]:
    return list(differences) or [Finding(OK, file, what)]


def verify_bundle(folder: Path) -> Iterator[Finding]:
    manifest, present = _manifest(folder), checksums(folder)
    listed = manifest["sha256"]
    wrong = (
        Finding(DIFFERS, name, "checksum" if name in present else "is absent", sha256, present.get(name))
        for name, sha256 in listed.items()
        if present.get(name) != sha256
    )
    yield from or_ok(wrong, MANIFEST, f"{len(listed):,} checksums")
    try:
        result, findings = _replay(folder / INPUTS)
    except Exception as error:  # damaged inputs can fail anywhere in the analysis, and in any way
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        yield Finding(DIFFERS, INPUTS, f"are damaged, so nothing could be recomputed ({cause})")
        return
    yield from findings
    recomputed = {f"{RESULTS}/{name}.csv" for name in result.tables} | {f"{RESULTS}/summary.json"}
    for name in present:
        if name.startswith(f"{RESULTS}/") and name not in recomputed:
            yield Finding(DIFFERS, name, "is no result of the analysis")
        elif name not in listed:
            yield Finding(NOT_CHECKED, name, "is not in the manifest")
    yield from _results(folder, result)
    if result.summary["preregistered"]:
        yield check_preregistration(folder / PREREGISTRATION, result.summary["preregistered"])
        yield Finding(NOT_CHECKED, PREREGISTRATION, "its dates, and the list of departures, are as stated")
    needed, here = (_spelt(versions) for versions in (manifest["versions"], result.summary["versions"]))
    if needed == here:
        yield Finding(OK, MANIFEST, f"versions: {needed}")
    else:
        yield Finding(NOT_CHECKED, MANIFEST, "made with other versions, which can move figures", needed, here)


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        versions = manifest["versions"]
        made = manifest["format"], versions["method"]
        needed = f"driftfloor {versions['driftfloor']} (method {made[1]}, bundle format {made[0]})"
        manifest["sha256"] = dict(manifest["sha256"])
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{folder / MANIFEST} is damaged, or not a bundle's. Get a fresh copy.") from None
    if made != (FORMAT, METHOD_VERSION):
        raise BadInput(
            f"This bundle needs {needed}; this driftfloor has method {METHOD_VERSION} and bundle format "
            f"{FORMAT}. Install that version to verify it."
        )
    return manifest


def _spelt(versions: dict[str, Any]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _replay(inputs: Path) -> tuple[Result, list[Finding]]:
    with read_inputs(inputs) as (source, settings):
        if has_texts(inputs):
            result, findings = _from_texts(source, settings)
        else:
            lacking = (
                "without answer texts, the matrices are taken as stored: that they follow from the answers, "
                "and which brands, facts and sources those hold, could not be checked"
            )
            result, findings = analyze(source, settings), [Finding(NOT_CHECKED, INPUTS, lacking)]
    stated = "imported scores, targets and the audit of what was sent are taken as stored"
    return result, findings + ([Finding(NOT_CHECKED, INPUTS, stated)] if source.scores else [])


def _from_texts(source: Source, settings: Settings) -> tuple[Result, list[Finding]]:
    differences: list[str] = []
    for engine in source.engines if source.scores else ():
        if (asked := source.of(engine).filter(is_battery())).height:
            differences += unfounded(source.with_texts(asked), source.scores)

    def checked(draws: pl.DataFrame) -> Iterator[Measured]:
        cells = draws.unique("cell", maintain_order=True).select("intent_id", "phrasing_id", "engine").rows()
        again = with_scores(draws, partial(measure, settings=settings), forms_of(source.scores))
        for cell, stored, fresh in zip(cells, source.measure(draws), again, strict=True):
            for name in _unequal(stored, fresh):
                differences.append(f"{name} of {', '.join(cell)} does not follow from the texts")
            yield stored

    result = analyze(replace(source, measure=checked), settings)
    wrong = (Finding(DIFFERS, INPUTS, what) for what in sorted(differences))
    findings = or_ok(wrong, INPUTS, "the matrices follow from the answer texts")
    if "meaning" in settings.analysis.channels:
        findings.append(Finding(NOT_CHECKED, INPUTS, "the meaning channel's embeddings are taken as stored"))
    return result, findings


def _unequal(stored: Measured, fresh: Measured) -> Iterator[str]:
    one, other = arrays(stored), arrays(fresh)
    for name in sorted((one.keys() | other.keys()) - _FROM_EMBEDDINGS):
        fits = name in one and name in other and one[name].shape == other[name].shape
        if not (fits and np.allclose(one[name], other[name], TOLERANCE, TOLERANCE, equal_nan=True)):
            yield name


def _results(folder: Path, result: Result) -> Iterator[Finding]:
    """Both sides are compared as written, so that what is checked is what a reader sees."""
    with TemporaryDirectory() as name:
        ours = Path(name) / RESULTS
        write_result(ours, result)
        for path in sorted(ours.iterdir()):
            file = f"{RESULTS}/{path.name}"
            try:
                if path.suffix == ".json":
                    both = (json.loads(each.read_bytes()) | {"versions": 0} for each in (folder / file, path))
                    yield from or_ok(_values(file, "", *both), file, "every figure")
                    continue
                table, differences = result.tables[path.stem], []
                # Read as text, a large table takes gigabytes, and nearly always its bytes are the same.
                if not filecmp.cmp(folder / file, path, shallow=False):
                    published, recomputed = (
                        pl.read_csv(each, infer_schema=False, glob=False) for each in (folder / file, path)
                    )
                    differences = _cells(file, published, recomputed, table.schema)
                yield from or_ok(differences, file, f"{table.height:,} rows")
            except (OSError, ValueError, TypeError, pl.exceptions.PolarsError):
                yield Finding(DIFFERS, file, "cannot be read")


def _cells(
    file: str, published: pl.DataFrame, recomputed: pl.DataFrame, schema: pl.Schema
) -> Iterator[Finding]:
    if published.columns != recomputed.columns:
        yield Finding(DIFFERS, file, "columns", ", ".join(published.columns), ", ".join(recomputed.columns))
        return
    keys = [key for key in _KEYS if key in schema]
    rows = min(published.height, recomputed.height)
    if published.height != recomputed.height:
        yield Finding(DIFFERS, file, "number of rows", str(published.height), str(recomputed.height))
    published, recomputed, uneven = published[:rows], recomputed[:rows], published.height != recomputed.height
    unequal = pl.DataFrame(
        _differs(published[name], recomputed[name], kind.is_float()) for name, kind in schema.items()
    )
    wrong = unequal.select(pl.any_horizontal(pl.all())).to_series().arg_true()
    # After a row that was added or taken out, all later ones differ, and naming them would say nothing.
    for row in wrong[:1] if uneven else wrong:
        identity = ", ".join(filter(None, (recomputed[row, key] for key in keys)))
        for name, differs in unequal.row(row, named=True).items():
            if differs:
                what = f"{name} in row {row + 1} ({identity})"
                yield Finding(DIFFERS, file, what, published[row, name], recomputed[row, name])


def _differs(published: pl.Series, recomputed: pl.Series, is_float: bool) -> pl.Series:
    differs = published.ne_missing(recomputed)
    if is_float:
        one, other = (each.cast(pl.Float64, strict=False) for each in (published, recomputed))
        differs &= ~one.is_close(other, abs_tol=TOLERANCE, rel_tol=TOLERANCE).fill_null(False)
    return differs


def _values(file: str, place: str, published: Any, recomputed: Any) -> Iterator[Finding]:
    if isinstance(published, list) and isinstance(recomputed, list) and len(published) == len(recomputed):
        published, recomputed = dict(enumerate(published)), dict(enumerate(recomputed))
    if isinstance(published, dict) and isinstance(recomputed, dict):
        for key in recomputed | published:
            pair = (side.get(key, "(absent)") for side in (published, recomputed))
            yield from _values(file, f"{place}.{key}".removeprefix("."), *pair)
    elif published != recomputed and not (
        isinstance(published, float | int)
        and isinstance(recomputed, float)
        and math.isclose(published, recomputed, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    ):
        yield Finding(DIFFERS, file, place, str(published), str(recomputed))


def check_preregistration(path: Path, sha256: str) -> Finding:
    """The file must be exactly what its own entries give, and hold the one that the results name."""
    try:
        text = path.read_text("utf-8-sig")
        entries = [json.loads(block) for block in re.findall(r"(?ms)^    \{$.*?^    \}$", text)]
        whole = document(entries).split() == text.split() and sha256 in map(fingerprint, entries)
    except (OSError, ValueError, KeyError):
        whole = False
    what = "its entries have their hashes" if whole else "is absent, or not the one that the results name"
    return Finding(OK if whole else DIFFERS, path.name, what)
