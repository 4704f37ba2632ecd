"""Where a published file differs from one that was worked out again. Both are compared as written, so that
what is checked is what a reader sees.
"""

import filecmp
import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from ..tables import SUMMARY, as_json, write_tables
from .checks import BundleCheck, differs, or_ok
from .manifest import RESULTS

TOLERANCE = 1e-6
"""Processors round differently in the last digits, and no figure is reported more finely than this."""
_IDENTIFYING = (
    "brand",
    "fact",
    "intent_id",
    "phrasing_id",
    "engine",
    "wave",
    "wave_early",
    "wave_late",
    "replicate",
)
_UNREADABLE = (OSError, ValueError, TypeError, pl.exceptions.PolarsError)


def check_tables(bundle: Path, tables: Mapping[str, pl.DataFrame]) -> Iterator[BundleCheck]:
    with TemporaryDirectory() as scratch:
        write_tables(Path(scratch), tables)
        for name, table in sorted(tables.items()):
            file, ours = f"{RESULTS}/{name}.csv", Path(scratch, f"{name}.csv")
            try:
                # Read as text, a large table takes gigabytes, and nearly always its bytes are the same.
                same = filecmp.cmp(bundle / file, ours, shallow=False)
                found = [] if same else _in_table(file, _as_text(bundle / file), _as_text(ours), table.schema)
                yield from or_ok(found, file, f"{table.height:,} rows")
            except _UNREADABLE:
                yield differs(file, "cannot be read")


def check_summary(bundle: Path, summary: dict[str, Any]) -> Iterator[BundleCheck]:
    """The versions are checked in the manifest."""
    file, ignored = f"{RESULTS}/{SUMMARY}", {"versions": None}
    try:
        published, recomputed = json.loads((bundle / file).read_bytes()), json.loads(as_json(summary))
        yield from or_ok(_in_value(file, "", published | ignored, recomputed | ignored), file, "every figure")
    except _UNREADABLE:
        yield differs(file, "cannot be read")


def _as_text(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, infer_schema=False, glob=False)


def _in_table(
    file: str, published: pl.DataFrame, recomputed: pl.DataFrame, schema: pl.Schema
) -> Iterator[BundleCheck]:
    if published.columns != recomputed.columns:
        yield differs(file, "columns", ", ".join(published.columns), ", ".join(recomputed.columns))
        return
    uneven = published.height != recomputed.height
    if uneven:
        yield differs(file, "number of rows", str(published.height), str(recomputed.height))
    rows = min(published.height, recomputed.height)
    unequal = pl.DataFrame(
        _unequal(published[name][:rows], recomputed[name][:rows], kind.is_float())
        for name, kind in schema.items()
    )
    wrong = unequal.select(pl.any_horizontal(pl.all())).to_series().arg_true()
    # After a row that was added or taken out, all later ones differ, and naming them would say nothing.
    for row in wrong[:1] if uneven else wrong:
        identity = ", ".join(filter(None, (recomputed[row, key] for key in _IDENTIFYING if key in schema)))
        for name, is_unequal in unequal.row(row, named=True).items():
            if is_unequal:
                what = f"{name} in row {row + 1} ({identity})"
                yield differs(file, what, published[row, name], recomputed[row, name])


def _unequal(published: pl.Series, recomputed: pl.Series, is_float: bool) -> pl.Series:
    unequal = published.ne_missing(recomputed)
    if is_float:
        one, other = (each.cast(pl.Float64, strict=False) for each in (published, recomputed))
        unequal &= ~one.is_close(other, abs_tol=TOLERANCE, rel_tol=TOLERANCE).fill_null(False)
    return unequal


def _in_value(file: str, place: str, published: Any, recomputed: Any) -> Iterator[BundleCheck]:
    if isinstance(published, list) and isinstance(recomputed, list) and len(published) == len(recomputed):
        published, recomputed = dict(enumerate(published)), dict(enumerate(recomputed))
    if isinstance(published, dict) and isinstance(recomputed, dict):
        for key in recomputed | published:
            pair = (side.get(key, "(absent)") for side in (published, recomputed))
            yield from _in_value(file, f"{place}.{key}".removeprefix("."), *pair)
    elif published != recomputed and not _is_close(published, recomputed):
        yield differs(file, place, str(published), str(recomputed))


def _is_close(published: Any, recomputed: Any) -> bool:
    are_figures = isinstance(published, float | int) and isinstance(recomputed, float)
    return are_figures and math.isclose(published, recomputed, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
