"""The sampling variance of a rate that is known only by its counts."""

from typing import Any

import numpy as np


def binomial_variance(rate: Any, trials: Any) -> Any:
    """The variance of a proportion over independent trials: p (1 - p) / n.

    NaN where there are no trials, or where the rate is above 1 and so is no proportion.
    Numbers, arrays and pandas series each come back as they were given.
    """
    return rate * (1 - rate) / np.where((rate <= 1) & (trials > 0), trials, np.nan)
