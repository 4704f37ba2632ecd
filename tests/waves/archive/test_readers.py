"""Reading changes nothing, waits for no other reader, and sees each draw once."""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import polars as pl
import pytest
from driftfloor.monitor import Study
from driftfloor.queries.draws import WaveState
from driftfloor.waves.archive import connections
from driftfloor.waves.archive.attempts import attempt_count, every_attempt
from driftfloor.waves.archive.database import Archive
from driftfloor.waves.archive.records import Alert, Audience, CalendarAdopted, PreregistrationEntry, WaveEnded

from tests.answers import frame, study_of
from tests.test_released import unpacked

NOW = datetime(2026, 1, 5, tzinfo=UTC)
OPEN_ARCHIVE = "import sys, pathlib, polars as pl; from driftfloor.waves.archive.database import Archive\n"
OPEN_ARCHIVE += "archive = Archive(pathlib.Path(sys.argv[1]))\n"


def untouched(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in [folder, *folder.rglob("*")]}


@contextmanager
def held_by(code, path):
    """Another process, which prints a line once it holds the archive and then waits for one."""
    command = [sys.executable, "-c", code, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield


@pytest.fixture
def copies(monkeypatch):
    """The names of the files that are copied."""
    names, copy = [], shutil.copyfile
    monkeypatch.setattr(
        shutil, "copyfile", lambda *paths, **more: names.append(paths[0].name) or copy(*paths, **more)
    )
    return names


@pytest.mark.parametrize("migrated", [False, True])
def test_reading_a_study_touches_nothing_in_it(tmp_path, copies, migrated):
    study = Study(unpacked("study", tmp_path))
    if migrated:
        study.folder.archive.flush()
        study.folder.archive.add(CalendarAdopted("0 9 * * 1 UTC", NOW))
    assert list((study.path / "pending").iterdir())
    for lock in study.path.glob(".*.lock"):
        lock.unlink()
    before = untouched(study.path)
    assert study.status().waves.height and study.answers().total
    study.export(tmp_path / "draws.csv")
    study.bundle(tmp_path / "bundle")
    assert study.verify().filter(status="differs").is_empty()
    assert untouched(study.path) == before
    assert "archive.duckdb" not in copies


def test_reading_a_study_without_an_archive_makes_none(tmp_path):
    study = Study.init(tmp_path)
    before = untouched(tmp_path)
    assert (study.status().waves.height, study.answers().total) == (0, 0)
    assert untouched(tmp_path) == before


def test_a_reader_waits_for_no_other(tmp_path, monkeypatch):
    study = study_of(tmp_path, frame(waves=1))
    monkeypatch.setattr(connections, "LONGEST_LOCK_WAIT_SECONDS", -1)  # so that any wait is an error
    code = OPEN_ARCHIVE + "with archive.read(): print(flush=True); sys.stdin.read()"
    with held_by(code, study.path), study.folder.archive.read(), ThreadPoolExecutor(1) as thread:
        assert thread.submit(study.status).result(timeout=60).waves["answered"].to_list() == [40]


def test_a_file_that_a_notebook_writes_to_is_copied_once(tmp_path, copies):
    study = study_of(tmp_path, frame(waves=1))
    code = "import sys, duckdb; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with held_by(code, study.folder.archive.path):
        for number in (1, 2, 3):
            study.folder.archive.add_draws(pl.DataFrame({"replicate": [number]}))
            study.folder.archive.flush()
            with study.folder.archive.read() as reader:
                assert attempt_count(reader) == 40 + number
    assert copies.count("archive.duckdb") == 1


@pytest.mark.parametrize("writer", ["thread", "process"])
def test_a_reader_beside_flushes_sees_each_draw_once(tmp_path, writer):
    code = """
for number in range(40):
    archive.add_draws(pl.DataFrame({"replicate": [number]}))
    if number % 2:
        archive.flush()
"""
    archive = Archive(tmp_path)

    def write():
        if writer == "thread":
            exec(code, {"archive": archive, "pl": pl})
        else:
            subprocess.run([sys.executable, "-c", OPEN_ARCHIVE + code, tmp_path], check=True)

    seen = []
    with ThreadPoolExecutor(1) as thread:
        writing, finished = thread.submit(write), False
        while not finished:
            finished = writing.done()
            with archive.read() as reader:
                numbers = every_attempt(reader, ["replicate"])["replicate"].to_list()
            assert numbers == list(range(len(numbers))) and len(numbers) >= len(seen)
            seen = numbers
            threading.Event().wait(0.02)  # which leaves the file to the writer now and then
        writing.result()
    assert len(seen) == 40


def test_the_revision_follows_what_results_depend_on_and_nothing_else(tmp_path):
    study = Study(unpacked("study", tmp_path))
    archive = study.folder.archive

    def revision():
        with archive.read() as reader:
            return reader.revision()

    seen = [revision()]
    (tmp_path / "scores.csv").write_text("engine,wave,scale,score\nnew,w9,calm,3\n")
    for change in (
        lambda: archive.add_draws(pl.DataFrame({"wave": ["w9"], "engine": "new", "outcome": "missing"})),
        lambda: study.import_scores(tmp_path / "scores.csv"),
        lambda: study.exclude("a trial", wave="w9"),
        lambda: study.undo_exclusion(study.status().exclusions["number"].max()),
        lambda: archive.add(WaveEnded("third", NOW, WaveState.INCOMPLETE)),
        lambda: archive.add(PreregistrationEntry(9, NOW, {})),
    ):
        archive.add(Alert("key", NOW, Audience.HEALTH, "Text."))
        archive.add(CalendarAdopted("0 9 * * 1 UTC", NOW))
        archive.flush()  # the first one migrates, too
        assert revision() == seen[-1]
        change()
        assert revision() not in seen
        seen.append(revision())
