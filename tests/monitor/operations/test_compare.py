import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from driftfloor.exports.text.comparison import comparison_lines
from driftfloor.monitor import BadInput

from benchmarks import worlds
from tests.answers import frame, prose, study_of
from tests.support import ROOT, outside, run

PRICE = "[facts.price]\nintents = ['q0']\ncontains = '$20'"


def bot(folder, seed, price="$20", voice=0, **columns):
    def answer(rng, wave, intent, _):
        text = " ".join(prose(rng, intent, voice) for _ in range(6))
        return {"answer": f"{text} at {price} {prose(rng, intent)}" if intent == 0 else text} | columns

    return study_of(folder, frame(answer, waves=1, intents=20, seed=seed), PRICE)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pinned")
    bot(folder, 0, setup="old").export(folder / "baseline.csv")
    return folder / "baseline.csv"


@pytest.mark.parametrize(
    ("edit", "code", "words"),
    [
        ({"setup": "old"}, 0, "NO CHANGE FOUND"),
        ({"voice": 1, "setup": "new"}, 4, "compared on purpose"),
        ({"price": "$35"}, 4, "price went from 100% to 0%"),
        ({"question": "Reworded?"}, 5, "same wording"),
        ({"answer": None, "outcome": "error"}, 5, "nothing was captured"),
    ],
)
def test_the_gate(tmp_path, baseline, edit, code, words):
    study = bot(tmp_path, 1, **edit)
    shown = run(
        "compare", "--baseline", baseline, "--fail-on-change", "--study", study.path, code=code
    ).stdout
    assert words in shown
    summary = (study.exports / "comparison/summary.md").read_text("utf-8")
    assert words in summary
    study.compare(baseline=baseline)
    assert (study.exports / "comparison/summary.md").read_text("utf-8") == summary


def test_a_minimum_effect_lets_a_small_change_pass(tmp_path, baseline):
    result = bot(tmp_path, 1, voice=1).compare(baseline=baseline, min_effect=0.95)
    assert result.verdicts["verdict"].to_list() == ["below_minimum"]
    assert (result.changed, result.decided) == (False, True)


def test_replacing_the_file_accepts_a_change_even_with_history_in_it(tmp_path):
    changing = frame(lambda rng, wave, intent, _: prose(rng, intent, int(wave > 1)), waves=3)
    study_of(tmp_path / "a", changing.filter(pl.col("wave") != "w3")).export(tmp_path / "pinned.csv")
    result = study_of(tmp_path / "b", changing.filter(wave="w3")).compare(baseline=tmp_path / "pinned.csv")
    assert result.verdicts.select("before", "verdict").row(0) == ("w2", "no_change_found")


def test_waves_dates_and_engines_can_be_chosen(tmp_path):
    answers = frame(
        lambda rng, wave, intent, engine: prose(rng, intent, int(engine == "b")), waves=4, engines="ab"
    )
    study = study_of(tmp_path, answers)
    assert (
        "Before: w1; w2. After: w4." in run("compare", "--before", "w1", "w2", "--study", study.path).stdout
    )
    assert study.compare("..2026-01-12", "2026-01-13..").verdicts.select("before", "after").row(0) == (
        "w1; w2",
        "w3; w4",
    )
    row = study.compare(engines=("a", "b")).verdicts.row(0, named=True)
    assert (row["verdict"], row["note"]) == ("changed", "Two engines were compared, on purpose.")
    for sides, problem in (
        (("w1..w3", "w3"), "both sides"),
        (("w7", "w2"), "not a wave"),
        (("2020-01-01",), "No wave"),
    ):
        with pytest.raises(BadInput, match=problem):
            study.compare(*sides)


def test_answers_stay_text_in_the_summary(tmp_path):
    study = study_of(tmp_path, frame(lambda rng, wave, *_: "plain" if wave == 1 else "<img src=x> [a](b)"))
    study.compare("w1")
    assert r"\<img src=x\> \[a\](b)" in (study.exports / "comparison/summary.md").read_text("utf-8")


def event_study(folder, rate, weeks, day, controls="[]"):
    def answer(rng, wave, intent, _):
        named = rng.random() < rate(wave, intent)
        return {"answer": prose(rng, intent) + " Acme" * named, "topic": "other" if intent >= 20 else "ours"}

    settings = f"[brands.Acme]\n[events.relaunch]\ndate = {day}\ncontrols = {controls}"
    return study_of(folder, frame(answer, waves=weeks, intents=20 if controls == "[]" else 40), settings)


@pytest.mark.parametrize(
    ("rate", "verdict", "reason"),
    [
        (lambda wave, intent: 0.3 + 0.4 * (wave > 4 and intent < 20), "credited", "stepped"),
        (lambda wave, intent: 0.3 + 0.4 * (wave > 4), "not_credited", "control topics"),
        (lambda wave, intent: 0.1 + 0.09 * wave * (intent < 20), "not_credited", "trend"),
    ],
)
def test_an_event_is_credited_only_with_its_own_step(tmp_path, rate, verdict, reason):
    study = event_study(tmp_path, rate, 8, "2026-02-01", "['other']")
    row = study.compare(event="relaunch").event.row(0, named=True)
    assert row["verdict"] == verdict
    assert reason in row["reason"]
    assert row["difference"] > 0.25
    assert "Trend before the event" in run("compare", "--event", "relaunch", "--study", study.path).stdout


def test_a_made_up_event_in_a_rising_series_never_works(tmp_path):
    rates = dict(enumerate([29, 17, 21, 40, 38, 55, 61], 1))
    named = pl.row_index().over("wave") * 37 % 100 < pl.col("wave").str.slice(1).cast(int).replace_strict(
        rates
    )
    answers = frame(waves=7, intents=20).with_columns(
        answer=pl.when(named).then(pl.lit("Acme")).otherwise("answer")
    )
    days = {"third": "2026-01-19", "fourth": "2026-01-26", "sixth": "2026-02-09"}
    study = study_of(
        tmp_path, answers, "[brands.Acme]\n" + "".join(f"[events.{k}]\ndate = {v}\n" for k, v in days.items())
    )
    assert [study.compare(event=name).event["verdict"][0] for name in days] == ["not_credited"] * 3


def test_a_misspelt_fact_or_control_is_refused(tmp_path):
    study = study_of(tmp_path, frame(), PRICE.replace("q0", "q00"))
    with pytest.raises(BadInput, match="'q00', which no question has"):
        study.analyze()
    (study.path / "study.toml").write_text(
        "[brands.Acme]\n[events.x]\ndate = 2026-01-10\ncontrols = ['nope']"
    )
    with pytest.raises(BadInput, match="'nope'"):
        study.compare(event="x")


@pytest.mark.parametrize(("runs", "verdict"), [(3, "UNDECIDABLE"), (5, "DIFFERENT")])
def test_two_engines_get_one_result_in_words_for_two_engines(tmp_path, runs, verdict):
    def answer(rng, wave, intent, engine):
        return {"answer": prose(rng, intent, int(engine == "b")), "model": f"model-{engine}"}

    result = study_of(tmp_path, frame(answer, waves=1, replicates=runs, engines="ab")).compare(
        engines=("a", "b")
    )
    shown = "\n".join(comparison_lines(result))
    assert shown.startswith(f"a against b: {verdict}.")
    assert set(result.cell_verdicts["verdict"]) == set(result.verdicts["verdict"])
    assert ("Questions that differ: 8 of 8" in shown) == result.changed
    assert "Their served models are model-a and model-b." in shown
    assert not re.search("change|went|moved|baseline", shown)


@pytest.fixture(scope="module")
def turning_over():
    """Real answers turn over for seven weeks, and a larger model gives those of the eighth."""
    world = worlds.World(worlds.SMOL, worlds.SMOL_LARGER, worlds.SMOL_PIRATE, parts=3, questions=12, weeks=8)
    world = replace(world, words_replaced=0.2, reweighting=1.6, change_week=7, share_changed=1)
    return worlds.as_file(worlds.answers(world, "bot", np.random.default_rng(0)))


def test_history_tells_turnover_from_a_new_version_wherever_the_sides_lie(tmp_path, turning_over):
    study = study_of(tmp_path, turning_over)
    for sides in (("w6", "w7"), ("w1", "w5"), ("w7", "w3")):
        result = study.compare(*sides)
        assert result.verdicts["verdict"].item() == "drifting"
        assert "changed" not in result.cell_verdicts["verdict"]
    assert "no sign of a change is left" in "\n".join(comparison_lines(result))
    assert study.compare("w7", "w8").changed
    assert study.compare("w1", "w8").changed


def test_the_gate_takes_its_history_from_the_baseline(tmp_path, turning_over):
    study = study_of(tmp_path / "past", turning_over.filter(pl.col("wave") <= "w6"))
    study.export(tmp_path / "whole.csv")
    turning_over.filter(wave="w6").write_csv(tmp_path / "newest.csv")
    usual, swapped = (study_of(tmp_path / wave, turning_over.filter(wave=wave)) for wave in ("w7", "w8"))
    passed = usual.compare(baseline=tmp_path / "whole.csv")
    assert (passed.verdicts["verdict"].item(), passed.changed, passed.decided) == ("drifting", False, True)
    assert swapped.compare(baseline=tmp_path / "whole.csv").changed
    without = usual.compare(baseline=tmp_path / "newest.csv")
    assert without.changed
    assert "no history" in without.verdicts["note"].item()


def test_the_gate_of_the_manual_fails_a_real_version_change(tmp_path):
    outside("data/pfgen_versions/mistral.csv.gz")
    world = replace(worlds.PAIRS[0].world, weeks=5, reweighting=1.6, change_week=4, share_changed=1)
    answers = worlds.as_file(worlds.answers(world, "bot", np.random.default_rng(0)))
    answers.filter(pl.col("wave") != "w5").write_csv(tmp_path / "baseline.csv")
    study = study_of(tmp_path, answers.filter(wave="w5"))
    (advised,) = re.findall(
        r"driftfloor (compare --baseline .*)", (ROOT / "docs/compare.md").read_text("utf-8")
    )
    assert "--min-effect" not in advised
    own = {"baseline.csv": tmp_path / "baseline.csv", "my-study": study.path}
    assert "CHANGED" in run(*(own.get(word, word) for word in advised.split()), code=4).stdout
