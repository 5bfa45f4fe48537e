"""A cell's figures and their errors, from the sums over its rows and users.

Each figure has a gradient over a user's sums. Its product with those sums is that user's influence on the
figure, so variances and covariances are quadratic forms in the stored products.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..common.buckets import pack
from .engine import clusters as c
from .engine.clusters import Clusters
from .engine.rank import BELOW, PREDICTED, ROWS, Ranks


class Estimate(NamedTuple):
    value: float
    gradient: np.ndarray
    # Small-sample factors for the products of sums; None when there are too few users for an error.
    correction: np.ndarray | float | None

    def covariance(self, other: "Estimate", products: np.ndarray) -> float | None:
        if self.correction is None:
            return None
        return float(self.gradient @ (products * self.correction) @ other.gradient)


def root(variance: float | None) -> float | None:
    return None if variance is None else math.sqrt(max(variance, 0))


def _gradient(slopes: dict[int, float]) -> np.ndarray:
    return np.array([slopes.get(index, 0.0) for index in range(c.SUMS)])


def _unbiased(users: int) -> float | None:
    return users / (users - 1) if users > 1 else None


@dataclass
class Cell:
    """A set of rows, whether or not they were ranked."""

    clusters: Clusters
    index: int
    kept: float  # the share of negatives that the log keeps
    has_users: bool

    def __post_init__(self) -> None:
        self.counts: list[int] = self.clusters.counts[self.index].tolist()
        self.sums: list[float] = self.clusters.sums[self.index].tolist()
        self.products = self.clusters.products[self.index]
        self.positive, self.negative = self.sums[c.POSITIVE], self.sums[c.NEGATIVE]
        self.weight = self.positive + self.negative / self.kept

    @cached_property
    def rate(self) -> Estimate:
        """By the delta method; without users, that is the binomial error."""
        rate = self.positive / self.weight
        slopes = {c.POSITIVE: (1 - rate) / self.weight, c.NEGATIVE: -rate / self.kept / self.weight}
        return Estimate(rate, _gradient(slopes), _unbiased(self.counts[c.USERS]) if self.has_users else 1.0)

    def error(self, estimate: Estimate | None) -> float | None:
        return None if estimate is None else root(estimate.covariance(estimate, self.products))

    def influence(self, estimate: Estimate) -> np.ndarray:
        return self.clusters.buckets[self.index] @ estimate.gradient

    def buckets(self, estimate: Estimate | None) -> bytes | None:
        return pack(self.influence(estimate)) if estimate and self.has_users else None


@dataclass
class RankedCell(Cell):
    ranks: Ranks

    def __post_init__(self) -> None:
        super().__post_init__()
        self._negatives, self._positives = self.ranks.sums[self.index].tolist()
        self.positive_rows = int(self._positives[ROWS])
        self.rows = self.positive_rows + int(self._negatives[ROWS])
        self.low, self.high = float(self.ranks.low[self.index]), float(self.ranks.high[self.index])
        self.probabilities = self.low >= 0 and self.high <= 1
        self.predicted = self._positives[PREDICTED] + self._negatives[PREDICTED] / self.kept

    @cached_property
    def auc(self) -> Estimate | None:
        """With DeLong's error, clustered as Obuchowski (1997) does."""
        pairs = self.positive * self.negative
        if not pairs:
            return None
        negatives, positives, users = map(_unbiased, self.counts[: c.USERS + 1])
        correction = None
        if negatives and positives:
            correction = np.full((c.SUMS, c.SUMS), users)
            correction[c.A, c.A], correction[c.B, c.B] = positives, negatives
        # A negative with more positives below it is worse placed, hence the sign.
        gradient = _gradient({c.A: 1 / pairs, c.B: -1 / pairs})
        return Estimate(min(self._positives[BELOW] / pairs, 1.0), gradient, correction)

    @cached_property
    def gauc(self) -> Estimate | None:
        weight = self.sums[c.GAUC_WEIGHT]
        if not weight or not self.has_users:
            return None
        gauc = min(self.sums[c.GAUC_SUM] / weight, 1.0)
        gradient = _gradient({c.GAUC_SUM: 1 / weight, c.GAUC_WEIGHT: -gauc / weight})
        return Estimate(gauc, gradient, _unbiased(self.counts[c.GAUC_USERS]))

    @cached_property
    def ne(self) -> Estimate | None:
        rate = self.rate.value
        if not self.probabilities or not 0 < rate < 1:
            return None
        per_positive, per_negative = -math.log(rate), -math.log1p(-rate) / self.kept
        entropy = self.positive * per_positive + self.negative * per_negative
        ne = self.sums[c.LOSS] / entropy
        slopes = {c.LOSS: 1, c.POSITIVE: -ne * per_positive, c.NEGATIVE: -ne * per_negative}
        return Estimate(ne, _gradient(slopes) / entropy, _unbiased(self.counts[c.USERS]))
