"""Runs the analysis again on a bundle's inputs, and names what differs. It has no statistics of its own."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...analysis import METHOD_VERSION
from ...analysis.inputs import Inputs
from ...analysis.measure import views
from ...analysis.measure.measured import Measured
from ...analysis.pipeline import analyze, floors_alone, measure_by_kind
from ...analysis.summary import versions
from ...queries.files import fingerprint
from ...queries.preregistration import FILE as PREREGISTRATION
from ...queries.preregistration import document
from ...queries.settings.study import Channel, Settings
from ..tables import SUMMARY
from .battery_scores import forms_of, unfounded_scores
from .checks import BundleCheck, CheckStatus, differs, not_checked, or_ok
from .differences import TOLERANCE, check_summary, check_tables
from .inputs import engines_with_texts, read_inputs
from .manifest import INPUTS, MANIFEST, RESULTS, Manifest, checksums
from .matrices import by_stored_path


class _Replay(NamedTuple):
    tables: dict[str, pl.DataFrame]
    summary: dict[str, Any] | None  # None if only the floor tables could be worked out
    checks: list[BundleCheck]  # of the inputs
    preregistered: str | None


def verify_bundle(folder: Path) -> Iterator[BundleCheck]:
    manifest, present = Manifest.read(folder), checksums(folder)
    wrong = (
        differs(name, "checksum" if name in present else "is absent", sha256, present.get(name))
        for name, sha256 in manifest.checksums.items()
        if present.get(name) != sha256
    )
    yield from or_ok(wrong, MANIFEST, f"{len(manifest.checksums):,} checksums")
    try:
        replay = _replayed(folder / INPUTS, manifest)
    except Exception as error:  # damaged inputs can fail anywhere in the analysis, and in any way
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        yield differs(INPUTS, f"are damaged, so nothing could be recomputed ({cause})")
        return
    yield from replay.checks
    yield from _other_files(list(present), manifest, replay)
    yield from check_tables(folder, replay.tables)
    if replay.summary:
        yield from check_summary(folder, replay.summary)
    if replay.preregistered:
        yield check_preregistration(folder / PREREGISTRATION, replay.preregistered)
        yield not_checked(PREREGISTRATION, "its dates, and the list of departures, are as stated")
    needed, here = _spelt(manifest.versions), _spelt(versions())
    if needed == here:
        yield BundleCheck(CheckStatus.OK, MANIFEST, f"versions: {needed}")
    else:
        what = "made with other versions, which can move figures"
        yield BundleCheck(CheckStatus.NOT_CHECKED, MANIFEST, what, needed, here)


def _other_files(present: list[str], manifest: Manifest, replay: _Replay) -> Iterator[BundleCheck]:
    """Those that are not worked out again."""
    recomputed = {f"{RESULTS}/{name}.csv" for name in replay.tables}
    if replay.summary:
        recomputed.add(f"{RESULTS}/{SUMMARY}")
    older = f"is of method {manifest.method}, which only the driftfloor that made it can work out"
    for name in present:
        if name.startswith(f"{RESULTS}/") and name not in recomputed:
            yield (
                differs(name, "is no result of the analysis") if replay.summary else not_checked(name, older)
            )
        elif name not in manifest.checksums:
            yield not_checked(name, "is not in the manifest")


def _spelt(named_versions: dict[str, Any]) -> str:
    return ", ".join(f"{name} {version}" for name, version in named_versions.items())


def _replayed(folder: Path, manifest: Manifest) -> _Replay:
    with read_inputs(folder, manifest.format) as (inputs, settings):
        if manifest.method < METHOD_VERSION:
            floor = floors_alone(inputs, settings)
            tables = {"cells": floor.cells, "wave_pairs": floor.wave_pairs, "floors": floor.floors}
            stated = "are of an earlier method: the matrices, taken as stored, give only the floor tables"
            return _Replay(tables, None, [not_checked(INPUTS, stated)], inputs.preregistered)
        if quoted := engines_with_texts(folder, inputs.engines):
            unfounded: list[str] = list(unfounded_scores(inputs))
            result = analyze(_measured_again(inputs, settings, quoted, unfounded), settings)
            wrong = (differs(INPUTS, what) for what in sorted(unfounded))
            checks = or_ok(wrong, INPUTS, "the matrices follow from the answer texts")
            if withheld := [engine for engine in inputs.engines if engine not in quoted]:
                checks.append(
                    not_checked(
                        INPUTS,
                        f"without their texts, the matrices of {', '.join(withheld)} are taken as stored",
                    )
                )
            if Channel.MEANING in settings.analysis.channels:
                checks.append(not_checked(INPUTS, "the meaning channel's embeddings are taken as stored"))
        else:
            result = analyze(inputs, settings)
            stated = (
                "without answer texts, the matrices are taken as stored: that they follow from the answers, "
                "and which brands, facts and sources those hold, could not be checked"
            )
            checks = [not_checked(INPUTS, stated)]
    if inputs.scores:
        stated = "imported scores, targets and the audit of what was sent are taken as stored"
        checks.append(not_checked(INPUTS, stated))
    return _Replay(result.tables, result.summary, checks, inputs.preregistered)


def _measured_again(inputs: Inputs, settings: Settings, quoted: list[str], unfounded: list[str]) -> Inputs:
    """The same inputs. Each matrix that is read goes into `unfounded`, unless the texts give it."""
    from_texts = measure_by_kind(settings, forms_of(inputs.scores))

    def checked(draws: pl.DataFrame) -> Iterator[Measured]:
        if draws["engine"][0] not in quoted:
            yield from inputs.measure(draws)
            return
        cells = draws.unique("cell", maintain_order=True).select("intent_id", "phrasing_id", "engine").rows()
        for cell, stored, fresh in zip(cells, inputs.measure(draws), from_texts(draws), strict=True):
            for path in _unequal_matrices(stored, fresh):
                unfounded.append(f"{path} of {', '.join(cell)} does not follow from the texts")
            yield stored

    return replace(inputs, measure=checked)


def _unequal_matrices(stored: Measured, fresh: Measured) -> Iterator[str]:
    features = {view: values for view, values in stored.features.items() if view != views.EMBEDDING}
    one, other = by_stored_path(replace(stored, features=features)), by_stored_path(fresh)
    for path in sorted(one.keys() | other.keys()):
        fits = path in one and path in other and one[path].shape == other[path].shape
        if not (fits and np.allclose(one[path], other[path], TOLERANCE, TOLERANCE, equal_nan=True)):
            yield path


def check_preregistration(path: Path, sha256: str) -> BundleCheck:
    """The file must be exactly what its own entries give, and hold the one that the results name."""
    try:
        text = path.read_text("utf-8-sig")
        entries = [json.loads(block) for block in re.findall(r"(?ms)^    \{$.*?^    \}$", text)]
        whole = document(entries).split() == text.split() and sha256 in map(fingerprint, entries)
    except (OSError, ValueError, KeyError):
        whole = False
    if whole:
        return BundleCheck(CheckStatus.OK, path.name, "its entries have their hashes")
    return differs(path.name, "is absent, or not the one that the results name")
