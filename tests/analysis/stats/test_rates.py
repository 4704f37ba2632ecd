import numpy as np
import pytest
from driftfloor.analysis.stats.rates.moves import MoveKind, watch
from driftfloor.analysis.stats.rates.steps import between, wave_by_wave
from driftfloor.analysis.stats.rates.tally import Tally, waves_a_week
from driftfloor.analysis.stats.rates.trend import since_start
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS

from benchmarks.rate_worlds import World, named, tallied

LEVEL = 1 / (8 * 52)
NOISY = World(sitting_state=0.1, week_state=0.05, rates=(0.3, 0.6))


def simulated(world, gain, copies, sittings=5, seed=0):
    return tallied(named(world, gain, sittings, copies, np.random.default_rng(seed)), sittings)


def moves_of(tally):
    return list(watch(tally, 7 * np.arange(len(tally)), np.full(len(tally), LEVEL)))


def everywhere(gain):
    return np.tile(gain, (20, 1))


def patchy(seed, chance):
    """Six questions, eight waves of three sittings, and two rates, with many answers missing."""
    rng = np.random.default_rng(seed)
    answers = (rng.random((6, 24)) < rng.uniform(0.2, 1, (6, 8)).repeat(3, axis=1)).astype(float)
    answers[0] = 1
    return (rng.random((6, 24, 2)) < chance) * answers[..., None], answers, np.arange(24) // 3


def test_the_slope_is_that_of_a_regression_with_a_level_for_each_question():
    hits, answers, wave = patchy(0, 0.4)
    tally = Tally.of_sittings(hits, answers, wave)
    question, sitting = np.nonzero(answers)
    reference = OLS(hits[question, sitting, 0], np.column_stack([wave[sitting], np.eye(6)[question]])).fit()
    assert np.sum(tally.slope_weights(np.arange(8.0)) * tally.rates[..., 0]) == pytest.approx(
        reference.params[0]
    )


def test_with_a_strong_sitting_state_a_step_is_students_test_on_the_sittings():
    hits = named(World(sitting_state=0.2), np.zeros((400, 2)), 5, 1, np.random.default_rng(1))
    by_sitting = hits.mean(axis=0)[:, 0]
    reference = stats.ttest_ind(by_sitting[5:], by_sitting[:5])
    change = between(tallied(hits, 5)).change
    assert change.p_value[0] == pytest.approx(reference.pvalue, abs=0.005)
    assert (change.low[0], change.high[0]) == pytest.approx(tuple(reference.confidence_interval()), abs=0.005)


@pytest.mark.parametrize(("before", "after"), [(0, 5), (0, 3), (0, 1), (1, 4), (5, 5)])
def test_one_question_is_called_where_fishers_test_calls_it(before, after):
    hits = np.concatenate([np.arange(5) < before, np.arange(5) < after]).astype(float)
    change = between(tallied(hits[None, :, None], 5)).change
    exact = stats.fisher_exact([[before, 5 - before], [after, 5 - after]]).pvalue
    assert change.excludes_zero[0] == (change.p_value[0] <= 0.05) == (exact <= 0.05)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_which_answers_are_missing_is_never_a_move(seed):
    always_or_never = (np.arange(6) % 2)[:, None, None]
    tally = Tally.of_sittings(*patchy(seed, always_or_never))
    trends = since_start(tally, 1, 0.05)
    assert not trends.direction.any()
    assert trends.change == pytest.approx(0, abs=1e-9)
    for step in wave_by_wave(tally):
        assert not step.change.excludes_zero.any()
        assert (step.change.p_value > 0.99).all()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_a_rate_and_its_opposite_get_mirrored_results_whatever_stands_beside_them(seed):
    hits, answers, wave = patchy(seed, np.linspace(0, 1, 24)[:, None])
    alone = Tally.of_sittings(hits[..., :1], answers, wave)
    mirrored = Tally.of_sittings(answers[..., None] - hits, answers, wave)
    ours, theirs = since_start(alone, 1, 0.05), since_start(mirrored, 1, 0.05)
    assert (ours.low[0], ours.p_value[0]) == pytest.approx((-theirs.high[0], theirs.p_value[0]))
    for one, other in zip(wave_by_wave(alone), wave_by_wave(mirrored), strict=True):
        assert one.change.p_value[0] == pytest.approx(other.change.p_value[0], abs=1e-6)
        assert one.change.low[0] <= one.change.value[0] <= one.change.high[0]


@pytest.mark.parametrize("carriers", [6, 3])
def test_six_points_a_wave_is_rising_by_the_seventh(carriers):
    gain = np.outer(np.arange(6) < carriers, 0.36 / carriers * np.arange(7))
    trends = since_start(simulated(World(rates=(0.1, 0.28)), gain, 500, 7), 1, 0.05)
    assert np.mean(trends.direction == 1) > 0.85
    assert 0.92 < np.mean((trends.low <= 0.36) & (trends.high >= 0.36)) < 0.995


@pytest.mark.parametrize("waves", [4, 7, 12, 60])
def test_a_steady_rate_is_seldom_given_a_trend(waves):
    trends = since_start(simulated(NOISY, np.zeros((6, waves)), 1500, 7), 1, 0.05)
    assert np.mean(trends.direction != 0) <= 0.05


def test_one_jump_that_lasts_is_a_trend_of_its_own_size():
    hits = np.zeros((10, 50, 1))
    hits[:2, 25:] = 1
    trends = since_start(tallied(hits, 5), 1, 0.05)
    assert (trends.direction[0], trends.change[0]) == (1, pytest.approx(0.2))


def test_turnover_is_a_rates_usual_step_and_a_jump_is_not():
    gain = everywhere(0.3 * (np.arange(10) >= 9))
    world = World(turnover=2, memory_weeks=1, rates=(0.05, 0.2))
    called = np.array([step.change.excludes_zero for step in wave_by_wave(simulated(world, gain, 400))])
    assert called[1:-1].mean() < 0.05
    assert called[-1].mean() > 0.6


@pytest.mark.parametrize("world", [World(turnover=1, sitting_state=0.1), World(week_state=0.05)])
def test_a_still_rate_keeps_to_the_budget(world):
    found = [moves_of(simulated(world, np.zeros((20, 52)), 1, seed=seed)) for seed in range(24)]
    assert sum(map(len, found)) <= 4  # three years of eight engines


WEEKS = np.arange(32)


@pytest.mark.parametrize(
    ("gain", "began"),
    [
        (0.35 * (WEEKS >= 12), [12]),
        (0.5 * (WEEKS >= 1), [1]),
        (0.3 * (WEEKS >= 12) + 0.3 * (WEEKS >= 20), [12, 20]),
        (0.35 * ((WEEKS >= 10) & (WEEKS < 22)), [10, 22]),
        (0.5 * np.isin(WEEKS, [14, 15, 16]), [14]),
    ],
)
def test_each_move_is_found_once_with_its_date(gain, began):
    tally = simulated(World(rates=(0.1, 0.3)), everywhere(gain), 1)
    moves = moves_of(tally)
    new = [move for move in moves if move.kind is MoveKind.NEW]
    assert [move.began for move in new] == began
    assert all(move.found <= move.began + 1 for move in new)
    assert new[0].change.low[0] < gain[began[0]] < new[0].change.high[0]
    assert [move.found for move in moves_of(tally[:18])] == [move.found for move in moves if move.found < 18]


def test_a_long_climb_is_one_move():
    gain = everywhere(0.04 * np.clip(WEEKS - 10, 0, 16))
    first, *later = moves_of(simulated(World(rates=(0.1, 0.3)), gain, 1))
    assert abs(first.began - 11) <= 3
    assert {move.kind for move in later} == {MoveKind.CONTINUED}


def test_a_move_names_the_questions_that_carry_it():
    gain = np.outer(np.isin(np.arange(20), [2, 3, 5, 7, 11]), 0.85 * (WEEKS >= 15))
    (move,) = moves_of(simulated(World(rates=(0.05, 0.15)), gain, 1))
    assert sorted(move.questions) == [2, 3, 5, 7, 11]


@pytest.mark.parametrize(
    ("days", "waves"),
    [
        ([0, 7, 14], 1),
        ([0, 30, 61], 1),
        ([0, 1, 2], 7),
        ([0, 1, 2, 3, 4, 7], 5),
        ([0, 0, 1, 1], 14),
        ([3, 3], 1),
    ],
)
def test_a_week_is_counted_on_any_calendar(days, waves):
    assert waves_a_week(np.array(days)) == waves
