import hashlib
import json
import re
import textwrap

import numpy as np
import polars as pl
import pytest
from driftfloor.analysis.stats.logistic import fit_logistic
from driftfloor.monitor import BadInput, Study
from driftfloor.monitor.operations.capturing.runner import before_wave
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import planning, pools
from tests.answers import frame, study_of
from tests.support import outside, run

ENGINE = (
    "[engines.bot]\npreset = 'openai-compatible'\nbase_url = 'http://127.0.0.1:9/secret-path'\nmodel = 'm'\n"
)


@pytest.fixture
def rough_forecasts():
    """Here they get all their trials."""


def test_without_a_pilot_plan_says_what_can_be_decided(tmp_path):
    study = Study.init(tmp_path)
    (study.path / "study.toml").write_text("".join(ENGINE.replace("bot", f"bot{n}") for n in range(8)))
    waves = dict(study.plan().designs.select("replicates", "waves_to_decide").rows())
    # By hand: a young study's look at one of eight engines has a level of 3 / 52 / 8 = 0.0072. Five sittings
    # against five allow p = 1/126, six against six 1/462, and three against nine 1/220.
    assert (waves[2], waves[3], waves[5], waves[6]) == (None, 3, 2, 1)
    assert "at least 6 replicates" in run("plan", "--study", tmp_path).stdout


def test_power_grows_with_the_design_and_with_the_waves(tmp_path):
    plan = study_of(tmp_path, frame(waves=1, intents=6, replicates=8)).plan(share=0.2)
    power = {(row["replicates"], row["intents"]): row["power_4_waves"] for row in plan.designs.to_dicts()}
    assert power[3, 3] < power[5, 6] < power[8, 12]
    assert plan.designs.select((pl.col("power") <= pl.col("power_4_waves")).all()).item()
    assert plan.designs.filter(replicates=5, intents=12)["draws"].item() == 60


def test_the_default_change_is_as_subtle_as_a_real_version_change():
    outside("data/pfgen_versions/mistral.csv.gz")
    before, after = (pools.answers("mistral", wave, most=planning.POOL) for wave in ("v0.1", "v0.2"))
    real = planning.real_power(pools.pool(planning.SETTINGS, before, after), 4, 1 / 3, trials=40)
    assert planning.planned_power(before, None, 4, 1 / 3) == pytest.approx(real, abs=0.12)


def test_the_logistic_fit_agrees_with_scipy():
    rng = np.random.default_rng(3)
    predictors = np.column_stack([np.ones(300), rng.normal(size=300)])
    outcomes = (rng.random(300) < expit(predictors @ [0.5, 2])).astype(float)
    expected = minimize(
        lambda b: (np.logaddexp(0, predictors @ b) - outcomes * (predictors @ b)).sum(), [0, 0]
    )
    assert fit_logistic(predictors, outcomes, np.zeros(2), np.full(2, 1e-9)) == pytest.approx(
        expected.x, abs=1e-3
    )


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


def test_a_design_that_cannot_alert_in_time_needs_a_word_from_the_user(tmp_path):
    study = Study.init(tmp_path)
    (study.path / "study.toml").write_text(ENGINE + "[study]\nreplicates = 1")
    assert "more than 4 waves" in before_wave(study.folder)[0]
    with pytest.raises(BadInput, match="--underpowered"):
        study.preregister()
    frozen = study.preregister(underpowered=True).read_text("utf-8")
    assert "more than 4 waves" in frozen
    assert "one false alert a year" in frozen
