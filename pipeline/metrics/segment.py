"""The sums over one segment of rows, and the errors that follow from them.

Let s_u be user u's sums, and g a metric's gradient. Then g . s_u is that user's influence on the metric,
and two metrics have the covariance K / (K - 1) sum_u (g1 . s_u) (g2 . s_u) over K users. That is a quadratic
form in the products sum_u s_u s_u', which the engine keeps. It is the delta method for clustered data: see
Deng, Knoblich and Lu (2018), Applying the Delta Method in Metric Analytics.
"""

import math
from collections.abc import Mapping

import numpy as np

from ..common.buckets import pack
from ..common.sums import Estimate, ThresholdTerm, UserCounts, UserSum
from .engine.rank import PLACEMENT, PREDICTED, ROWS, RowSums
from .engine.thresholds import THRESHOLD_TERMS
from .engine.user_sums import USER_SUMS, UserSums


class Segment:
    """A set of rows, as far as it is known without their scores. That is enough for an online rate."""

    def __init__(self, user_sums: UserSums, index: int, sampling_rate: float, has_users: bool) -> None:
        self._user_sums, self._index = user_sums, index
        self.sampling_rate, self.has_users = sampling_rate, has_users
        self.users = UserCounts(*user_sums.counts[index].tolist())
        self.totals: Mapping[UserSum, float] = dict(
            zip(USER_SUMS, user_sums.sums[index].tolist(), strict=True)
        )
        self.weight = self.totals["positives"] + self.totals["negatives"] / sampling_rate
        self.rate = self.totals["positives"] / self.weight

    def rate_estimate(self) -> Estimate:
        slopes = (1 - self.rate) / self.weight, -self.rate / self.sampling_rate / self.weight
        return Estimate(self.rate, {"positives": slopes[0], "negatives": slopes[1]}, self.users.total)

    def variance(self, estimate: Estimate) -> float | None:
        return covariance(estimate, estimate, self._user_sums.products[self._index])

    def variance_over_rows(self, estimate: Estimate) -> float:
        """Where rows have no users, with no small-sample factor. For an unweighted rate, it is binomial."""
        gradient = _gradient(estimate)
        return float(gradient @ self._user_sums.products[self._index] @ gradient)

    def influence(self, estimate: Estimate) -> np.ndarray:
        """Of the users in each bucket."""
        return self._user_sums.buckets[self._index].dot(_gradient(estimate))

    def buckets(self, estimate: Estimate | None) -> bytes | None:
        return pack(self.influence(estimate)) if estimate and self.has_users else None


class ScoredSegment(Segment):
    """The `Sums` that a metric's formula is given."""

    def __init__(
        self, user_sums: UserSums, row_sums: RowSums, index: int, sampling_rate: float, has_users: bool
    ) -> None:
        super().__init__(user_sums, index, sampling_rate, has_users)
        self.row_sums = row_sums
        negatives, positives = row_sums.sums[index].tolist()
        self.positive_rows = int(positives[ROWS])
        self.rows = self.positive_rows + int(negatives[ROWS])
        self.min_score, self.max_score = float(row_sums.low[index]), float(row_sums.high[index])
        self.has_probabilities = self.min_score >= 0 and self.max_score <= 1
        self.ordered_pairs: float = positives[PLACEMENT]
        self.predicted: float = positives[PREDICTED] + negatives[PREDICTED] / sampling_rate

    def over_positives(self, term: ThresholdTerm) -> float:
        return float(self.row_sums.threshold_terms[self._index, THRESHOLD_TERMS.index(term)])


def covariance(first: Estimate, second: Estimate, products: np.ndarray) -> float | None:
    """Of two estimates of one metric on the same rows. None if there are too few users."""
    if min([first.users, *first.users_by_sum.values()]) < 2:
        return None
    corrected = products * _small_sample_factor(first.users)
    for name, users in first.users_by_sum.items():
        index = USER_SUMS.index(name)
        corrected[index, index] = products[index, index] * _small_sample_factor(users)
    gradient = _gradient(first)
    return float(gradient.dot(corrected).dot(gradient if second is first else _gradient(second)))


def standard_error(variance: float | None) -> float | None:
    return None if variance is None else math.sqrt(max(variance, 0))  # rounding can take it below 0


def _gradient(estimate: Estimate) -> np.ndarray:
    return np.array([estimate.gradient.get(name, 0.0) for name in USER_SUMS])


def _small_sample_factor(users: int) -> float:
    return users / (users - 1)
