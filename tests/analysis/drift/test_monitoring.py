"""The monitor's parts, each against something independent."""

import itertools

import numpy as np
import pytest
from driftfloor.analysis.drift.contrast import Contrast
from driftfloor.analysis.drift.monitoring.budget import level_of_look
from driftfloor.analysis.drift.monitoring.evidence import weigh
from driftfloor.analysis.drift.monitoring.periods import Periods
from driftfloor.analysis.drift.monitoring.size import Unit, size_of
from driftfloor.analysis.measure import views
from driftfloor.analysis.stats.tails import Yardstick, summed_surprise_p, surprise
from driftfloor.queries.settings.study import Settings
from scipy import stats

from benchmarks import pools
from tests.answers import frame, prose, study_of

SETTINGS = Settings()


def panel_of(folder, answers):
    return pools.pool(SETTINGS, *study_of(folder, answers).draws().partition_by("wave"))


def shared_move_p(moves):
    count, shared = len(moves), moves.mean(axis=0)
    return Yardstick.of(shared, (moves - shared) / np.sqrt(count), count - 1).p_value(
        shared @ shared, count - 1
    )


def test_for_one_feature_the_shared_move_is_close_to_students_test():
    noise = np.random.default_rng(0).normal(size=(20, 1))
    for shift in (0.6, 0.8, 1):
        moves = noise - noise.mean() + shift
        assert 0.8 < shared_move_p(moves) / stats.ttest_1samp(moves, 0).pvalue[0] < 1.7


@pytest.mark.parametrize("spike", [0, 5, 30])
def test_its_p_errs_upwards_however_unevenly_the_features_vary(spike):
    rng, spreads = np.random.default_rng(1), np.append(spike, np.ones(40))
    p = np.array([shared_move_p(rng.laplace(size=(12, 41)) * spreads) for _ in range(3000)])
    assert np.mean(p <= 0.01) <= 0.015
    assert np.mean(p <= 0.2) > 0.1


def test_surprises_agree_with_scipy():
    excess = np.linspace(-3, 9, 13)
    assert surprise(excess, np.array(0.7)) == pytest.approx(-stats.laplace.logsf(excess, scale=0.7))
    for total, count in ((30, 20), (38, 20), (12, 5)):
        assert summed_surprise_p(total, count, 1000) == pytest.approx(stats.gamma.sf(total, count), rel=0.1)


@pytest.mark.parametrize("gap", [1, 7, 30])
def test_a_year_of_looks_spends_about_the_budget_on_any_calendar(gap):
    spent = sum(8 * level_of_look(SETTINGS, 8, [gap] * look) for look in range(1, 365 // gap + 1))
    assert 0.8 < spent < 1.03


def test_waves_minutes_apart_count_as_weekly_at_first_and_then_share_their_day():
    levels = [level_of_look(SETTINGS, 1, [0] * looks) for looks in (8, 15)]
    assert levels == pytest.approx([0.8 * 7 / 365.25, 0.8 / 16 / 365.25])


def test_a_step_is_the_likeness_within_less_that_between(tmp_path):
    answers = frame(lambda rng, wave, intent, _: prose(rng, intent, wave), intents=3)
    step = Periods(panel_of(tmp_path, answers), SETTINGS).step((0,), (1,))
    for cell, rows in enumerate(answers.partition_by("intent_id")):
        words = [set(text.split()) for text in rows["answer"]]
        alike = np.array([[len(one & other) / len(one | other) for one in words] for other in words])
        within = [(alike[side, side].sum() - 5) / 20 for side in (slice(5), slice(5, 10))]
        # Likeness also counts how short answers open, which takes off about an eighth here.
        assert step.floor[0, cell] == pytest.approx(within[1] * 0.88, abs=0.015)
        assert step.effect[0, cell] == pytest.approx(
            (np.mean(within) - alike[:5, 5:].mean()) * 0.88, abs=0.015
        )


def test_a_size_in_length_has_students_interval_over_sittings(tmp_path):
    answers = frame(lambda rng, wave, *_: "x" * int(rng.integers(100, 200) * wave))
    contrast = Contrast(panel_of(tmp_path, answers), [0], [1], SETTINGS, np.random.default_rng(0))
    by_sitting = np.log1p(answers["answer"].str.len_chars().to_numpy()).reshape(2, 8, 5).mean(axis=1)
    figure, unit = size_of(contrast, views.LENGTH, np.arange(8))
    assert unit is Unit.LENGTH
    interval = stats.ttest_ind(by_sitting[1], by_sitting[0]).confidence_interval()
    assert figure[1:] == pytest.approx(np.expm1(interval), abs=2e-3)


def test_history_tells_turnover_from_change_in_any_two_sides(tmp_path):
    restless = frame(lambda rng, wave, intent, _: prose(rng, intent, wave), waves=8)
    panel = panel_of(tmp_path, restless)
    alone = weigh(panel, [6], [7], SETTINGS, 0.05)
    assert alone.p_value == pytest.approx(1 / 126, rel=0.01)
    assert size_of(alone.contrast, views.TEXT, np.arange(8)).figure.value == pytest.approx(
        alone.contrast.effect(views.TEXT).value, abs=1e-4
    )
    assert weigh(panel, [6], [7], SETTINGS, 0.05, earlier=range(6)) is None


@pytest.mark.parametrize(
    ("engines", "expected"), [("a", ["changed", "no_change_found"]), ("abcdefgh", ["possible", "changed"])]
)
def test_the_worked_example_of_the_manual(tmp_path, engines, expected):
    named = np.array([[0, 1, 1, 0, 2, 1], [4, 3, 5, 2, 5, 4], [4, 4, 4, 3, 5, 4]])
    turn = itertools.count()

    def answer(rng, wave, intent, engine):
        return "Acme." if (next(turn) + intent) % 5 < named[(wave - 1) * (engine == "a"), intent] else "None."

    answers = frame(answer, waves=3, intents=6, engines=engines)
    result = study_of(tmp_path, answers, "[analysis]\nchannels = ['brands']\n[brands.Acme]").analyze()
    own = result.verdicts.filter(engine="a")
    assert own["verdict"].to_list() == expected
    assert (own["evidence_p"][0], own["size"][0], own["size_unit"][0]) == (0.00794, 0.6, "share")
    assert (own["size_low"][0], own["size_high"][0]) == pytest.approx((0.45, 0.75), abs=0.005)
    assert shared_move_p((named[1] - named[0])[:, None] / 5) == pytest.approx(stats.t.sf(8.1, 5), rel=0.03)
