"""Centres, spreads and outlier limits that a few extreme values cannot sway."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats


class NormalQuantile(NamedTuple):
    """This `share` of normal deviations are smaller than `size` standard deviations."""

    share: float
    size: float


THREE_QUARTERS = NormalQuantile(0.75, 1.1503)
FOUR_FIFTHS = NormalQuantile(0.8, 1.2816)
SMALL_SAMPLE_ALLOWANCE = 3  # an outlier limit grows by this over n, as the spread of few values is uncertain


def quantile(values: Floats, share: float = 0.5) -> float:
    """As `np.quantile`, which spends 20 times longer on its arguments than on a short series."""
    ordered = np.sort(values)
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return float(low + fraction * (high - low))


def robust_sd(deviations: Floats, at: NormalQuantile = THREE_QUARTERS) -> float:
    """The median absolute deviation's estimate of a standard deviation, taken at a higher quantile.

    sd = quantile(|deviations|, share) / size. The median itself is erratic on a dozen values.
    """
    return quantile(np.abs(deviations), at.share) / at.size


def outlier_limit(deviations: Floats, errors: Floats, sds: float, at: NormalQuantile) -> Floats:
    """How far each value may lie from the median, by Hampel's rule: `sds` robust standard deviations.

    A value's own standard error takes the place of that deviation where it is larger.
    """
    return (
        sds * (1 + SMALL_SAMPLE_ALLOWANCE / len(deviations)) * np.maximum(robust_sd(deviations, at), errors)
    )
