"""The error of one day's amount per impression, where a report gives only each day's sum."""

import numpy as np

from ..arrays import WEEK, Flags, Floats
from .seasonality import calendar_design, orthonormal

MIN_DAYS = WEEK  # an error from fewer would itself be off by over 30%
CALENDAR_DAYS = 3 * WEEK  # with fewer, a trend and the weekdays would use up most of the degrees of freedom


def daily_errors(days: Floats, means: Floats, impressions: Floats, is_final: Flags) -> Floats:
    """se = s / sqrt(n) for a day of n impressions, or NaN with too few final days. Days are ascending.

    s² = sum(n e²) / (days - terms), for the residuals e of the final days' weighted least-squares fit on a
    trend and the weekdays, or in a short series on a constant. No day is left out as an outlier, since a
    big order is the very noise that is being measured.
    """
    if is_final.sum() < MIN_DAYS:
        return np.full(len(days), np.nan)
    known, root = days[is_final], np.sqrt(impressions[is_final])
    constant = np.ones(len(known))
    terms = calendar_design(known, constant) if len(known) >= CALENDAR_DAYS else constant[:, None]
    design, scaled = orthonormal(terms * (root / root.mean())[:, None]), root * means[is_final]
    residuals = scaled - design @ (design.T @ scaled)
    return np.sqrt(residuals @ residuals / (len(known) - design.shape[1]) / impressions)
