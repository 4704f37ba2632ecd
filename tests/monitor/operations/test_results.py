"""Computing, saving, loading and writing a result are separate, and reading one changes nothing."""

import shutil

import polars as pl
import pytest
from driftfloor.analysis import pipeline
from driftfloor.exports.saved import load_result
from driftfloor.monitor import Study
from polars.testing import assert_frame_equal

from tests.answers import frame, prose
from tests.answers import study_of as plain_study
from tests.exports.studies import SETTINGS, answers, study_of
from tests.support import run
from tests.waves.servers import edit


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    study = study_of(tmp_path_factory.mktemp("results"), answers())
    study.report(figures=True)
    return study


@pytest.fixture
def study(reported, tmp_path):
    return Study(shutil.copytree(reported.path, tmp_path / "study"))


def files(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_saved_result_is_read_without_the_analysis_and_without_writing(study, monkeypatch):
    computed, before = study.analyze(), files(study.path)
    monkeypatch.setattr(pipeline, "analyze", None)
    loaded = study.result()
    assert loaded.summary == computed.summary and list(loaded.tables) == list(computed.tables)
    for name, table in computed.tables.items():
        assert_frame_equal(loaded.tables[name], table, check_exact=True)
    assert files(study.path) == before


CHANGES = {
    "an exclusion": lambda study: study.exclude("down", wave="w3"),
    "a setting": lambda study: edit(study, "[brands.Taskwren]", "[brands.Overtook]"),
    "a topic": lambda study: study.folder.questions_file.write_text("id,question,topic\nq0,Which?,other\n"),
    "damage": lambda study: study.folder.saved_result.write_bytes(b"PK"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_stale_result_is_never_given(study, change):
    CHANGES[change](study)
    before = files(study.path)
    read = study.result()
    assert files(study.path) == before
    assert_frame_equal(read.brand_topics, study.analyze().brand_topics)
    assert load_result(study.folder.saved_result)


def test_a_look_at_the_past_leaves_the_present_alone(study):
    before = files(study.path)
    past = study.exports / "periods" / "w1_to_w2"
    assert str(past) in run("report", "--to", "w2", "--study", study.path).stdout
    assert str(past) in run("analyze", "--to", "w2", "--study", study.path).stdout
    assert study.report(study.analyze("w2")).parent.name == "w2_to_w3"
    assert pl.read_csv(past / "verdicts.csv")["wave"].to_list() == ["w2", "w2"]
    assert {name: data for name, data in files(study.path).items() if "periods" not in name.parts} == before
    assert study.report(last="w3") == study.exports / "report.html"


def test_saved_figures_are_all_old_or_all_new(study):
    figures = study.exports / "figures"
    (figures / "mine.png").write_bytes(b"edited by hand")
    before = (figures / "floor.svg").read_bytes()
    study.exclude("dropped", engine="calm")
    study.analyze()
    assert (figures / "floor.svg").read_bytes() != before
    assert {file.name[:14] for file in figures.glob("[em]*")} == {"engine-1-moved", "mine.png"}


def test_an_id_carries_no_meaning(tmp_path):
    changed = frame(lambda rng, wave, intent, _: prose(rng, intent, wave))
    renamed = changed.with_columns(intent_id="battery:life" + pl.col("intent_id").str.tail(1))
    plain, odd = (
        plain_study(tmp_path / name, each).analyze() for name, each in (("a", changed), ("b", renamed))
    )
    assert odd.verdicts["verdict"].to_list() == ["changed"]
    assert_frame_equal(odd.cells.drop("intent_id"), plain.cells.drop("intent_id"))
    assert_frame_equal(odd.cell_verdicts.drop("intent_id"), plain.cell_verdicts.drop("intent_id"))


def test_what_came_and_went_is_complete_and_stays_data(tmp_path):
    sites = [f"https://new{number}.example/" for number in range(12)]
    tricky = "Yes (1 of 2 to 3 of 4); no"
    draws = frame(
        lambda _, wave, *rest: {"answer": tricky, "citations": sites} if wave == 2 else {"answer": "No"}
    )
    study = plain_study(
        tmp_path, draws.with_columns(pl.col("wave") + "; w1"), SETTINGS.partition("[brands")[0]
    )
    result = study.analyze(report=True)
    came = result.cell_shifts.filter(intent_id="q0", direction="came")
    assert came.filter(kind="domains").select("with_before", "with_after").rows() == [(0, 5)] * 12
    assert came.filter(kind="words")["name"].to_list() == [tricky]
    assert result.cell_verdicts["domains_came"][0].count(".example") == 8
    assert f"<ins>{tricky}</ins>" in (study.exports / "report.html").read_text("utf-8")
