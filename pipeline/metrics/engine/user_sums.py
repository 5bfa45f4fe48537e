"""Stage 5: sum each user's rows, then the products of those sums, from which every error follows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import get_args

import numpy as np
from numba import float64, int64, types

from ...common.buckets import BUCKETS
from ...common.jit import SCORES, array, column, kernel
from ...common.sums import UserCounts, UserSum
from ...common.user_keys import BUCKET_SHIFT
from .blocks import Piece, Subtotal, bundles, join, records_of
from .sort_plan import ALL_ROWS, PlanKey, SortPlan, segments_in, weights_in, with_predictions
from .user_index import UserIndex

USER_SUMS: tuple[UserSum, ...] = get_args(UserSum)
# A user has a row of state for each segment. It ends up holding those sums, in that order.
_SUMS = 7
_NEGATIVES, _POSITIVES, _NEGATIVE_PLACEMENTS, _POSITIVE_PLACEMENTS, _LOSS, _GAUC_WEIGHT, _WEIGHTED_AUC = (
    range(_SUMS)
)
# Until the user's last row is in, the two places of GAUC and four more hold running values.
_STATE = 11
_ORDERED_PAIRS, _ROWS, _LAST_SCORE, _TIED_NEGATIVES, _TIED_POSITIVES, _LIKELIHOOD = range(
    _GAUC_WEIGHT, _STATE
)
# The fields of `UserCounts`.
_WITH_NEGATIVES, _WITH_POSITIVES, _USERS, _WITH_BOTH, _ROWS_WITH_BOTH = range(len(UserCounts._fields))

# A user's weight in GAUC: for each negative, for each positive, and outright.
_GAUC_WEIGHTS = {"impressions": (1.0, 1.0, 0.0), "clicks": (0.0, 1.0, 0.0), "equal": (0.0, 0.0, 1.0)}
_SMALLEST_CHANCE = float(np.finfo(np.float64).eps)  # keeps the loss of a confident miss finite
_SMALLEST_LIKELIHOOD = 1e-280  # times the smallest chance, it is still a normal float
_SMALLEST_DIVISOR = 1e-300  # gives a user without pairs the AUC 0, with no branch


@dataclass(frozen=True)
class UserSums:
    """One model's sums over users. The first axis of each is the segment."""

    counts: np.ndarray  # as in `UserCounts`
    sums: np.ndarray  # as in `USER_SUMS`
    products: np.ndarray  # of each two of a user's sums
    buckets: np.ndarray  # `sums` by user bucket; of the first segment alone, unless pairs need others

    def __add__(self, other: "UserSums") -> "UserSums":
        return UserSums(
            self.counts + other.counts,
            self.sums + other.sums,
            self.products + other.products,
            self.buckets + other.buckets,
        )


def sum_users(
    plans: dict[PlanKey, SortPlan],
    mean_placements: dict[tuple[PlanKey, int], np.ndarray],
    gauc_weights: str,
    key: tuple[PlanKey, int],
    pieces: Iterable[Piece],
) -> Iterator[Subtotal]:
    """Works on one shard. Subtotals are each model's `UserSums`, and the products for each pair of models."""
    plan_key = key[0]
    plan, index, by_model = plans[plan_key], UserIndex(), {}
    for model, of_model in groupby(pieces, lambda piece: piece.order[0]):
        state = np.zeros((0, _STATE))
        for bundle in bundles(of_model, plan.bundle_rows):
            state = _with_ranked(records_of(join(bundle), plan.ranked_dtype), plan, index, state)
        sums = _summed(state, index, plan, mean_placements[plan_key, model], gauc_weights)
        yield Subtotal((plan_key, model), sums)
        if plan.pair_segments:
            by_model[model] = state[:, :_SUMS]
    for (first, second), segment in plan.pair_segments.items():
        if first in by_model and second in by_model:
            products = _pair_products(by_model[first], by_model[second], index.segments, segment)
            yield Subtotal((plan_key, first, second), products)


def count_users(plan: SortPlan, pieces: Iterable[Piece]) -> UserSums:
    """For a shard of rows that were not ranked. Only the sums of each class's weight mean anything."""
    index, state = UserIndex(), np.zeros((0, _STATE))
    for bundle in bundles(pieces, plan.bundle_rows):
        records = records_of(join(bundle), plan.dtype)
        slots = index.slots_of(records["user"], segments_in(records, 0))
        state = _padded(state, index.count)
        _count(slots, records["label"], weights_in(records), state)
    return _summed(state, index, plan, np.zeros((1, 2)), "impressions")


def _with_ranked(records: np.ndarray, plan: SortPlan, index: UserIndex, state: np.ndarray) -> np.ndarray:
    """The users' state, with these records added."""
    by_slicing = [
        index.slots_of(records["user"], segments_in(records, each)) for each in range(plan.slicing_count)
    ]
    state = _padded(state, index.count)
    scores, predicted = with_predictions(records["score"], plan)
    labels, weights, negative_weight = records["label"], weights_in(records), 1 / plan.task.sampling_rate
    for slicing, slots in enumerate(by_slicing):
        placements = records[f"placement:{slicing}"]
        _add_rows(slots, placements, scores, predicted, labels, weights, negative_weight, state.reshape(-1))
    return state


def _padded(state: np.ndarray, slots: int) -> np.ndarray:
    if len(state) == slots:
        return state
    longer = np.zeros((slots, _STATE))
    longer[: len(state)] = state
    longer[len(state) :, _LIKELIHOOD] = 1
    return longer


def _summed(
    state: np.ndarray, index: UserIndex, plan: SortPlan, mean_placements: np.ndarray, gauc_weights: str
) -> UserSums:
    """Turns each user's state into their sums, in place, and adds those up."""
    segments = plan.segment_count
    has_own_segments = any(segment != ALL_ROWS for segment in plan.pair_segments.values())
    total = UserSums(
        np.zeros((segments, len(UserCounts._fields)), np.int64),
        np.zeros((segments, _SUMS)),
        np.zeros((segments, _SUMS, _SUMS)),
        np.zeros((segments if has_own_segments else 1, BUCKETS, _SUMS)),
    )
    _finish(state, index.segments, mean_placements, _GAUC_WEIGHTS[gauc_weights], total.counts)
    _sum(state, index.users, index.segments, BUCKET_SHIFT, total.sums, total.products, total.buckets)
    return total


@kernel(array("int32"), column("uint8"), column("float64"), array("float64", 2))
def _count(slots: np.ndarray, labels: np.ndarray, weights: np.ndarray, state: np.ndarray) -> None:
    for row in range(len(slots)):
        state[slots[row], labels[row]] += weights[row]


@kernel(
    *(array("int32"), column("float64"), SCORES, SCORES, column("uint8"), column("float64")),
    *(float64, array("float64")),
)
def _add_rows(
    slots: np.ndarray,
    placements: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    negative_weight: float,
    state: np.ndarray,
) -> None:
    """Rows come in score order, so a user's rightly ordered pairs are counted as the rows pass.

    A positive is paired with all the user's negatives so far, and then ties are corrected to a half.
    """
    for row in range(np.uint64(len(slots))):
        if slots[row] < 0:
            continue
        user = state[np.uint64(slots[row]) * np.uint64(_STATE) :]
        score, label, weight = scores[row], labels[row], weights[row]
        tied_negative = tied_positive = 0.0
        if user[_LAST_SCORE] == score:
            tied_negative, tied_positive = user[_TIED_NEGATIVES], user[_TIED_POSITIVES]
            user[_ORDERED_PAIRS] += weight * (-tied_negative if label else tied_positive) / 2
        user[_LAST_SCORE] = score
        user[_ROWS] += 1
        if label:
            user[_ORDERED_PAIRS] += weight * user[_NEGATIVES]
            user[_TIED_NEGATIVES], user[_TIED_POSITIVES] = tied_negative, tied_positive + weight
            user[_POSITIVES] += weight
            user[_POSITIVE_PLACEMENTS] += weight * placements[row]
            chance = np.float64(predicted[row])
        else:
            user[_TIED_NEGATIVES], user[_TIED_POSITIVES] = tied_negative + weight, tied_positive
            user[_NEGATIVES] += weight
            user[_NEGATIVE_PLACEMENTS] += weight * placements[row]
            chance, weight = 1.0 - predicted[row], weight * negative_weight
        chance = min(max(chance, _SMALLEST_CHANCE), 1 - _SMALLEST_CHANCE)
        # Logarithms are slow, so the chances of unweighted rows are multiplied while that cannot underflow.
        if weight == 1 and user[_LIKELIHOOD] > _SMALLEST_LIKELIHOOD:
            user[_LIKELIHOOD] *= chance
        else:
            user[_LOSS] -= weight * np.log(chance)


@kernel(
    array("float64", 2), array("int16"), array("float64", 2), types.UniTuple(float64, 3), array("int64", 2)
)
def _finish(
    state: np.ndarray,
    segments: np.ndarray,
    mean_placements: np.ndarray,
    gauc_weights: tuple[float, float, float],
    counts: np.ndarray,
) -> None:
    """A row that names no user is alone under its key, so it never enters GAUC."""
    per_negative, per_positive, per_user = gauc_weights
    for slot in range(len(state)):
        segment, negative, positive = (
            np.uint16(segments[slot]),
            state[slot, _NEGATIVES],
            state[slot, _POSITIVES],
        )
        in_gauc = (negative > 0) & (positive > 0)
        counts[segment, _WITH_NEGATIVES] += negative > 0
        counts[segment, _WITH_POSITIVES] += positive > 0
        counts[segment, _USERS] += negative + positive > 0
        counts[segment, _WITH_BOTH] += in_gauc
        counts[segment, _ROWS_WITH_BOTH] += in_gauc * int(state[slot, _ROWS])
        weight = in_gauc * (per_negative * negative + per_positive * positive + per_user)
        auc = state[slot, _ORDERED_PAIRS] / max(negative * positive, _SMALLEST_DIVISOR)
        state[slot, _GAUC_WEIGHT], state[slot, _WEIGHTED_AUC] = weight, weight * auc
        state[slot, _NEGATIVE_PLACEMENTS] -= negative * mean_placements[segment, 0]
        state[slot, _POSITIVE_PLACEMENTS] -= positive * mean_placements[segment, 1]
        state[slot, _LOSS] -= np.log(state[slot, _LIKELIHOOD])


@kernel(
    *(array("float64", 2), array("uint64"), array("int16"), int64),
    *(array("float64", 2), array("float64", 3), array("float64", 3)),
)
def _sum(
    state: np.ndarray,
    users: np.ndarray,
    segments: np.ndarray,
    bucket_shift: int,
    sums: np.ndarray,
    products: np.ndarray,
    buckets: np.ndarray,
) -> None:
    for slot in range(len(state)):
        segment, user = np.uint16(segments[slot]), state[slot]
        # As a tuple, the sums stay in registers.
        values = (user[0], user[1], user[2], user[3], user[4], user[5], user[6])
        bucket = users[slot] >> np.uint64(bucket_shift)
        for first in range(_SUMS):
            sums[segment, first] += values[first]
            if segment < len(buckets):
                buckets[segment, bucket, first] += values[first]
            for second in range(first + 1):
                products[segment, first, second] += values[first] * values[second]
    for segment in range(len(products)):  # the other half, by symmetry
        for first in range(_SUMS):
            for second in range(first):
                products[segment, second, first] = products[segment, first, second]


@kernel(column("float64", 2), column("float64", 2), array("int16"), int64)
def _pair_products(first: np.ndarray, second: np.ndarray, segments: np.ndarray, segment: int) -> np.ndarray:
    products = np.zeros((_SUMS, _SUMS))
    for slot in range(min(len(first), len(second))):  # a user whom one model never saw adds nothing
        if segments[slot] == segment:
            for row in range(_SUMS):
                if first[slot, row]:
                    for index in range(_SUMS):
                        products[row, index] += first[slot, row] * second[slot, index]
    return products
