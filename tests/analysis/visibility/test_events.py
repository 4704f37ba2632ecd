import numpy as np
import pytest
from driftfloor.analysis.visibility.events import _CARRIED_SHARE, _CARRY, _Series
from driftfloor.queries.settings.study import Settings
from scipy.linalg import toeplitz
from statsmodels.regression.linear_model import GLS

from benchmarks import pools
from benchmarks.choices import Truth, is_credited, planted
from tests.answers import frame, study_of

SETTINGS = Settings.model_validate({"brands": {"Acme": {"own": True}}})


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    draws = study_of(tmp_path_factory.mktemp("pool"), frame(waves=1, intents=20)).draws()
    return pools.pool(SETTINGS, draws, pools.edited(draws, lambda text: text + " Acme"))


def credited_share(source, truth, trials):
    rng = np.random.default_rng(0)
    return np.mean([is_credited(planted(source, truth, rng), SETTINGS) for _ in range(trials)])


def test_a_rate_that_wanders_is_seldom_credited(source):
    assert credited_share(source, Truth(noise=0.1, carry=0.7), 400) <= 0.06


def test_a_real_step_is_mostly_credited(source):
    assert credited_share(source, Truth(step=0.25), 100) > 0.65


def test_the_step_is_that_of_generalised_least_squares():
    weeks, rate = np.arange(-4.0, 5), np.random.default_rng(1).random(9)
    covariance = _CARRIED_SHARE * toeplitz(_CARRY ** np.arange(9)) + (1 - _CARRIED_SHARE) * np.eye(9)
    reference = GLS(rate, np.column_stack([weeks >= 0, np.ones(9), weeks]), covariance).fit()
    assert _Series(weeks, rate, np.zeros(9), np.ones(9)).step(4)[0] == pytest.approx(reference.params[0])
