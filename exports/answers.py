"""Draws as a file that `import` reads back whole."""

import json
from pathlib import Path

import polars as pl

from ..queries.draws import DRAW
from ..queries.files import replacing
from ..queries.tabular.spreadsheet import guarded

ENDINGS = (".csv", ".jsonl", ".ndjson", ".parquet")


def is_export(path: Path) -> bool:
    """An empty file counts too, and an export to which someone has added a column does not."""
    scan = {".csv": pl.scan_csv, ".parquet": pl.scan_parquet}.get(path.suffix.lower(), pl.scan_ndjson)
    try:
        with path.open("rb") as file:
            columns = set(scan(file).collect_schema())
    except (OSError, pl.exceptions.PolarsError):
        return not path.stat().st_size
    return {"screenshot_sha256"} <= columns <= {*DRAW, "excluded"}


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
        for column in draws.select(pl.col(pl.List(pl.String))):
            lists = [None if texts is None else json.dumps(texts) for texts in column.to_list()]
            draws = draws.with_columns(pl.Series(column.name, lists, pl.String))
        # The mark makes Excel read UTF-8, and the quotes keep outer spaces.
        guarded(draws).sink_csv(partial, include_bom=True, quote_style="non_numeric")
