"""Alerts come from a window of the history, and say what an analysis of all of it would."""

from datetime import date, timedelta

import polars as pl
import pytest
from driftfloor.analysis import pipeline
from driftfloor.monitor.operations.analysing.inputs import gather_inputs
from driftfloor.monitor.operations.analysing.review import Review
from driftfloor.monitor.operations.analysing.window import window_start
from polars.testing import assert_frame_equal

from tests.answers import frame, prose, study_of

WAVES = 72
OWN_BRAND = "[brands.Acme]\nown = true\n"
FEW_PERMUTATIONS = "[analysis]\npermutations = 199\n"


@pytest.fixture
def analysed(monkeypatch):
    """The number of waves in each analysis that was not refused."""
    counts, analyze = [], pipeline.analyze

    def counted(inputs, settings):
        result = analyze(inputs, settings)
        counts.append(len(result.summary["waves"]))
        return result

    monkeypatch.setattr(pipeline, "analyze", counted)
    return counts


def test_the_window_agrees_with_all_waves_on_old_changes_and_new(tmp_path):
    def answer(rng, wave, intent, engine):
        voice = {"long_ago": (wave > 3) + (wave > 8) + (wave > 60), "now": int(wave == WAVES)}[engine]
        share = 0.05 if engine == "now" and wave >= WAVES - 1 else 0.4 + 0.5 * (wave > 30)
        return prose(rng, intent, voice) + " Acme" * (rng.random() < share)

    answers = frame(answer, waves=WAVES, intents=4, replicates=4, engines=("long_ago", "now"))
    retired = frame(waves=2, intents=1, replicates=4, engines=["now"]).with_columns(intent_id=pl.lit("old"))
    fact = '[facts.price]\nintents = ["old"]\npattern = "Acme"\n'
    study = study_of(tmp_path, pl.concat([answers, retired]), FEW_PERMUTATIONS + OWN_BRAND + fact)
    [(judged, window)] = Review(study.folder).windows(["w71", "w72"])
    whole = study.analyze()

    assert window.summary["waves"] == whole.summary["waves"][-67:]
    for table in ("verdicts", "cell_history", "brand_moves", "brand_move_questions"):
        ours, theirs = (getattr(each, table).filter(pl.col("wave").is_in(judged)) for each in (window, whole))
        assert ours.height
        assert_frame_equal(ours, theirs)
    changed = window.verdicts.filter(pl.col("wave").is_in(judged), verdict="changed")
    assert changed["engine"].unique().to_list() == ["now"]
    assert window.brand_moves.filter(pl.col("wave").is_in(judged))["alert"].sum() == 1


def waves_in_window(folder, answers, settings=""):
    study = study_of(folder, answers, settings).folder
    inputs = gather_inputs(study, study.settings)
    last = inputs.waves["order"].max()
    return last - window_start(inputs, study.settings, last, last)


@pytest.mark.parametrize(
    ("waves", "replicates", "settings", "earlier"),
    [(30, 3, "", 29), (60, 3, "", 48), (317, 3, "", 48), (317, 1, "", 144), (317, 3, OWN_BRAND, 65)],
)
def test_the_window_does_not_grow_with_the_study(tmp_path, waves, replicates, settings, earlier):
    answers = frame(waves=waves, intents=1, replicates=replicates)
    assert waves_in_window(tmp_path, answers, settings) == earlier


def test_an_own_brand_gets_its_weeks_however_many_waves_they_hold(tmp_path):
    def daily(rng, wave, *_):
        return {"captured_at": f"{date(2026, 1, 1) + timedelta(days=wave)}T09:00:00Z"}

    assert waves_in_window(tmp_path, frame(daily, waves=500, intents=1, replicates=1), OWN_BRAND) == 65 * 7


def test_an_outage_uses_up_none_of_the_window(tmp_path):
    def answer(rng, wave, *_):
        return {"outcome": "error", "answer": None} if 60 <= wave < 120 else {"outcome": "answered"}

    assert waves_in_window(tmp_path, frame(answer, waves=120, intents=1, replicates=3)) == 48 + 60


def test_a_young_study_is_analysed_once(tmp_path, analysed, reports):
    study = study_of(tmp_path, frame(waves=3, intents=2))
    review = Review(study.folder)
    assert [window.judged for window in review.windows(["w3"])] == [["w3"]]
    assert review.write_report() == (study.path / "exports" / "report.html", True)
    study.report()
    assert analysed == [3]


def test_a_backlog_past_the_size_limit_is_judged_in_parts(tmp_path, monkeypatch, analysed):
    answers = frame(lambda rng, wave, intent, _: prose(rng, intent, int(wave >= 8)), waves=9, intents=4)
    study = study_of(tmp_path, answers, FEW_PERMUTATIONS)
    expected = study.analyze().verdicts.filter(verdict="changed")["wave"].to_list()
    monkeypatch.setattr("driftfloor.analysis.measure.panel.PAIR_LIMIT", 4 * (6 * 5) ** 2)
    waves = [f"w{number}" for number in range(2, 10)]
    verdicts = {
        wave: result.verdicts.filter(wave=wave)["verdict"].item()
        for judged, result in Review(study.folder).windows(waves)
        for wave in judged
    }
    assert list(verdicts) == waves
    assert [wave for wave in waves if verdicts[wave] == "changed"] == expected
    assert expected[0] == "w8"
    assert analysed == [9, 5, 6, 6, 6, 6]
