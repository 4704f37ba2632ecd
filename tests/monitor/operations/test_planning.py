import hashlib
import json
import re
import textwrap

import pytest
from driftfloor.monitor import BadInput, Study
from driftfloor.monitor.operations.capturing.runner import before_wave

from tests.answers import frame, study_of
from tests.support import run

ENGINE = (
    "[engines.bot]\npreset = 'openai-compatible'\nbase_url = 'http://127.0.0.1:9/secret-path'\nmodel = 'm'\n"
)


def test_without_a_pilot_plan_says_what_can_be_decided(tmp_path):
    study = Study.init(tmp_path)
    (study.path / "study.toml").write_text("".join(ENGINE.replace("bot", f"bot{n}") for n in range(8)))
    assert dict(study.plan().designs.select("replicates", "can_decide").rows()) == {
        3: 0,
        4: 0,
        5: 0,
        6: 1,
        8: 1,
    }
    assert "at least 6 replicates" in run("plan", "--study", tmp_path).stdout


def test_power_grows_with_the_design(tmp_path):
    plan = study_of(tmp_path, frame(waves=1, intents=6, replicates=8)).plan(share=0.5)
    power = {(row["replicates"], row["intents"]): row["power"] for row in plan.designs.to_dicts()}
    assert 0 == power[3, 12] < power[4, 3] < power[5, 6] < power[8, 12]
    assert plan.designs.filter(replicates=5, intents=12)["draws"].item() == 60


def test_a_preregistered_study_keeps_to_its_design_or_says_how_it_left_it(tmp_path):
    study = study_of(tmp_path, frame(waves=1), ENGINE)
    run("preregister", "--study", study.path)
    frozen = (study.path / "preregistration.md").read_text("utf-8")
    entry = json.loads(textwrap.dedent(frozen[frozen.index("    {") :]))
    assert (
        re.search("`([0-9a-f]{64})`", frozen)[1]
        == hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()
    )
    assert "Question 3?" in frozen
    assert "secret-path" not in frozen

    (study.path / "study.toml").write_text(ENGINE + "[study]\nreplicates = 6")
    assert "replicates went from 5 to 6" in run("wave", "--study", study.path, code=2).stderr
    with pytest.raises(BadInput, match="--amend"):
        study.preregister()
    assert study.preregister(amend="more power").read_text("utf-8").startswith(frozen)
    assert before_wave(study.folder) == []

    study.exclude("a typo", intent_id="q1")
    departures = study.analyze().summary["departures"]
    assert [text.split()[0] for text in departures] == ["amended", "these", "set"]
    assert "a typo" in run("status", "--study", study.path).stdout
    (study.path / "preregistration.md").write_text("edited")
    assert any("was edited" in text for text in study.status().departures)


def test_a_design_that_cannot_reach_alpha_needs_a_word_from_the_user(tmp_path):
    study = Study.init(tmp_path)
    (study.path / "study.toml").write_text(ENGINE + "[study]\nreplicates = 3")
    assert "cannot give p below 0.1" in before_wave(study.folder)[0]
    with pytest.raises(BadInput, match="--underpowered"):
        study.preregister()
    assert "cannot give p below 0.1" in study.preregister(underpowered=True).read_text("utf-8")
