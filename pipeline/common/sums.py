"""What the engine sums over a set of rows, and what a metric's formula makes of those sums.

A formula gives the metric's value and its gradient with respect to the sums. The engine also knows each
user's part of every sum, so the gradient is all that it needs for user-clustered errors, paired differences
and buckets (the delta method; see `metrics/segment.py`).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from .phrase import Phrase

if TYPE_CHECKING:
    import numpy as np

# The sums that are taken for each user. All use row weights; only `loss` undoes negative sampling.
UserSum = Literal[
    "negatives",
    "positives",
    # A row's placement is the weight of the other class that scores below it, a tie counting half.
    # These two are taken about their class's mean, so over all users they add up to 0.
    "negative_placements",
    "positive_placements",
    "loss",  # -log of the predicted chance of the label
    "gauc_weight",  # as the setting `gauc_weights` says; 0 for a user who lacks a class
    "weighted_user_auc",  # that weight times the user's own AUC
]


class UserCounts(NamedTuple):
    """A row that names no user counts as a user of its own."""

    with_negatives: int
    with_positives: int
    total: int
    with_both: int
    rows_with_both: int  # the rows of the users who have both classes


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
    users: UserCounts
    has_users: bool
    has_probabilities: bool  # every score lies in [0, 1]
    sampling_rate: float  # the share of negatives that the log keeps
    totals: Mapping[UserSum, float]
    ordered_pairs: float  # the weight of the pairs whose positive outscores its negative; a tie counts half
    weight: float  # of all rows, with negative sampling undone
    predicted: float  # the weighted sum of predictions, likewise

    def over_positives(self, term: ThresholdTerm) -> float:
        """The weighted sum, over the positives, of a metric's `threshold_term` at each one's own score."""
        ...


@dataclass(frozen=True)
class Estimate:
    """A metric's value and, if it has an error, what that follows from."""

    value: float
    gradient: Mapping[UserSum, float] = field(default_factory=dict)
    # A variance over K users is scaled by K / (K - 1). A sum that only some users have may give its own K.
    users: int = 0
    users_by_sum: Mapping[UserSum, int] = field(default_factory=dict)
    if_too_few_users: Phrase | None = None  # the reason for a null error, should any K be under 2


# Reasons that several metrics share. Those that give the same one are named in one sentence.
NOT_PROBABILITIES = Phrase("metrics.not_probabilities")


def one_class(sums: Sums) -> Phrase:
    return Phrase("metrics.no_negatives" if sums.totals["positives"] else "metrics.no_positives")


def has_both_classes(sums: Sums) -> bool:
    return sums.totals["positives"] * sums.totals["negatives"] > 0


def class_of_one(sums: Sums) -> Phrase:
    return Phrase("metrics.class_of_one_user" if sums.has_users else "metrics.class_of_one_row")
