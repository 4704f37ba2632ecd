from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from driftfloor.analysis.drift.calls import Calls, call_rates
from driftfloor.analysis.stats.discoveries import benjamini_hochberg
from driftfloor.analysis.stats.discrepancy import u_centred
from driftfloor.analysis.stats.intervals import Estimate
from driftfloor.analysis.stats.splits import all_splits, quadratic
from driftfloor.analysis.stats.student import critical, two_sided_p
from driftfloor.monitor import Study
from driftfloor.queries.settings.study import Settings
from polars.testing import assert_frame_equal
from scipy import stats
from statsmodels.regression.linear_model import OLS

from benchmarks import alarms, pools
from tests.answers import WORDS, frame, prose, study_of, verdicts
from tests.support import DATA, run


def test_one_brand_that_moves_is_found_among_steady_ones():
    rng, late = np.random.default_rng(0), np.arange(10) >= 5
    design = SimpleNamespace(p_floor=1 / 126, slot_splits=all_splits(5, 5)[:126], late=late)
    calls = []
    for _ in range(500):
        rates = rng.uniform(0.1, 0.6, 10) + 0.25 * np.outer(late, np.arange(10) == 0)
        named = (rng.random((20, 10, 10)) < rates).astype(np.float32)  # cells x sittings x brands
        calls.append(call_rates(design, named, np.ones(named.shape, bool)).verdict)
    called = np.array(calls) == "changed"
    found, false = called[:, 0].mean(), np.mean(called[:, 1:].sum(axis=1) / called.sum(axis=1).clip(1))
    print(f"found {found:.0%}, false discovery rate {false:.1%}")
    assert found > 0.65 and false < 0.1


def test_the_statistic_is_the_unbiased_mean_discrepancy():
    likeness = np.random.default_rng(0).random((9, 9))
    likeness = (likeness + likeness.T) * (1 - np.eye(9))
    slow = likeness[:6, :6].sum() / 30 + likeness[6:, 6:].sum() / 6 - 2 * likeness[:6, 6:].mean()
    ours = quadratic(all_splits(6, 3), u_centred(likeness, np.ones(9, bool)))
    assert ours[0] * 8 * 7 / (30 * 6) == pytest.approx(slow)
    assert ours.mean() == pytest.approx(0, abs=1e-12)


def test_adjustment_and_students_t_agree_with_scipy():
    p = np.random.default_rng(1).random(12) ** 3
    assert benjamini_hochberg(p) == pytest.approx(stats.false_discovery_control(p))
    for df in (1, 2, 5, 17, 200):
        assert two_sided_p(2.3, df) == pytest.approx(2 * stats.t.sf(2.3, df), abs=1e-4)
        assert critical(df) == pytest.approx(stats.t.ppf(0.975, df), rel=5e-3)


def test_with_one_sitting_an_interval_is_the_ordinary_one_over_intents():
    values = np.random.default_rng(2).random((15, 1))
    reference = OLS(values, np.ones(15)).fit().conf_int()[0]
    assert Estimate.of(values, np.ones((15, 1))).interval() == pytest.approx(reference, abs=1e-3)


def test_seqstep_by_hand():
    # At 10 splits a win is p = 0.1, and (1 + losses) / wins / 9 is 0.074 after the fourth test, then over.
    p = np.array([0.1, 0.5, 0.1, 0.1, 0.9, 0.4, 0.1, np.nan])
    called = Calls.of(p, np.arange(8, 0, -1), 10).verdict
    assert [i for i, verdict in enumerate(called) if verdict == "changed"] == [0, 2, 3]
    assert called[-1] == "undecidable"


@pytest.fixture(scope="module")
def real_pool():
    waves = (["w1", "w2", "w3", "w4"], ["w6"], ["w5"])
    return pools.pool(Settings(), *(pools.answers("local_model", *names) for names in waves))


@pytest.mark.parametrize("condition", [name for name in alarms.CONDITIONS if name != "3 against 3"])
def test_false_alarms_hold_their_rate_on_real_answers(real_pool, condition):
    engines, cells = alarms.false_alarms(real_pool, condition, 150, Settings(), twins=False)
    assert engines <= 0.05 + 3 * 0.018
    assert cells <= 0.10 + 2 * 0.025


def test_brand_intervals_cover_under_a_shared_state():
    settings = Settings.model_validate({"brands": {"Acme": {}}})
    answers = pools.answers("local_model", "w1", "w2", "w3")
    chance = pl.col("intent_id").rank("dense") / 13
    luck = pl.lit(np.random.default_rng(3).random(answers.height))
    sides = (
        pools.edited(answers, lambda t, k=k: pl.when(luck < k * chance).then(t + " Acme").otherwise(t))
        for k in (1, 0.4)
    )
    assert (
        0.91
        < alarms.coverage(pools.pool(settings, *sides), "a state shared by each sitting", 400, settings)
        < 0.99
    )


def test_a_real_system_prompt_is_changed_and_fails_the_run(tmp_path):
    answers = pl.read_csv(DATA / "local_model.csv").filter(pl.col("wave").is_in(["w1", "w2", "w3", "w5"]))
    study = study_of(tmp_path, answers)
    assert "ahoy" in run("analyze", "--fail-on-change", "--study", study.path, code=4).stdout
    assert study.compare("w1..w3", "w5").verdicts["verdict"].to_list() == ["changed"]


@pytest.mark.parametrize(
    ("before", "after"), [("A, B", "B, A"), ("Yes", "No"), ("It costs $20.", "It costs $35.")]
)
def test_a_short_answer_that_turns_is_seen_among_noisy_ones(tmp_path, before, after):
    def answer(rng, wave, intent, _):
        return prose(rng, intent) if intent else (before, after)[wave - 1]

    cells = study_of(tmp_path, frame(answer, intents=20)).analyze().cell_verdicts
    turned = cells.row(0, named=True)
    assert (turned["verdict"], turned["typical_before"], turned["typical_after"]) == (
        "changed",
        before,
        after,
    )
    assert turned["words_came"] == f"{after} (0 of 5 to 5 of 5)"


LATE = {
    "stops citing": ({"citations": []}, "changed"),
    "cites another site": ({"citations": ["https://b.example/"]}, "changed"),
    "citations cannot be read": ({"citations": None}, "no_change_found"),
    "stops answering": ({"answer": None, "outcome": "no_answer"}, "changed"),
    "is down": ({"answer": None, "outcome": "error"}, "undecidable"),
    "is asked other questions": ({"question": "Another?"}, "undecidable"),
}


@pytest.mark.parametrize("case", LATE)
def test_what_counts_as_a_change(tmp_path, case):
    late, expected = LATE[case]
    answers = frame(lambda rng, wave, *_: late if wave == 2 else {"citations": ["https://a.example/"]})
    assert verdicts(study_of(tmp_path, answers)) == [expected]


def test_an_outage_is_coverage_and_no_change(tmp_path):
    def answer(rng, wave, intent, _):
        return {"answer": None, "outcome": "rate_limited"} if wave == 2 and rng.random() < 0.45 else {}

    row = study_of(tmp_path, frame(answer, intents=20)).analyze().verdicts.row(0, named=True)
    assert row["verdict"] == "no_change_found"
    assert 0.5 < row["coverage"] < 0.7


def test_identical_answers_never_alarm_and_three_replicates_cannot_decide(tmp_path):
    assert (
        verdicts(study_of(tmp_path / "a", frame(lambda *_: "Always this.", waves=3)))
        == ["no_change_found"] * 2
    )
    row = study_of(tmp_path / "b", frame(replicates=3)).analyze().verdicts.row(0, named=True)
    assert (row["verdict"], row["p_floor"]) == ("undecidable", 0.1)
    assert "4 replicates can" in row["reason"]


def test_a_possible_change_is_confirmed_by_the_next_wave_and_never_rewritten(tmp_path):
    def answer(rng, wave, intent, engine):
        return prose(rng, intent, int(engine == "a" and wave > 1)) if engine == "a" else "Always this."

    study = study_of(tmp_path, frame(answer, waves=4, intents=4, engines="abcdefgh"))
    whole = study.analyze().verdicts
    assert whole.filter(engine="a")["verdict"].to_list() == ["possible", "changed", "no_change_found"]
    assert_frame_equal(
        study.analyze(last="w3").verdicts, whole.filter(pl.col("wave") != "w4"), check_exact=True
    )


def test_collapsed_noise_and_a_new_model_name_are_told(tmp_path):
    answers = frame(
        lambda rng, wave, intent, _: (
            {"model": f"m{wave}"} | ({"answer": WORDS[intent * 9]} if wave == 2 else {})
        )
    )
    shown = run("analyze", "--study", study_of(tmp_path, answers).path).stdout
    assert "noise collapsed: 8" in shown
    assert "from m1 to m2" in shown


def test_brand_rates_by_hand(tmp_path):
    late = ["Bolt, then Acme.", "Only Bolt.", "Neither.", "I know nothing of Acme."]

    def answer(rng, wave, intent, _):
        return {
            "answer": late[intent] if wave == 2 else "Neither.",
            "question": "Is Acme good?" if intent == 3 else f"Question {intent}?",
            "citations": ["https://docs.acme.com/", "https://notacme.com/"][intent > 0 :],
            "topic": "first" if intent == 0 else "rest",
        }

    result = study_of(
        tmp_path, frame(answer, intents=4), "[brands.Acme]\ndomains = 'acme.com'\n[brands.Bolt]"
    ).analyze()
    acme, bolt = result.brands.filter(wave="w2").to_dicts()
    figures = ["answers", "mention_rate", "share_of_voice", "position", "branded_mention_rate"]
    assert [acme[name] for name in figures] == pytest.approx([15, 1 / 3, 1 / 3, 2, 1])
    assert [bolt[name] for name in figures] == pytest.approx([15, 2 / 3, 2 / 3, 1, 0])
    assert (acme["own_domain_rate"], bolt["own_domain_rate"]) == (pytest.approx(1 / 3), None)
    assert bolt["verdict"] == "changed"
    nobody = result.brands.filter(wave="w1", brand="Acme").row(0, named=True)
    assert (nobody["share_of_voice"], nobody["note"]) == (None, "no answer names a tracked brand")
    assert result.brand_topics.filter(wave="w2", brand="Acme")["mention_rate"].to_list() == [1, 0]
    assert result.mentions.filter(wave="w2", intent_id="q0", replicate=1)["position"].to_list() == [2, 1]


def test_meaning_covers_the_whole_answer_and_is_cached(tmp_path):
    endings = {1: "Buy a bicycle and ride it to work. ", 2: "Interest rates on mortgages rose sharply. "}
    answers = frame(lambda rng, wave, *_: "Here is some advice. " * 40 + endings[wave] * 15, intents=1)
    study = study_of(tmp_path, answers, "[analysis]\nchannels = ['meaning']")
    result = study.analyze()
    assert result.verdicts.select("verdict", "channel").row(0) == ("changed", "meaning")
    assert result.cells["noise_sim_meaning"][0] == pytest.approx(1, abs=1e-5)
    assert result.cells["across_wave_sim_meaning"][0] < 0.9
    cached = sorted(study.path.rglob("*.parquet"))
    assert_frame_equal(Study(study.path).analyze().cells, result.cells)
    assert sorted(study.path.rglob("*.parquet")) == cached != []
