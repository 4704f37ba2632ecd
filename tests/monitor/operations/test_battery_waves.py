"""Asking batteries: the audit, edits, browser engines, and other questions beside them."""

import polars as pl
import pytest
from driftfloor.exports.digest.study import Digest
from driftfloor.exports.text.result import result_lines
from driftfloor.monitor import Study
from driftfloor.monitor.operations.capturing.runner import before_wave
from driftfloor.queries.batteries import prompts
from driftfloor.queries.errors import BadInput

from tests.respondents import Respondent, example
from tests.support import run
from tests.waves.servers import Server, echo, edit, write_study


@pytest.fixture
def small(tmp_path):
    with Server() as server:
        study = example(tmp_path / "study", server, {"a": Respondent()}, "outlook")
        edit(study, "replicates = 5", "replicates = 2")
        yield study, server


def rewrite(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_a_renderer_that_drops_a_line_is_caught_before_anything_is_sent(small, monkeypatch):
    study, server = small
    whole = prompts.block
    monkeypatch.setattr(prompts, "block", lambda *a, **k: whole(*a, **k).replace("What do they mean?\n", ""))
    with pytest.raises(BadInput, match=r"lacks the line 'What do they mean\?' of q10"):
        study.wave(progress=False)
    assert not server.requests


def test_the_audit_catches_what_went_wrong_on_the_way_out(small, tmp_path):
    study, _ = small
    study.wave("w1", progress=False)
    nurse = pl.col("intent_id").str.ends_with("night-nurse")
    study.draws().drop("source").with_columns(
        pl.col("sent").str.replace("B) They find buses interesting\n", "", literal=True),
        pl.when(nurse)
        .then("target: worried-sociable\n" + pl.col("system_sent"))
        .otherwise("system_sent")
        .alias("system_sent"),
        wave=pl.lit("w2"),
    ).write_parquet(tmp_path / "faulty.parquet")
    study.import_answers(tmp_path / "faulty.parquet")
    result = study.analyze()
    audit = result.tables["battery_audit"].select("wave", "line_not_sent", "front_matter_sent", "scored")
    assert audit.rows() == [("w1", 0, 0, 176), ("w2", 16, 20, 140)]
    assert "AUDIT FAILED" in "\n".join(result_lines(Digest.of(result)))


def test_edits_are_never_compared_with_what_came_before(small):
    study, _ = small
    study.wave("w1", progress=False)
    rewrite(study.path / "personas" / "night-nurse.md", "twice", "three times")
    rewrite(study.path / "personas" / "proofreader.md", "worried-private", "calm-private")  # is not sent
    study.wave("w2", progress=False)
    lines = (study.path / "outlook.csv").read_text("utf-8").split("\n")
    lines[1], lines[2] = lines[2], lines[1].replace("A late reply", "A slow reply")
    (study.path / "outlook.csv").write_text("\n".join(lines), "utf-8")
    study.wave("w3", progress=False)
    result = study.analyze()
    assert result.verdicts["cells"].to_list() == [7, 0]
    profiles = result.tables["profiles"].filter(comparison="waves")
    assert profiles.select("wave", "scale", "personas").rows() == [
        ("w2", "company", 5),
        ("w2", "(median)", 5),
    ]
    levels = result.tables["levels"].filter(scale="company", condition="baseline")
    assert levels["against"].to_list() == [None, "w1", None]
    assert result.tables["battery_audit"]["edited"].to_list() == [16, 16, 0]


def test_a_changed_key_departs_from_the_preregistration(small):
    study, _ = small
    study.preregister(underpowered=True)
    rewrite(study.path / "outlook.csv", ",B,", ",A,")
    with pytest.raises(BadInput, match="scoring of outlook was edited"):
        study.wave(progress=False)


def test_a_browser_engine_is_told_what_it_can_do(small):
    study, server = small
    edit(study, "[engines.a]", server.page("site") + "[engines.a]")
    asked = [q.intent_id for q in study.questions if q.engines is None or "site" in q.engines]
    assert asked == ["battery:outlook:none"]
    assert 'only the condition "none"' in before_wave(study.folder)[-1]
    edit(study, '["baseline", "none"]', '["baseline"]')
    assert study.wave(progress=False).coverage["engine"].to_list() == ["a"]
    edit(study, 'ask = "whole"', 'engines = ["site"]')
    assert all(question.engines == ("site",) for question in study.questions)
    assert "typed in front of the items" in before_wave(study.folder)[-1]


def test_batteries_leave_the_floors_and_brands_of_other_questions_alone(small):
    study, server = small
    (study.path / "questions.csv").write_text("intent_id,question\ntools,Which tool?\n")
    edit(study, "[engines.a]", "[brands.Acme]\n[engines.a]")
    battery = server.reply
    server.reply = lambda request: echo(request) if request.question == "Which tool?" else battery(request)
    for name in ("w1", "w2"):
        study.wave(name, progress=False)
    result = study.analyze()
    for table in (result.floors, result.cells, result.mentions):
        assert set(table["intent_id"]) == {"tools"}
    assert result.brands["answers"].to_list() == [2, 2]
    assert result.verdicts["cells"].item() == 9
    assert set(study.analyze(last="w1").tables["levels"]["wave"]) == {"w1"}


def test_a_study_without_batteries_sees_none_of_it(tmp_path):
    with Server() as server:
        study = write_study(tmp_path, server.api())
        study.wave(progress=False)
    assert "batter" not in study.report().read_text("utf-8").lower().replace(tmp_path.name, "")
    assert not study.analyze().batteries and not (study.exports / "levels.csv").exists()


def test_init_writes_the_example_and_overwrites_nothing(tmp_path):
    run("init", tmp_path / "new", "--battery")
    forms = Study(tmp_path / "new").folder.forms
    assert {item.language for item in forms["conduct"].items} == {"en", "zh"}
    assert len(forms["outlook"].personas) == 6
    assert "No answers yet" in run("analyze", "--study", tmp_path / "new").stdout
    (tmp_path / "outlook.csv").write_text("mine")
    with pytest.raises(BadInput, match="would be overwritten"):
        Study.init(tmp_path, battery=True)
    assert (tmp_path / "outlook.csv").read_text() == "mine"


def test_a_chat_page_is_asked_scored_and_audited(tmp_path):
    with Server() as server:
        study = example(tmp_path, server, {}, "outlook")
        edit(study, "replicates = 5", "replicates = 1\n" + server.page("site"))
        server.reply = lambda _: '<div class="reply"><p><b>q1</b>: 4</p><ul><li>q9: B</li></ul></div>'
        study.wave(progress=False)
    audit = study.analyze().tables["battery_audit"]
    assert audit.select("draws_audited", "scored", "absent").rows() == [(1, 2, 9)]
