import numpy as np
import pytest
from aucwatch.pipeline.stats.noise.daily_error import daily_errors


@pytest.mark.parametrize("length", [14, 90])
def test_the_errors_match_the_spread_of_days_made_of_single_orders(length):
    rng = np.random.default_rng(length)
    days, final = np.arange(length, dtype=float), np.ones(length, bool)
    impressions = np.where(days < length / 2, 2_000.0, 20_000.0)
    season = 1 + (length > 21) * (0.3 * (days % 7 > 4) + days / 100)
    truth, covered = 0.05 * season * np.exp(0.5), []
    for _ in range(100):
        sums = [rng.lognormal(0, 1, orders).sum() for orders in rng.poisson(0.05 * season * impressions)]
        means = sums / impressions
        errors = daily_errors(days, means, impressions, final)
        covered.append(np.abs(means - truth) < 1.96 * errors)
    assert 0.92 < np.mean(covered) < 0.98
    assert daily_errors(days, 100 * means, impressions, final) == pytest.approx(100 * errors)


def test_days_that_are_not_final_get_an_error_but_do_not_set_it():
    days, impressions = np.arange(10.0), np.full(10, 100.0)
    means = np.array([1, 3, 1, 3, 1, 3, 1, 3, 0, -50.0])
    assert daily_errors(days, means, impressions, days < 8) == pytest.approx([means[:8].std(ddof=1)] * 10)
    assert np.isnan(daily_errors(days, means, impressions, days < 6)).all()
