"""Draws as a file that `import` reads back whole."""

import json
from pathlib import Path

import polars as pl

from ..queries.files import replacing
from ..queries.spreadsheet import guarded

ENDINGS = (".csv", ".jsonl", ".ndjson", ".parquet")


def is_export(path: Path) -> bool:
    """An empty file counts too. Parquet names its columns at its end, and the others at their start."""
    with path.open("rb") as file:
        start = file.readline(10_000_000)
        file.seek(max(path.stat().st_size - 100_000, 0))
        return not start or b"screenshot_sha256" in start + file.read()


def write_answers(draws: pl.DataFrame, path: Path) -> None:
    ending = path.suffix.lower()
    with replacing(path) as partial:
        if ending == ".parquet":
            draws.write_parquet(partial)
            return
        draws = draws.with_columns(pl.col(pl.Datetime).dt.strftime("%FT%T%.fZ"))
        if ending != ".csv":
            draws.write_ndjson(partial)
            return
        if "citations" in draws:
            lists = [None if links is None else json.dumps(links) for links in draws["citations"].to_list()]
            draws = draws.with_columns(citations=pl.Series(lists, dtype=pl.String))
        # The mark makes Excel read UTF-8, and the quotes keep outer spaces.
        guarded(draws).sink_csv(partial, include_bom=True, quote_style="non_numeric")
