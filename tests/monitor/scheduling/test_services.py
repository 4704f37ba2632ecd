import plistlib
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from driftfloor.monitor.scheduling.services import entry
from driftfloor.queries.errors import BadInput
from driftfloor.waves.archive.records import CalendarAdopted

from tests.support import run
from tests.waves.servers import records, write_study

ODD = "it's 100% <a> & $HOME; `true` é"


@pytest.mark.skipif(sys.platform == "win32", reason="cron's lines are for a POSIX shell")
def test_the_cron_line_runs_a_study_with_an_odd_path(tmp_path):
    study = write_study(tmp_path / ODD, '[schedule]\ncron = "0 0 29 2 *"')
    line = run("schedule", "--entry", "cron", "--study", study.path).stdout
    command = line.split(" ", 5)[5]
    assert not re.search(r"(?<!\\)%", command)
    subprocess.run(["/bin/sh", "-c", command.replace("\\%", "%")], check=True, cwd=tmp_path)
    assert len(records(study, CalendarAdopted)) == 1
    assert "Next sitting" in (study.path / "schedule.log").read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(tmp_path):
    (unit := tmp_path / "driftfloor.service").write_text(entry("systemd", Path("/", ODD)), encoding="utf-8")
    assert '"/it\'s 100%% <a> & $$HOME; `true` é"' in unit.read_text("utf-8")
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, "driftfloor.service" in checked.stderr) == (0, False)


def test_launchd_and_task_scheduler_get_the_path_as_text():
    path = Path("/", ODD)
    job = plistlib.loads(entry("launchd", path).encode())
    assert job["ProgramArguments"][-3:] == ["--study", str(path), "--once"]
    task = ElementTree.fromstring(entry("windows", path).encode("ascii"))
    assert task.findtext(".//{*}Arguments").endswith(f'--study "{path}" --once')


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_DATA_HOME is for Linux")
@pytest.mark.parametrize("variable", ["XDG_DATA_HOME", "DRIFTFLOOR_HOME"])
def test_a_service_finds_the_sign_ins_that_the_shell_does(tmp_path, monkeypatch, variable):
    monkeypatch.delenv("DRIFTFLOOR_HOME")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(variable, str(tmp_path) if variable == "XDG_DATA_HOME" else "driftfloor")
    assert f"DRIFTFLOOR_HOME={tmp_path}/driftfloor " in entry("cron", tmp_path)


@pytest.mark.parametrize(("system", "name"), [("cron", "two\nlines"), ("windows", "%TEMP%")])
def test_a_path_that_cannot_stay_text_is_refused(system, name):
    with pytest.raises(BadInput, match="Rename"):
        entry(system, Path("/", name))
