"""A bundle's layout, and its list of versions and checksums."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ...analysis import METHOD_VERSION
from ...queries.errors import BadInput
from ..tables import as_json

MANIFEST, HASHES, INPUTS, RESULTS = "manifest.json", "evidence_hashes", "inputs", "results"
FORMAT = 2
"""Format 1, which is of method 1, lacks the draws' attempts and the columns that name a battery."""


@dataclass(frozen=True)
class Manifest:
    format: int
    versions: dict[str, Any]  # of the method, of driftfloor and of its libraries
    has_texts: bool
    has_evidence: bool
    checksums: dict[str, str]  # by path

    @property
    def method(self) -> int:
        return self.versions["method"]

    def write(self, folder: Path) -> None:
        stored = {
            "format": self.format,
            "versions": self.versions,
            "texts": self.has_texts,
            "evidence": self.has_evidence,
            "sha256": self.checksums,
        }
        (folder / MANIFEST).write_bytes(as_json(stored))

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Refuses one that a later driftfloor wrote."""
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            manifest = cls(
                stored["format"],
                stored["versions"],
                stored["texts"],
                stored["evidence"],
                dict(stored["sha256"]),
            )
            is_later = manifest.format > FORMAT or manifest.method > METHOD_VERSION
            needed = manifest.versions["driftfloor"]
        except (ValueError, KeyError, TypeError):
            raise BadInput(f"{folder / MANIFEST} is damaged, or not a bundle's. Get a fresh copy.") from None
        if is_later:
            raise BadInput(
                f"This bundle needs driftfloor {needed} (method {manifest.method}, bundle format "
                f"{manifest.format}); this one has method {METHOD_VERSION} and bundle format {FORMAT}. "
                "Upgrade driftfloor to verify it."
            )
        return manifest


def checksums(folder: Path) -> dict[str, str]:
    """Hidden files are left out: version control and file browsers add their own."""
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and name != MANIFEST and "/." not in f"/{name}":
            with path.open("rb") as file:
                found[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return dict(sorted(found.items()))
