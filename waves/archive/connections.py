"""Opening the archive's file beside other readers, our own writer and other programs.

DuckDB lets any number of processes read a file, or one write it. That lock is the only one in use:

- While a reader has the file open, nothing moves from `pending/` into it, so the reader sees each row once.
- A writer that finds the file in use leaves its rows in `pending/`.
- A reader that finds the file held by a writer waits a moment, and then reads a private copy.
"""

import shutil
import signal
import tempfile
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import FrameType

import duckdb
from duckdb import DuckDBPyConnection as Connection

from ...queries.errors import DriftfloorError
from ...queries.files import replacing
from .batches import Batch, batches_in
from .migrations import format_of, migrate

# A wave's flush holds the file for less than this. Whatever holds it longer is not worth waiting for.
WRITER_WAIT_SECONDS = 1.0
RETRY_SECONDS = 0.05
# A copy is whole only if the file did not change meanwhile. The largest import is written in less time.
LONGEST_LOCK_WAIT_SECONDS = 600
# DuckDB keeps every block that it has read, up to its limit. A writer also holds what it has not committed.
_READER_MEMORY, _WRITER_MEMORY = "400MB", "1GB"

# Threads share DuckDB's lock, so it cannot keep them apart. A reader holds this only while it connects.
_OPENING: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


@dataclass(frozen=True)
class _FileState:
    path: Path
    size: int
    modified_ns: int


class _Unsettled(Exception):
    """A writer is at work, and trying again will help."""


@contextmanager
def writing(path: Path) -> Iterator[Connection | None]:
    """The file in today's format, made if need be. None if it cannot be had now."""
    with _OPENING[path], ExitStack() as stack:
        if not path.exists():
            _create(path)
        connection = None
        # In use, as a rule. If it is damaged, the next reader says so.
        with suppress(duckdb.IOException, duckdb.ConnectionException):
            connection = stack.enter_context(_connect(path, _WRITER_MEMORY))
        if connection is not None:
            migrate(connection)
        yield connection


def _create(path: Path) -> None:
    """Two processes must not both make the file, or the second would replace what the first has stored."""
    from filelock import FileLock

    with FileLock(path.with_name(".archive.lock")):
        if not path.exists():
            with replacing(path) as partial, _connect(partial, _WRITER_MEMORY) as fresh:
                migrate(fresh)


@contextmanager
def reading(path: Path, pending: Path) -> Iterator[tuple[Connection, list[Batch]]]:
    """A connection, and batches that stay in place while it is open. Nothing in the study is written."""
    began = time.monotonic()
    with ExitStack() as stack:
        while True:
            waited = time.monotonic() - began
            try:
                with _OPENING[path]:
                    opened = _open_for_reading(stack, path, pending, may_copy=waited >= WRITER_WAIT_SECONDS)
                break
            except _Unsettled:
                if waited > LONGEST_LOCK_WAIT_SECONDS:
                    raise DriftfloorError(
                        f"Another program keeps writing to {path}. Wait for it, or end it."
                    ) from None
                time.sleep(RETRY_SECONDS)
        yield opened


def _open_for_reading(
    stack: ExitStack, path: Path, pending: Path, *, may_copy: bool
) -> tuple[Connection, list[Batch]]:
    if not path.exists():
        batches = _copied_batches(stack, pending)
        if path.exists():
            raise _Unsettled
        return _empty_archive(stack), batches
    try:
        connection = stack.enter_context(_connect(path, _READER_MEMORY, read_only=True))
    except duckdb.ConnectionException:
        # A notebook in this very process has it open for writing, and such a connection can be shared.
        batches = _copied_batches(stack, pending)
        connection = stack.enter_context(_connect(path, _WRITER_MEMORY))
        connection.execute("BEGIN")
    except duckdb.IOException:
        # It is held by a writer, or damaged. If it is damaged, its copy fails in the same way.
        batches = _copied_batches(stack, pending)
        connection = _copied_archive(stack, path, may_copy=may_copy)
    else:
        _ARCHIVE_COPIES.pop(path, None)
        batches = batches_in(pending)
    return (connection if format_of(connection) else _empty_archive(stack)), batches


def _empty_archive(stack: ExitStack) -> Connection:
    connection = stack.enter_context(_connect(":memory:", _READER_MEMORY))
    migrate(connection)
    return connection


class _Copy:
    """Files as they were at one moment, in a folder that goes when nothing refers to this any more."""

    def __init__(self, states: Sequence[_FileState]) -> None:
        self.states, self._temporary = states, tempfile.TemporaryDirectory(prefix="driftfloor-")
        self.folder = Path(self._temporary.name)
        try:
            for state in states:
                shutil.copyfile(state.path, self.folder / state.path.name)
        except FileNotFoundError:
            raise _Unsettled from None

    def keep_for(self, stack: ExitStack) -> Path:
        stack.callback(lambda: self)
        return self.folder


# A command reads many times, so a copy is kept for as long as its file stays held and unchanged.
_ARCHIVE_COPIES: dict[Path, _Copy] = {}
_copy_of_batches = lru_cache(maxsize=1)(_Copy)


def _copied_batches(stack: ExitStack, pending: Path) -> list[Batch]:
    """To be called before the file is opened: a batch that has gone by then is in the file."""
    paths = [batch.path for batch in batches_in(pending)]
    states = _states(paths)
    if len(states) < len(paths):
        raise _Unsettled
    return batches_in(_copy_of_batches(states).keep_for(stack)) if states else []


def _copied_archive(stack: ExitStack, path: Path, *, may_copy: bool) -> Connection:
    files = [path, path.with_name(f"{path.name}.wal")]
    copy, states = _ARCHIVE_COPIES.get(path), _states(files)
    if copy is None or copy.states != states:
        if not may_copy:
            raise _Unsettled
        copy = _Copy(states)
        if _states(files) != states:
            raise _Unsettled
        _ARCHIVE_COPIES[path] = copy
    return stack.enter_context(_connect(copy.keep_for(stack) / path.name, _READER_MEMORY, read_only=True))


def _states(paths: Sequence[Path]) -> tuple[_FileState, ...]:
    """Of those that exist."""
    states = []
    for path in paths:
        with suppress(FileNotFoundError):
            found = path.stat()
            states.append(_FileState(path, found.st_size, found.st_mtime_ns))
    return tuple(states)


def _connect(path: Path | str, memory: str, *, read_only: bool = False) -> Connection:
    connection = duckdb.connect(path, read_only=read_only)
    connection.execute(
        "SET autoinstall_known_extensions = false; SET enable_progress_bar = false; "
        f"SET TimeZone = 'UTC'; SET memory_limit = '{memory}'"
    )
    if read_only or path == ":memory:":
        # What does not fit in memory would spill into the study. DuckDB makes and removes this folder itself.
        spill = Path(tempfile.gettempdir(), f"driftfloor-{uuid.uuid4().hex}")
        with suppress(duckdb.NotImplementedException):  # another reader of this process has spilled already
            connection.execute("SET temp_directory = ?", [str(spill)])
    return connection


@contextmanager
def errors_explained(path: Path) -> Iterator[None]:
    try:
        with _ctrl_c_kept():
            yield
    except duckdb.Error as error:
        raise DriftfloorError(
            f"{path} cannot be used: {str(error).splitlines()[0]}\nNothing was changed in it. "
            "If the disk is full, free some space; if a file is damaged, restore it from a backup."
        ) from error


@contextmanager
def _ctrl_c_kept() -> Iterator[None]:
    """DuckDB swallows a KeyboardInterrupt and raises a bare RuntimeError, so we note the signal ourselves."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    pressed = threading.Event()

    def note(number: int, frame: FrameType | None) -> None:
        pressed.set()
        handler(number, frame)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    except (RuntimeError, duckdb.Error):
        if pressed.is_set():
            raise KeyboardInterrupt from None
        raise
    finally:
        if signal.getsignal(signal.SIGINT) is note:  # unless the handler has put another in its place
            signal.signal(signal.SIGINT, handler)
