"""What the monitor says of whole studies. Its parts are checked in test_monitoring.py."""

import datetime
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from driftfloor.analysis.drift.monitoring.monitor import waves_needed
from polars.testing import assert_frame_equal

from benchmarks import worlds, year
from tests.answers import frame, prose, study_of, verdicts

SMOL = worlds.World(worlds.SMOL, worlds.SMOL_PIRATE, worlds.SMOL_LARGER, parts=3, questions=12, weeks=26)
TURNOVER = replace(SMOL, reweighting=1.1)
QUIET = "no_change_found"


def analysed(folder, world, engines=1, seed=0, edit=lambda answers: answers):
    rng = np.random.default_rng(seed)
    answers = pl.concat(worlds.answers(world, f"e{number}", rng) for number in range(engines))
    return study_of(folder, worlds.as_file(edit(answers))).analyze()


def found_in(result):
    return result.verdicts.filter(verdict="changed")["wave"].to_list()


@pytest.mark.parametrize(
    "world",
    [
        SMOL,
        TURNOVER,
        replace(SMOL, words_replaced=0.08, cites=True, shared_sites_turn_over=True),
        replace(TURNOVER, sitting_state=0.4, one_a_day=True, sittings=7),
        replace(SMOL, week_state=0.2),
    ],
    ids=["steady", "reweighting", "replacement", "sitting state", "week state"],
)
def test_half_a_year_of_four_unchanged_engines_keeps_the_budget(world):
    """A quarter of an alert is due. The first release raised several under turnover."""
    rng = np.random.default_rng(0)
    assert sum(len(year.alerts_in(year.looks(world, rng))) for _ in range(4)) <= 1


def test_turnover_is_drifting_and_fills_no_map_but_a_swap_is_found_once(tmp_path):
    world = replace(TURNOVER, usual=worlds.SMOL_PIRATE, later=worlds.SMOL, other=worlds.SMOL)
    result = analysed(tmp_path, replace(world, weeks=14, change_week=9, share_changed=1), engines=2)
    changed = result.verdicts.filter(verdict="changed")
    assert changed.select("wave", "onset_wave", "onset_date").unique().rows() == [
        ("w10", "w10", worlds.START + datetime.timedelta(weeks=9))
    ]
    assert changed.height == 2 and (changed["evidence_p"] <= changed["alert_level"]).all()
    assert (changed["size_low"] * changed["size_high"] > 0).all()
    assert (result.verdicts["verdict"] == "drifting").mean() > 0.5
    cells = result.cell_history
    assert cells.height == 2 * 12 * 13
    assert (cells.filter(pl.col("wave") != "w10")["verdict"] == "changed").mean() < 0.02
    assert (cells.filter(wave="w10")["verdict"] == "changed").mean() > 0.4
    latest = cells.filter(wave="w14").select("intent_id", "engine", "verdict")
    assert_frame_equal(result.cell_verdicts.select(latest.columns), latest)


def test_evidence_for_a_partial_change_adds_up_and_dates_it():
    world = replace(TURNOVER, later=worlds.SMOL_LARGER, weeks=12, change_week=8, share_changed=0.2)
    rng, firsts, onsets = np.random.default_rng(0), [], []
    for _ in range(12):
        looks = year.looks(world, rng, start=8)
        firsts += year.alerts_in(looks)[:1]
        onsets += [looks[wave].evidence.after[0] for wave in year.alerts_in(looks)]
    assert len(firsts) >= 8 and firsts.count(8) < len(firsts) - 2
    assert np.median(onsets) == 8


def test_three_replicates_on_eight_engines_find_a_swap_at_the_second_wave_by_the_fifth(tmp_path):
    world = replace(TURNOVER, weeks=5, sittings=3, change_week=1, share_changed=1, later=worlds.SMOL_LARGER)
    result = analysed(tmp_path, world, engines=8)
    assert set(result.verdicts.filter(wave="w2")["verdict"]) == {"undecidable"}
    assert result.verdicts.filter(verdict="changed")["onset_wave"].to_list() == ["w2"] * 8


def test_a_cut_from_twelve_questions_to_five_is_no_change(tmp_path):
    def cut(answers):
        return answers.filter((pl.col("order") < 6) | pl.col("intent_id").is_in([f"q{n}" for n in range(5)]))

    assert found_in(analysed(tmp_path, replace(TURNOVER, weeks=12), engines=4, edit=cut)) == []


def test_a_month_without_waves_is_no_change(tmp_path):
    def gap(answers):
        return answers.filter(~pl.col("order").is_between(8, 11))

    world = replace(SMOL, weeks=14, words_replaced=0.1)
    assert found_in(analysed(tmp_path, world, engines=3, edit=gap)) == []


def test_a_wave_for_each_days_one_answer_is_decided_and_alerts_once(tmp_path):
    world = replace(TURNOVER, weeks=6, sittings=7, one_a_day=True, daily_waves=True)
    result = analysed(tmp_path, replace(world, change_week=4, share_changed=1, later=worlds.SMOL_LARGER))
    (found,) = result.verdicts.filter(verdict="changed").to_dicts()
    assert abs(found["onset_date"] - (worlds.START + datetime.timedelta(weeks=4))).days <= 2
    assert found["alert_level"] == pytest.approx(0.8 / 365.25, rel=0.01)
    assert "undecidable" not in result.verdicts[10:27]["verdict"]


def test_a_dropped_site_is_found_under_turnover(tmp_path):
    world = replace(TURNOVER, weeks=9, cites=True, change_week=7, drops_site=True)
    (found,) = analysed(tmp_path, world).verdicts.filter(verdict="changed").to_dicts()
    assert (found["onset_wave"], found["channel"], found["size_unit"]) == ("w8", "domains", "share")
    assert found["size_low"] < -0.5 < found["size_high"] < 0


FIXED = "Our shop is open from nine to five on weekdays, and a basic plan costs {} a month."


@pytest.mark.parametrize(("engines", "waves"), [("a", 2), ("ab", 2), ("a", 9)])
@pytest.mark.parametrize(
    ("before", "after", "settings"),
    [
        (FIXED.format("$20"), FIXED.format("$35"), ""),
        ("A, B", "B, A", ""),
        ("It costs $20. {}", "It costs $35. {}", "[facts.price]\ncontains = '$20'\nintents = ['q0']"),
    ],
)
def test_one_answer_that_flips_is_a_change_even_minutes_later(
    tmp_path, before, after, settings, engines, waves
):
    def answer(rng, wave, intent, engine):
        text = (after if wave == waves and engine == "a" else before).format(prose(rng, 0))
        return {"captured_at": f"2026-01-05T09:{wave:02}:00Z"} | ({} if intent else {"answer": text})

    answers = frame(answer, waves=waves, intents=5, engines=engines)
    result = study_of(tmp_path, answers, settings).analyze()
    found = result.verdicts.filter(verdict="changed")
    assert found.select("engine", "wave", "intents").rows() == [("a", f"w{waves}", "q0")]
    assert found["size_low"][0] * found["size_high"][0] > 0
    assert result.cell_history.filter(intent_id="q0", engine="a")["verdict"][-1] == "changed"


def test_going_back_is_said_and_is_no_second_finding_but_another_change_is(tmp_path):
    voices = [0, 0, 0, 1, 1, 0, 0, 0, 0, 2, 2]
    answers = frame(lambda rng, wave, intent, _: prose(rng, intent, voices[wave - 1]), waves=len(voices))
    result = study_of(tmp_path, answers).analyze()
    assert found_in(result) == ["w4", "w10"]
    (back,) = result.verdicts.drop_nulls("sequel").to_dicts()
    assert (back["wave"], back["sequel"], back["verdict"]) == ("w6", "went_back", QUIET)
    assert "before the change that began in w4" in back["reason"]


def test_a_rollout_in_stages_is_alerted_once(tmp_path):
    shares = [0, 0, 0, 0, 0, 0.5, 0.5, 1, 1]

    def answer(rng, wave, intent, _):
        return "Ahoy! Arr! " * 4 * (rng.random() < shares[wave - 1]) + prose(rng, intent)

    result = study_of(tmp_path, frame(answer, waves=len(shares), intents=20)).analyze()
    assert found_in(result) == ["w6"]
    assert result.verdicts.drop_nulls("sequel").select("wave", "sequel").rows() == [("w8", "went_further")]


def test_identical_answers_raise_nothing_for_ever(tmp_path):
    answers = frame(lambda _, __, intent, ___: f"Always {intent}.", waves=20, intents=4, replicates=7)
    assert set(verdicts(study_of(tmp_path, answers))) == {QUIET}


def test_a_verdict_needs_only_a_bounded_number_of_waves(tmp_path):
    needed = waves_needed(sittings=5)
    world = replace(TURNOVER, questions=6, weeks=needed + 8, change_week=needed + 7, share_changed=1)
    study = study_of(tmp_path, worlds.as_file(worlds.answers(world, "e", np.random.default_rng(0))))
    whole, recent = study.analyze(), study.analyze(first="w9")
    assert whole.verdicts["verdict"][-1] == "changed"
    assert_frame_equal(recent.verdicts[-1], whole.verdicts[-1], check_exact=True)
    assert_frame_equal(recent.cell_verdicts, whole.cell_verdicts, check_exact=True)


def test_the_budget_sets_the_level(tmp_path):
    answers = frame(waves=7, intents=3, engines="ab")
    result = study_of(tmp_path, answers, "[analysis]\nfalse_alerts_per_year = 0.5").analyze()
    weeks = result.verdicts.filter(engine="a")["alert_level"] * 2 / 0.5 * 365.25 / 7
    assert weeks.to_list() == pytest.approx([3, 3, 3, 3, 0.8, 0.8], rel=0.01)
