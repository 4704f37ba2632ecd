"""`doctor --fix`, from a study.toml that has only an address to a wave."""

import json

import pytest
from driftfloor.monitor import Study
from driftfloor.monitor.cli import app
from driftfloor.queries.errors import BadInput
from driftfloor.waves.running.engines import setups
from typer.testing import CliRunner

from tests.capture.browser.sites import SOURCE, Site
from tests.capture.discovery.awkward import AWKWARD
from tests.capture.discovery.pages import UNSEEN, WHOLE
from tests.waves.servers import Server

SETTINGS = """[study]\r
replicates = 1\r
\r
[engines.desk]  # our help desk\r
url = "{}"\r
quiet_seconds = 0.5\r
pause_seconds = 0\r
timeout_seconds = {}\r
"""


def study_at(folder, url, more="", timeout_seconds=40):
    (folder / "study.toml").write_bytes((SETTINGS.format(url, timeout_seconds) + more).encode())
    (folder / "questions.csv").write_text(f"question\n{UNSEEN}\n")
    return Study(folder)


def fix(study, *more):
    return CliRunner().invoke(app, ["doctor", "desk", "--fix", "--study", str(study.path), *more])


def test_from_an_address_to_a_wave(tmp_path):
    with Site() as site:
        study = study_at(tmp_path, site.engine(AWKWARD["sources below"].case()).url)
        written, setup = (tmp_path / "study.toml").read_bytes(), setups(study.settings)
        with pytest.raises(BadInput, match="driftfloor doctor desk --fix"):
            study.wave(progress=False)
        assert "driftfloor doctor desk --fix" in study.doctor()["detail"][0]

        result = fix(study)
        assert result.exit_code == 0, result.output
        assert SOURCE in result.output and "opinions differ" in result.output
        assert (tmp_path / "study.toml").read_bytes().startswith(written)
        assert setups(study.settings) == setup
        assert study.wave(progress=False).state == "complete"

    assert study.draws().select("answer", "citations").rows() == [(WHOLE, [SOURCE])]


def test_a_wall_is_named_and_nothing_is_written(tmp_path):
    with Site() as site:
        site.pages["/"] = (403, "<title>Just a moment...</title>Wait")
        study = study_at(tmp_path, site.url)
        written = (tmp_path / "study.toml").read_bytes()
        result = fix(study, "--json")

    assert result.exit_code == 1
    assert "challenge" in json.loads(result.stdout)[0]["detail"]
    assert (tmp_path / "study.toml").read_bytes() == written


def test_a_wave_names_the_command_and_goes_on_with_its_other_engines(tmp_path):
    notes = []
    with Server() as server:
        study = study_at(tmp_path, "http://127.0.0.1/never-asked", server.api("api", "pause_seconds = 0"))
        observed = study.wave(progress=notes.append).coverage.select("engine", "observed")

    assert dict(observed.rows()) == {"desk": 0, "api": 1}
    assert "driftfloor doctor desk --fix" in str(notes)
    with pytest.raises(BadInput, match="is an API"):
        study.doctor("api", fix=True)
    with pytest.raises(BadInput, match="Name the engine"):
        study.doctor(fix=True)
