"""A result as CSV files and summary.json."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from ..queries.files import replacing
from ..queries.spreadsheet import guarded


def write_tables(
    folder: Path, tables: Mapping[str, pl.DataFrame], summary: dict[str, Any] | None = None
) -> None:
    """No file is replaced until all are written, so a full disk or Ctrl-C leaves the earlier set."""
    with ExitStack() as stack:
        for name, table in tables.items():
            guarded(table).sink_csv(stack.enter_context(replacing(folder / f"{name}.csv")))
        if summary is not None:
            text = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False, default=str)
            stack.enter_context(replacing(folder / "summary.json")).write_bytes(f"{text}\n".encode())
