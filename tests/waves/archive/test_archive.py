import shutil
import subprocess
import sys

import duckdb
import pytest
from driftfloor.monitor import DriftfloorError
from driftfloor.waves.archive import migrations

from tests.answers import frame, study_of
from tests.support import COMMAND, run


def test_a_batch_left_behind_after_its_commit_is_not_doubled(tmp_path):
    study = study_of(tmp_path, frame(waves=1))
    study.folder.archive.add_draws(study.draws().drop("excluded").head(1).with_columns(replicate=9))
    shutil.copytree(study.path / "pending", tmp_path / "kept")
    study.folder.archive.flush()
    shutil.copytree(tmp_path / "kept", study.path / "pending", dirs_exist_ok=True)
    assert study.draws().height == 41
    study.folder.archive.flush()
    assert (study.draws().height, list((study.path / "pending").iterdir())) == (41, [])


@pytest.mark.parametrize("read_only", [True, False])
def test_a_notebook_that_holds_the_archive_blocks_nothing(tmp_path, read_only):
    study = study_of(tmp_path, frame(waves=1))
    frame().filter(wave="w2").write_csv(tmp_path / "more.csv")
    with duckdb.connect(study.folder.archive.path, read_only=read_only):
        run("import", tmp_path / "more.csv", "--study", study.path)
        assert "w2" in run("status", "--study", study.path).stdout
        assert study.draws().height == 80


def test_an_older_archive_opens_whole_and_a_newer_one_is_refused(tmp_path):
    study = study_of(tmp_path, frame(waves=1))
    steps = list(migrations.STEPS)
    migrations.STEPS.append([migrations.NewColumn("draws", "later", "VARCHAR")])
    try:
        assert study.draws().height == 40
        study.folder.archive.flush()
        assert study.draws().height == 40
    finally:
        migrations.STEPS[:] = steps
    with pytest.raises(DriftfloorError, match="Upgrade driftfloor"):
        study.draws()


@pytest.mark.parametrize("keep", [0, 100, 20_000])
def test_a_damaged_archive_is_named_and_left_alone(tmp_path, keep):
    study = study_of(tmp_path, frame(waves=1))
    damaged = study.folder.archive.path.read_bytes()[:keep]
    study.folder.archive.path.write_bytes(damaged)
    for command in (["analyze"], ["import", tmp_path / "answers.csv"]):
        assert "archive.duckdb" in run(*command, "--study", study.path, code=1).stderr
    assert study.folder.archive.path.read_bytes() == damaged


def test_a_damaged_batch_is_named_and_kept(tmp_path):
    study = study_of(tmp_path, frame(waves=1))
    (study.path / "pending/9-cut.draws").write_bytes(b"PAR1")
    assert "9-cut.draws" in run("status", "--study", study.path, code=1).stderr
    assert (study.path / "pending/9-cut.draws").exists()


@pytest.mark.skipif(
    sys.platform == "win32", reason="stands in for a full disk with a POSIX limit on file size"
)
def test_a_full_disk_loses_nothing_and_leaves_no_half_export(tmp_path):
    import resource

    study = study_of(tmp_path, frame(waves=1))
    study.analyze()
    frame(waves=9, intents=30).filter(frame(waves=9, intents=30)["wave"] != "w1").write_csv(
        tmp_path / "more.csv"
    )
    before = {file: file.read_bytes() for file in study.exports.iterdir()}

    def fails(*command):
        done = subprocess.run(
            [*COMMAND, *command, "--study", study.path],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        )
        assert (done.returncode, done.stderr[:6]) == (1, "Error:"), done.stderr

    fails("import", tmp_path / "more.csv")
    assert study.draws().height == 40
    study.import_answers(tmp_path / "more.csv")
    fails("analyze")
    fails("export", study.exports / "all.parquet")
    assert {file: file.read_bytes() for file in study.exports.iterdir()} == before
