"""What the engine sums over a set of rows, and what a metric's formula makes of those sums.

A formula gives the metric's value and its gradient with respect to one family of sums. The engine also knows
each user's part of every sum, so the gradient is all that it needs for user-clustered errors, paired
differences and buckets (the delta method; see `metrics/segment.py`).

Where a row names no user, its request stands in for one, or else the row itself.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from .phrase import Phrase

if TYPE_CHECKING:
    import numpy as np


class Family(NamedTuple):
    """Sums that are taken for each user, and whose covariances are kept. All use row weights."""

    name: str
    sums: tuple[str, ...]  # at most four
    outcome: str | None = None


# `loss` is -log of the predicted chance of the label. It alone undoes negative sampling.
CLASSES = Family("classes", ("negatives", "positives", "loss", "rows"))
# Of the users, or the requests, that have both classes. Each has a `weight`, as `gauc_weights` says.
WITHIN_USERS = Family("within users", ("weight", "weighted_auc", "rows"))
WITHIN_REQUESTS = Family("within requests", WITHIN_USERS.sums)
NDCG = Family("ndcg", ("requests", "ndcg"))
# An online rate, or an amount per impression, with negative sampling undone.
RATIO = Family("ratio", ("events", "trials"))


def placements(outcome: str | None = None) -> Family:
    """A row's placement is the weight of the other class that scores above it, a tie counting half.

    With an outcome, each positive weighs its amount, and one user's share of the total may be large. Their
    placements then pull the mean towards themselves, so their positives are divided by 1 - share, as in a
    jackknife.
    """
    return Family(
        "placements", ("negative_placements", "negatives", "positive_placements", "positives"), outcome
    )


def shares(outcome: str) -> Family:
    """Each user's share of the amount that the positives have."""
    return Family("shares", ("squared",), outcome)


class Pairs(NamedTuple):
    """Of a positive and a negative, by weight."""

    ordered: float  # those whose positive scores higher; a tie counts half
    positives: float
    negatives: float

    @property
    def total(self) -> float:
        return self.positives * self.negatives


class Totals(NamedTuple):
    """One family's sums over all users."""

    of: Mapping[str, float]
    of_squares: Mapping[str, float]
    users_with: Mapping[str, int]  # how many have a sum other than 0
    users: int  # how many have any


class Thresholds(NamedTuple):
    """The weight of each class that scores at least t, at some of the scores t that positives have.

    Negative sampling is undone. The thresholds come in no set order, a part of the log at a time.
    """

    true_positives: np.ndarray
    false_positives: np.ndarray


ThresholdTerm = Callable[[Thresholds], "np.ndarray"]  # a value for each threshold


class Sums(Protocol):
    """One model's scored rows: all of a day's, a slice's, or those that another model has scored too."""

    rows: int
    has_users: bool
    has_requests: bool
    outcomes: tuple[str, ...]  # those whose amounts the rows have
    has_probabilities: bool  # every score lies in [0, 1]
    sampling_rate: float  # the share of negatives that the log keeps
    positives: float
    negatives: float
    weight: float  # of all rows, with negative sampling undone
    predicted: float  # the weighted sum of predictions, likewise

    def totals(self, family: Family) -> Totals: ...

    def pairs(self, outcome: str | None) -> Pairs:
        """With an outcome, each positive weighs its amount."""
        ...

    def over_positives(self, term: ThresholdTerm) -> float:
        """The weighted sum, over the positives, of a metric's `threshold_term` at each one's own score."""
        ...


@dataclass(frozen=True)
class Estimate:
    """A metric's value and, if it has an error, what that follows from."""

    value: float
    family: Family = CLASSES
    gradient: Mapping[str, float] = field(default_factory=dict)
    # A variance over K users is scaled by K / (K - 1). Sums that only some users have may give their own K.
    users: int = 0
    users_by_sums: Mapping[tuple[str, ...], int] = field(default_factory=dict)
    degrees: float | None = None  # of freedom, if few: the error is widened from the normal to Student's t
    if_too_few_users: Phrase | None = None  # the reason for a null error, should any K be under 2


# Reasons that several metrics share. Those that give the same one are named in one sentence.
NOT_PROBABILITIES = Phrase("metrics.not_probabilities")


def one_class(sums: Sums) -> Phrase:
    return Phrase("metrics.no_negatives" if sums.positives else "metrics.no_positives")


def has_both_classes(sums: Sums) -> bool:
    return sums.positives > 0 and sums.negatives > 0


def class_of_one(sums: Sums) -> Phrase:
    if sums.has_users:
        return Phrase("metrics.class_of_one_user")
    return Phrase("metrics.class_of_one_request" if sums.has_requests else "metrics.class_of_one_row")


def weighted_mean(sums: Sums, family: Family, total: str, weight: str, if_too_few_users: Phrase) -> Estimate:
    """The ratio of two of the family's sums, for a mean of values that are at most 1."""
    totals = sums.totals(family)
    mean = min(totals.of[total] / totals.of[weight], 1.0)
    gradient = {total: 1 / totals.of[weight], weight: -mean / totals.of[weight]}
    return Estimate(mean, family, gradient, totals.users, if_too_few_users=if_too_few_users)


def mean_over_requests(sums: Sums, family: Family, total: str, weight: str) -> Estimate | Phrase:
    """Over those that have both classes."""
    if not has_both_classes(sums):
        return one_class(sums)
    if not sums.has_requests:
        return Phrase("metrics.no_requests")
    if not sums.totals(family).users:
        return Phrase("metrics.no_request_with_both_classes")
    too_few = "one_user_with_such_requests" if sums.has_users else "one_request_with_both_classes"
    return weighted_mean(sums, family, total, weight, Phrase(f"metrics.{too_few}"))
