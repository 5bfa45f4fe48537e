"""How far the spenders who stay in one arm shift it, where a report gives only each day's sum.

Such a shift is the same on every day, so no scatter of one experiment's days shows it. Two things bear on it:
the size of the daily noise, and how far apart the line's earlier lifts have been.
"""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats
from ..intervals import Z, mixture_half_width, softmax, t_allowance

# The usual variance of the shift has two parts. A rare amount, such as revenue, gets its noise from single
# orders, and this share of one day's variance lasts: that of a shop whose buyers order once in a few weeks.
LASTING_SHARE = 0.035
# A small arm's own days understate what it might have drawn, so that part grows by this times (2 share - 1)².
UNEVEN_SPLIT_ALLOWANCE = 2
# A common amount, such as watch time, has little noise for its impressions, and its users' habits then matter
# more: as if each user had this many impressions a day, and users differed by as much as their mean.
IMPRESSIONS_PER_USER = 12
MAX_HABIT_SHARE = 1.0  # of one day's variance; a series with next to no noise is not one of a few users

# The grid of the posterior. Its rows are multiples of that usual variance, with their prior.
_MULTIPLES = np.array([0, 0.4, 1, 2.5, 6, 15])
_MULTIPLE_PRIOR = np.array([0.25, 0.22, 0.27, 0.16, 0.07, 0.03])
# Its columns are the spread of the line's true lifts, which are mostly within a few percent.
_EFFECT_SDS = np.array([0.003, 0.01, 0.02, 0.04, 0.08, 0.16])
_EFFECT_PRIOR = np.array([0.2, 0.25, 0.25, 0.18, 0.09, 0.03])


class DailyNoise(NamedTuple):
    """The scatter of one experiment's daily relative differences."""

    per_impression: float  # a day's variance, times its size
    size: float  # of the mean day: n1 n2 / (n1 + n2) impressions
    days: int
    share: float = 0.5  # the model's, of the pair's impressions

    @classmethod
    def of(cls, residuals: Floats, size: Floats, share: float) -> Self:
        return cls(float(size @ residuals**2) / (len(size) - 1), float(size.mean()), len(size), share)

    def variances(self) -> Floats:
        """Of the mean over all days, at each multiple of the usual shift."""
        habits = min(IMPRESSIONS_PER_USER, MAX_HABIT_SHARE * self.per_impression)
        uneven = 1 + UNEVEN_SPLIT_ALLOWANCE * (2 * self.share - 1) ** 2
        lasting = LASTING_SHARE * uneven * self.per_impression + habits
        return (self.per_impression / self.days + _MULTIPLES * lasting) / self.size


class SpenderNoise:
    """Learns the size of the shift from one line's lifts in one outcome, one experiment after another.

    lift = true lift + shift + daily noise. Lifts that stay within their daily noise rule out large shifts.
    Lifts that scatter in step with that noise, and by more than models plausibly differ, point to them.
    """

    def __init__(self) -> None:
        self._log_posterior = np.log(np.outer(_MULTIPLE_PRIOR, _EFFECT_PRIOR))

    def error(self, lift: float, noise: DailyNoise) -> float:
        """Half the 95% interval, over 1.96. It rests on earlier lifts; then this one is learnt from."""
        if not noise.per_impression:
            return 0
        variances, degrees = noise.variances(), noise.days - 1
        half_width = mixture_half_width(variances, softmax(self._log_posterior).sum(axis=1))
        # Student's t, as the daily noise is itself an estimate.
        spread = variances[:, None] + _EFFECT_SDS**2
        self._log_posterior -= (np.log(spread) + (degrees + 1) * np.log1p(lift**2 / spread / degrees)) / 2
        return half_width * t_allowance(degrees) / Z
