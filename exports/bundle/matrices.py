"""An engine's measurements as one npz file, written and read cell by cell, as they need not fit in memory."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from ...analysis.measure.measured import Measured
from ...analysis.measure.views import View
from ...analysis.stats import triangle
from ...analysis.stats.arrays import Array

_OVERLAPS, _WORDING, _FEATURES = "overlaps", "wording", "features"


def by_stored_path(measured: Measured) -> dict[str, Array]:
    """A cell's arrays, each under PART/VIEW."""
    parts = {_OVERLAPS: measured.overlaps, _WORDING: measured.wording, _FEATURES: measured.features}
    return {
        f"{part}/{quote(view.name, safe='')}": values
        for part, arrays in parts.items()
        for view, values in arrays.items()
    }


def write_matrices(path: Path, measurements: Iterable[Measured]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for cell, measured in enumerate(measurements):
            for name, values in by_stored_path(measured).items():
                with packed.open(f"{cell}/{name}.npy", "w") as file:
                    np.lib.format.write_array(file, values, allow_pickle=False)


class Matrices:
    def __init__(self, packed: zipfile.ZipFile, views: Mapping[str, View]) -> None:
        """`views` are by their stored names. One that only an earlier method had is passed over."""
        self._packed, self._views = packed, views
        self._entries: dict[int, list[str]] = defaultdict(list)
        for entry in packed.namelist():
            self._entries[int(entry.partition("/")[0])].append(entry)

    def read(self, cell: int, draws: int) -> Measured:
        parts: dict[str, dict[View, Array]] = {_OVERLAPS: {}, _WORDING: {}, _FEATURES: {}}
        for entry in self._entries[cell]:
            _, part, name = entry.removesuffix(".npy").split("/")
            with self._packed.open(entry) as file:
                values = np.lib.format.read_array(file, allow_pickle=False)
            if len(values) != (draws if part == _FEATURES else triangle.entries(draws)):
                raise ValueError(f"the matrix {entry} does not fit its draws")
            if view := self._views.get(unquote(name)):
                parts[part][view] = values
        return Measured(parts[_OVERLAPS], parts[_WORDING], parts[_FEATURES])
