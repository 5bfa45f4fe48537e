import numpy as np
from aucwatch.pipeline.stats.intervals import fisher_interval, mixture_half_width, wilson_interval
from pytest import approx
from scipy import stats


def test_wilsons_interval_matches_scipy():
    assert wilson_interval(7, 9) == approx(tuple(stats.binomtest(7, 9).proportion_ci(method="wilson")))


def test_fishers_interval_matches_scipy():
    x, noise = np.random.default_rng(0).normal(size=(2, 30))
    exact = stats.pearsonr(x, x + noise)
    assert fisher_interval(exact.statistic, degrees=29) == approx(tuple(exact.confidence_interval()))


def test_a_mixture_over_an_estimated_variance_is_students_t():
    variances = 5 / stats.chi2.ppf((np.arange(2000) + 0.5) / 2000, 5)
    assert mixture_half_width(variances, np.full(2000, 1 / 2000)) == approx(stats.t.ppf(0.975, 5), rel=1e-3)
