"""A result as files: CSV tables, and whatever is to be replaced together with them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from ..analysis.batteries.tables import TABLES as BATTERY_TABLES
from ..analysis.result import Result
from ..queries.files import replacing_all
from ..queries.tabular.spreadsheet import guarded

SUMMARY = "summary.json"
Files = Mapping[str, bytes]  # by their paths within a folder


def as_json(value: Any) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False, default=str) + "\n").encode()


def write_tables(folder: Path, tables: Mapping[str, pl.DataFrame], others: Files | None = None) -> None:
    """No file is replaced until all are written, so a full disk or Ctrl-C leaves the earlier set."""
    contents = {f"{name}.csv": table for name, table in tables.items()} | dict(others or {})
    with replacing_all([folder / name for name in contents]) as partials:
        for partial, content in zip(partials, contents.values(), strict=True):
            if isinstance(content, bytes):
                partial.write_bytes(content)
            else:
                guarded(content).sink_csv(partial)


def write_result(folder: Path, result: Result, others: Files | None = None) -> None:
    write_tables(folder, result.tables, {SUMMARY: as_json(result.summary), **(others or {})})
    if not result.batteries and (folder / "battery_audit.csv").exists():  # the study had a battery before
        for name in BATTERY_TABLES:
            (folder / f"{name}.csv").unlink(missing_ok=True)
