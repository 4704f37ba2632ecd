"""Ctrl-C, delivered at chosen lines of the code that writes files."""

import shutil
import signal
import sys
import threading
from contextlib import suppress

import numpy as np
import pytest
from driftfloor.exports.tables import write_result
from driftfloor.monitor import Study

from tests.answers import frame, study_of

WRITERS = ("files.py", "database.py", "batches.py", "starting.py", "importing.py", "answers.py")


def interrupted(work, at=None):
    """Stops `work` before the line with this number, and gives the number of lines that it came to."""
    lines = 0

    def trace(place, event, _):
        nonlocal lines
        if event == "line" and (lines := lines + 1) == at:
            raise KeyboardInterrupt
        ours = place.f_globals.get("__name__", "").startswith("driftfloor.")
        return trace if ours and place.f_code.co_filename.endswith(WRITERS) else None

    sys.settrace(trace)
    try:
        with suppress(KeyboardInterrupt):
            work()
    finally:
        sys.settrace(None)
    return lines


def moments(lines):
    """Files are written last, so the end is tried more closely."""
    return np.unique(lines + 1 - np.geomspace(1, lines, 16).astype(int)).tolist()


def shown(folder):
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*.*")}


def test_an_import_stores_all_or_nothing_and_can_be_run_again(tmp_path):
    frame().write_csv(answers := tmp_path / "answers.csv")
    kept = set()
    for at in moments(interrupted(lambda: Study(tmp_path / "whole").import_answers(answers))):
        study = Study(tmp_path / str(at))
        interrupted(lambda study=study: study.import_answers(answers), at)
        kept.add(80 - study.import_answers(answers).files["added"].item())
        assert study.draws().height == 80
    assert kept == {0, 80}


def test_results_are_all_old_or_all_new(tmp_path):
    study = study_of(tmp_path, frame(waves=3, intents=2, replicates=2))
    lines, new = interrupted(study.analyze), shown(study.exports)
    write_result(study.exports, study.analyze("w2"))
    old, left = shown(shutil.copytree(study.exports, tmp_path / "old")), []
    for at in moments(lines):
        shutil.copytree(tmp_path / "old", study.exports, dirs_exist_ok=True)
        interrupted(study.analyze, at)
        left.append([old, new].index(shown(study.exports)))
    assert set(left) == {0, 1}


def test_an_export_is_whole_or_absent(tmp_path):
    study, file = study_of(tmp_path, frame(waves=1)), tmp_path / "out/all.csv"
    lines, whole = interrupted(lambda: study.export(file)), shown(file.parent)
    for at in moments(lines):
        file.unlink(missing_ok=True)
        interrupted(lambda: study.export(file), at)
        assert shown(file.parent) in ({}, whole)


@pytest.mark.skipif(signal.getsignal(signal.SIGINT) is signal.SIG_IGN, reason="Ctrl-C is switched off here")
def test_a_running_query_is_interrupted_like_any_other_code(tmp_path):
    with pytest.raises(KeyboardInterrupt), Study.init(tmp_path).folder.archive.read() as reader:
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        reader._connection.execute("SELECT max(hash(range)) FROM range(1000000000)").fetchall()
