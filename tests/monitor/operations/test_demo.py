import polars as pl
import pytest
from driftfloor.monitor.study import Study
from driftfloor.queries.errors import BadInput

from tests.support import run
from tests.waves.servers import rows


def test_the_demo_finds_the_one_change_and_can_be_run_again(tmp_path):
    assert "simulated" in run("demo", cwd=tmp_path).stdout
    study = Study(tmp_path / "driftfloor-demo")
    verdicts = pl.read_csv(study.exports / "verdicts.csv")
    assert verdicts.filter(verdict="changed").select("engine", "wave").rows() == [("changing", "week-4")]
    assert "simulated" in (study.exports / "report.html").read_text("utf-8")
    draws = rows(study)
    assert draws.filter(outcome="answered").height == 200
    assert (draws["captured_at"].max() - draws["captured_at"].min()).days == 21
    assert rows(Study.demo(study.path)).equals(draws)


@pytest.mark.parametrize("name", ["notes.txt", "study.toml", "questions.csv"])
def test_a_folder_that_holds_anything_else_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("mine")
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(BadInput, match="Name a new folder"):
            Study.demo(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]
