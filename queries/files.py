"""Reading text as people save it, and writing files so that a crash leaves no half of one."""

import hashlib
import io
import json
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from polars.exceptions import PolarsError

from .errors import BadInput, DriftfloorError

_ESCAPED = ["utf-7", "hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr"]
_SOUND_PER_STRAY = 2  # text in a code page seldom forms valid UTF-8 by chance, and never this often


def as_stream(path: Path, data: bytes) -> io.TextIOWrapper:
    """Text in whichever encoding it was saved, with its line ends as they are."""
    import chardet

    # The encodings that are left out would take some plain ASCII for their escapes.
    found = chardet.detect(data, max_bytes=len(data) or 1, exclude_encodings=_ESCAPED)
    encoding = found["encoding"] or "utf-8"
    if not encoding.lower().startswith(("utf", "ascii")):
        _refuse_damaged_utf8(path, data)
    return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")


def _refuse_damaged_utf8(path: Path, data: bytes) -> None:
    """One stray byte makes UTF-8 look like a code page, in which all of its accents would be garbled."""
    text = data.decode(errors="replace")
    stray = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - stray  # other characters beyond ASCII
    if stray and (text.startswith("\ufeff") or sound >= _SOUND_PER_STRAY * stray):
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise BadInput(
            f"{path}, line {line}: a character here is cut short or in another encoding than the rest of the "
            "file, which is UTF-8. Type it again, and save the file as UTF-8."
        )


def read_text(path: Path, limit_mb: int) -> str:
    """With lines that end in "\\n"."""
    try:
        return re.sub("\r\n?", "\n", as_stream(path, read_bytes(path, limit_mb)).read())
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
def replacing_all(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yields temporary paths to write. They become `paths` once all of them are whole and on disk."""
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    partials = [path.with_name(f".{uuid.uuid4().hex}.partial") for path in paths]
    whole = False
    try:
        yield partials
        for partial in partials:
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        whole = True
        _rename(partials, paths)
    except KeyboardInterrupt:
        if whole:  # a set of files is never left half old and half new
            _rename(partials, paths)
        raise
    except PolarsError as error:  # how polars reports a full disk
        folder = paths[0].parent
        raise DriftfloorError(
            f"{folder} could not be written to: {error}. What was stored is safe."
        ) from error
    finally:
        for partial in partials:
            partial.unlink(missing_ok=True)


def _rename(partials: Sequence[Path], paths: Sequence[Path]) -> None:
    for partial, path in zip(partials, paths, strict=True):
        if partial.exists():
            partial.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    with replacing_all([path]) as (partial,):
        yield partial


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(text.encode())


def fingerprint(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
