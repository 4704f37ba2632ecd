"""An engine's measurements as one npz file, written and read cell by cell, as they need not fit in memory."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from ...analysis.measure.answers import Measured
from ...analysis.stats import triangle
from ...analysis.stats.arrays import Array

_PARTS = [field.name for field in fields(Measured)]


def arrays(measured: Measured) -> dict[str, Array]:
    """A cell's arrays by their names in the file."""
    return {
        f"{part}/{quote(name, safe='')}": values
        for part in _PARTS
        for name, values in getattr(measured, part).items()
    }


def write_matrices(path: Path, measurements: Iterable[Measured]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for cell, measured in enumerate(measurements):
            for name, values in arrays(measured).items():
                with archive.open(f"{cell}/{name}.npy", "w") as file:
                    np.lib.format.write_array(file, values, allow_pickle=False)


class Matrices:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._entries: dict[int, list[str]] = defaultdict(list)
        for entry in archive.namelist():
            self._entries[int(entry.partition("/")[0])].append(entry)

    def read(self, cell: int, draws: int) -> Measured:
        parts: dict[str, dict[str, Array]] = {part: {} for part in _PARTS}
        for entry in self._entries[cell]:
            _, part, name = entry.removesuffix(".npy").split("/")
            with self._archive.open(entry) as file:
                values = parts[part][unquote(name)] = np.lib.format.read_array(file, allow_pickle=False)
            if len(values) != (draws if part == "features" else triangle.entries(draws)):
                raise ValueError(f"the matrix {entry} does not fit its draws")
        return Measured(**parts)
