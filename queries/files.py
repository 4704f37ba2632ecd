"""Reading text as people save it, and writing files so that a crash leaves no half of one."""

import hashlib
import io
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polars.exceptions import PolarsError

from .errors import BadInput, DriftfloorError

_ESCAPED = ["utf-7", "hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr"]


def as_stream(data: bytes) -> io.TextIOWrapper:
    """Text in whichever encoding it was saved, with its line ends as they are."""
    import chardet

    # The encodings that are left out would take some plain ASCII for their escapes.
    found = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True, exclude_encodings=_ESCAPED)
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"] or "utf-8", newline="")


def read_text(path: Path, limit_mb: int) -> str:
    """With lines that end in "\\n"."""
    try:
        return re.sub("\r\n?", "\n", as_stream(read_bytes(path, limit_mb)).read())
    except UnicodeError:
        raise BadInput(f"{path} is not text, or is damaged. Save it again as UTF-8.") from None


def read_bytes(path: Path, limit_mb: int) -> bytes:
    try:
        if path.stat().st_size > limit_mb * 1_000_000:
            raise BadInput(f"{path} is larger than the limit of {limit_mb:,} MB for such a file.")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path to write; it becomes `path` once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except PolarsError as error:  # how polars reports a full disk while it writes Parquet
        raise DriftfloorError(f"{path} could not be written: {error}. What was stored is safe.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(text.encode())


def fingerprint(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
