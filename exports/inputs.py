"""The analysis's whole input as files, from which it can be run again."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import polars as pl

from ..analysis.measure import Measured
from ..analysis.panel import arranged
from ..analysis.result import TEXTS, Source
from ..queries.files import write_text
from ..queries.preregistration import without_folders
from ..queries.settings import Settings
from .battery_inputs import read_scores, write_scores

# Named one by one, so that a setting added later stays private until someone decides otherwise.
_PUBLIC = {"study", "analysis", "brands", "facts", "events"}
_OF_AN_ENGINE = {"preset", "model", "locale", "search", "max_tokens"}


def write_inputs(folder: Path, source: Source, settings: Settings, *, texts: bool) -> None:
    folder.mkdir()
    public = settings.model_dump(mode="json", include=_PUBLIC)
    public["analysis"]["meaning_model"] = without_folders(settings.analysis.meaning_model)
    engines = {
        name: engine.model_dump(include=_OF_AN_ENGINE, exclude_none=True)
        for name, engine in settings.engines.items()
    }
    for described in engines.values():
        if "model" in described:
            described["model"] = without_folders(described["model"])
    if source.scores:
        write_scores(folder / "batteries", source.scores)
        public["batteries"] = {
            name: each.model_dump(include={"norms", "categories"})
            for name, each in settings.batteries.items()
        }
    write_json(folder / "settings.json", public)
    write_json(folder / "engines.json", engines)
    write_json(
        folder / "registration.json", {"preregistered": source.preregistered, "departures": source.departures}
    )
    source.waves.write_parquet(folder / "waves.parquet")
    source.set_aside.write_parquet(folder / "set_aside.parquet")
    for engine, number in _numbers(source.waves).items():
        draws = source.ordered(engine, source.waves)
        _write_matrices(folder / f"matrices-{number}.npz", source.measure(arranged(draws)))
        draws = draws.drop(set(source.waves.columns) - {"wave", "engine"}, strict=False)
        if not texts:
            draws = draws.with_columns(citations_unread=pl.col("citations").is_null()).drop(TEXTS)
        draws.write_parquet(folder / f"draws-{number}.parquet")


def read_inputs(folder: Path) -> tuple[Source, Settings]:
    def table(name: str) -> pl.DataFrame:
        return pl.read_parquet(folder / f"{name}.parquet", glob=False)

    waves = table("waves")
    numbers = _numbers(waves)

    def draws(engine: str, names: list[str]) -> pl.DataFrame:
        return table(f"draws-{numbers[engine]}").filter(pl.col("wave").is_in(names))

    def stored(draws: pl.DataFrame) -> Iterator[Measured]:
        if draws.is_empty():
            return
        path = folder / f"matrices-{numbers[draws['engine'][0]]}.npz"
        sizes = draws["cell"].rle().struct.field("len")
        for size, measured in zip(sizes, _read_matrices(path), strict=True):
            if any(len(values) != size for values in arrays(measured).values()):
                raise ValueError(f"{path.name} does not fit its draws")
            yield measured

    registration = json.loads((folder / "registration.json").read_bytes())
    settings = Settings.model_validate_json((folder / "settings.json").read_bytes())
    scores = read_scores(folder / "batteries")
    return Source(waves, table("set_aside"), draws, stored, scores=scores, **registration), settings


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def arrays(measured: Measured) -> dict[str, np.ndarray]:
    """A cell's arrays by their names in the file."""
    return {
        f"{part}/{quote(name, safe='')}": values
        for part, named in vars(measured).items()
        for name, values in named.items()
    }


def _numbers(waves: pl.DataFrame) -> dict[str, int]:
    """Files go by number, since an engine's name need not be a legal file name."""
    return {engine: number for number, engine in enumerate(waves["engine"].unique().sort(), 1)}


def _write_matrices(path: Path, measurements: Iterable[Measured]) -> None:
    """Cell by cell, as numpy.savez would need all of them in memory."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for cell, measured in enumerate(measurements):
            for name, values in arrays(measured).items():
                with archive.open(f"{cell}/{name}.npy", "w") as file:
                    np.lib.format.write_array(file, values, allow_pickle=False)


def _read_matrices(path: Path) -> Iterator[Measured]:
    with zipfile.ZipFile(path) as archive:
        for _, entries in groupby(archive.namelist(), lambda entry: entry.partition("/")[0]):
            parts = {field.name: {} for field in fields(Measured)}
            for entry in entries:
                _, part, name = entry.removesuffix(".npy").split("/")
                with archive.open(entry) as file:
                    parts[part][unquote(name)] = np.lib.format.read_array(file, allow_pickle=False)
            yield Measured(**parts)
