import numpy as np
import pytest
from driftfloor.analysis.batteries.figures import with_interval
from driftfloor.analysis.stats import association
from driftfloor.queries.settings.study import Analysis
from scipy import stats
from statsmodels.stats import inter_rater


def test_correlations_agree_with_scipy_and_skip_gaps():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    y += x
    gaps = np.append(x, [np.nan, 1]), np.append(y, [1, np.nan])
    r = stats.pearsonr(x, y)[0]
    assert association.pearson(*gaps) == pytest.approx(r)
    assert association.gain(*gaps) == pytest.approx(stats.linregress(y, x).slope)
    assert association.split_half(*gaps) == pytest.approx(2 * r / (1 + r))


def test_concordance_by_hand():
    x = np.array([1.0, 2, 3])  # its variance is 2/3, so a shift of 1 gives (4/3) / (4/3 + 1)
    assert association.concordance(x, x + 1) == pytest.approx(4 / 7)
    assert association.concordance(x, x[::-1]) == pytest.approx(-1)


def test_a_constant_has_no_correlation():
    assert np.isnan(association.pearson(np.full(7, 0.1), np.arange(7.0)))


def test_both_kappas_agree_with_statsmodels():
    rng = np.random.default_rng(1)
    ratings = np.where(
        rng.random((40, 5)) < 0.6, rng.integers(4, size=(40, 1)), rng.integers(4, size=(40, 5))
    )
    table = inter_rater.to_table(ratings[:, :2])[0]
    assert association.cohen_kappa(*ratings.T[:2]) == pytest.approx(inter_rater.cohens_kappa(table).kappa)
    votes = inter_rater.aggregate_raters(ratings)[0]
    assert association.fleiss_kappa(votes.T) == pytest.approx(inter_rater.fleiss_kappa(votes))


def test_intervals_agree_with_scipys_bootstrap_and_need_five_units():
    x, y = np.random.default_rng(2).normal(size=(2, 60))
    found = with_interval("r", association.pearson, [x, x + y], Analysis())
    expected = stats.bootstrap(
        (x, x + y),
        lambda a, b, axis: stats.pearsonr(a, b, axis=axis)[0],
        paired=True,
        method="percentile",
        rng=0,
    )
    assert (found["r_low"], found["r_high"]) == pytest.approx(tuple(expected.confidence_interval), abs=0.02)
    assert list(with_interval("r", association.pearson, [x[:4], y[:4]], Analysis())) == ["r"]


def test_six_unrelated_pairs_seldom_show_a_link():
    samples, settings = np.random.default_rng(0).normal(size=(500, 2, 6)), Analysis()
    found = [with_interval("r", association.pearson, list(each), settings) for each in samples]
    links = sum(each["r_low"] > 0 or each["r_high"] < 0 for each in found)
    print(f"{links} false links in {len(found)}")
    assert links <= 0.05 * len(found)
    for each, (x, y) in zip(found, samples, strict=True):
        fisher = stats.pearsonr(x, y).confidence_interval()
        assert each["r_low"] <= fisher.low + 1e-4 and each["r_high"] >= fisher.high - 1e-4
