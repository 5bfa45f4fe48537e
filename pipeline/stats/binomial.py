"""The sampling variance of a rate that is known only by its counts."""

from typing import Any

import numpy as np

from .arrays import Floats

CONTINUITY_CORRECTION = 0.5  # events added to a count, so that a day without any still has a log rate
MIN_FAILURE_SHARE = 0.1  # stands in for 1 - p where a rate is near 1, or above it, so that variance remains


def binomial_variance(rate: Any, trials: Any) -> Any:
    """The variance of a proportion over independent trials: p (1 - p) / n.

    NaN where there are no trials, or where the rate is above 1 and so is no proportion.
    Numbers, arrays and pandas series each come back as they were given.
    """
    return rate * (1 - rate) / np.where((rate <= 1) & (trials > 0), trials, np.nan)


def rate_variance(rate: Floats, trials: Floats) -> Floats:
    """Binomial, or Poisson's p / n for a report that counts several events in one trial."""
    return np.where(rate <= 1, binomial_variance(rate, trials), rate / trials)


def log_rate(rate: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """ln((k + ½) / n) for k events, and its variance by the delta method, (1 - p) / (k + ½).

    The half is Haldane's (1956) correction. Without counts, it is the plain log, with a variance of NaN.
    """
    events = rate * trials + CONTINUITY_CORRECTION
    return np.log(np.where(trials > 0, events / trials, rate)), np.maximum(
        1 - rate, MIN_FAILURE_SHARE
    ) / events
