import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.stats.binomial import binomial_variance


def test_the_variance_of_a_proportion():
    assert binomial_variance(0.2, 400) == pytest.approx(0.0004)


def test_it_is_undefined_without_trials_or_above_one():
    rate = pd.Series([0.5, 0.5, 1.5, np.nan, 1.0], index=list("abcde"))
    variance = binomial_variance(rate, pd.Series([100, 0, 100, 100, 100], index=rate.index))
    assert variance.dropna().to_dict() == {"a": 0.0025, "e": 0}
