import numpy as np
import pytest
from aucwatch.pipeline.stats.extremes import CorrelatedNormals
from scipy.stats import norm


@pytest.mark.parametrize("alike", [0, 0.5, 0.9, 1])
def test_the_effective_count_is_that_of_plain_simulation(alike):
    shared, *own = np.random.default_rng(1).normal(size=(7, 400_000))
    largest = np.abs(np.sqrt(alike) * shared + np.sqrt(1 - alike) * np.array(own)).max(axis=0)
    normals = CorrelatedNormals(alike + (1 - alike) * np.eye(8))
    count = normals.effective_count(0.005, np.arange(8) < 6)
    assert count == pytest.approx((largest > norm.isf(0.005)).mean() / 0.01, rel=0.07)
