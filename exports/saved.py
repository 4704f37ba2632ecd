"""A result as one file, so that it can be read again without the analysis.

The file is replaced whole, so a reader needs no lock. It is only a copy of what can be worked out again:
one that is damaged, or that another version wrote, counts as absent.
"""

import io
import json
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from .. import analysis, queries
from ..analysis.result import Result
from ..analysis.summary import versions
from ..queries.files import fingerprint, replacing
from .tables import as_json

_CONTENTS = "contents.json"


@dataclass(frozen=True)
class Origin:
    """What a result was computed from. If either differs now, the result is stale."""

    archive: str  # its revision
    study_files: str  # a hash of all that the analysis takes from the settings, questions and batteries


@dataclass(frozen=True)
class SavedResult:
    result: Result
    origin: Origin


def save_result(path: Path, saved: SavedResult) -> None:
    tables = saved.result.tables
    contents = {
        "written_by": _this_version(),
        "archive": saved.origin.archive,
        "study_files": saved.origin.study_files,
        "tables": list(tables),
        "summary": saved.result.summary,
    }
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as file:
        file.writestr(_CONTENTS, as_json(contents))
        for name, table in tables.items():
            packed = io.BytesIO()
            table.write_ipc(packed, compression="lz4")
            file.writestr(f"{name}.arrow", packed.getbuffer())


def load_result(path: Path) -> SavedResult | None:
    try:
        with zipfile.ZipFile(path) as file:
            contents = json.loads(file.read(_CONTENTS))
            if contents["written_by"] != _this_version():
                return None
            tables = {name: pl.read_ipc(file.read(f"{name}.arrow")) for name in contents["tables"]}
        result = Result.of(tables, contents["summary"])
        return SavedResult(result, Origin(contents["archive"], contents["study_files"]))
    except (OSError, zipfile.BadZipFile, ValueError, KeyError, TypeError, pl.exceptions.PolarsError):
        return None


@cache
def _this_version() -> str:
    """The code itself tells, since a version's number stays the same from one commit to the next."""
    stages = [Path(*stage.__path__) for stage in (analysis, queries)]
    code = [file.read_text("utf-8") for stage in stages for file in sorted(stage.rglob("*.py"))]
    return fingerprint([versions(), code])
