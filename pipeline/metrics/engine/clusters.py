"""Stage 5: sum each user's rows, then the products of those sums, from which every error follows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import get_args

import numpy as np
from numba import float64, int64, types

from ...common.buckets import BUCKETS
from ...common.jit import SCORES, array, column, kernel
from ...common.sums import UserSum
from ...common.user_keys import BUCKET_SHIFT
from .plan import Plan, PlanKey, cells_in, weights_in, with_predictions
from .shuffle import BLOCK_ROWS, Note, Piece, bundles, join, records_of
from .slots import Slots

# One user's sums within one cell. B and A are the deviations of `below` from its mean, over the user's
# negatives and positives; the GAUC pair is the user's weight in GAUC, and that weight times their AUC.
NEGATIVE, POSITIVE, B, A, LOSS, GAUC_WEIGHT, GAUC_SUM = range(7)
USER_SUMS: tuple[UserSum, ...] = get_args(UserSum)
SUMS = 7
# Until a user's last row is in, B and A are plain sums, and the GAUC pair and four more places hold counts.
_PAIRS, _ROWS, _LAST_SCORE, _TIED_NEGATIVE, _TIED_POSITIVE, _CHANCES = range(5, 11)
_STATE = 11
# The last axis of `Clusters.counts`.
WITH_NEGATIVES, WITH_POSITIVES, USERS, GAUC_USERS, GAUC_ROWS = range(5)

# A user's weight in GAUC: for each negative, for each positive, and outright.
_GAUC_WEIGHTS = {"impressions": (1.0, 1.0, 0.0), "clicks": (0.0, 1.0, 0.0), "equal": (0.0, 0.0, 1.0)}
_SMALLEST_CHANCE = float(np.finfo(np.float64).eps)  # keeps the loss of a confident miss finite


@dataclass(frozen=True)
class Clusters:
    """One lane's sums over users, by cell."""

    counts: np.ndarray
    sums: np.ndarray
    products: np.ndarray
    buckets: np.ndarray  # `sums` by user bucket

    def __add__(self, other: "Clusters") -> "Clusters":
        return Clusters(
            self.counts + other.counts,
            self.sums + other.sums,
            self.products + other.products,
            self.buckets + other.buckets,
        )


def sum_clusters(
    plans: dict[PlanKey, Plan],
    means: dict[tuple[PlanKey, int], np.ndarray],
    gauc_weights: str,
    key: tuple[PlanKey, int],
    pieces: Iterable[Piece],
) -> Iterator[Note]:
    """Notes are each lane's `Clusters`, and the products between the sums of each pair of lanes."""
    plan_key = key[0]
    plan, slots, user_sums = plans[plan_key], Slots(), {}
    for lane, of_lane in groupby(pieces, lambda piece: 0 if plan_key.counting else piece.order[0]):
        state = np.zeros((0, _STATE))
        for bundle in bundles(of_lane, BLOCK_ROWS):
            records = records_of(join(bundle), plan.dtype if plan_key.counting else plan.ranked_dtype)
            views = [slots.of(records["user"], cells_in(records, view)) for view in range(plan.views + 1)]
            state = _padded(state, slots.count)
            if plan_key.counting:
                _count(views[0], records["label"], weights_in(records), state)
            else:
                _add_ranked(records, views, plan, state)
        bucket_cells = plan.cell_count if any(plan.pair_cells.values()) else 1
        clusters = Clusters(
            np.zeros((plan.cell_count, 5), np.int64),
            np.zeros((plan.cell_count, SUMS)),
            np.zeros((plan.cell_count, SUMS, SUMS)),
            np.zeros((bucket_cells, BUCKETS, SUMS)),
        )
        mean = np.zeros((1, 2)) if plan_key.counting else means[plan_key, lane]
        _finish(state, slots.cells, mean, _GAUC_WEIGHTS[gauc_weights], clusters.counts)
        _sum(
            state, slots.users, slots.cells, BUCKET_SHIFT, clusters.sums, clusters.products, clusters.buckets
        )
        yield Note((plan_key, lane), clusters)
        if plan.pair_cells:
            user_sums[lane] = state[:, :SUMS]
    for (first, second), cell in plan.pair_cells.items():
        if first in user_sums and second in user_sums:
            # A slot that only the later lane has seen adds nothing.
            yield Note(
                (plan_key, first, second), _products(user_sums[first], user_sums[second], slots.cells, cell)
            )


def _padded(state: np.ndarray, slots: int) -> np.ndarray:
    if len(state) == slots:
        return state
    longer = np.zeros((slots, _STATE))
    longer[: len(state)] = state
    longer[len(state) :, _CHANCES] = 1
    return longer


def _add_ranked(records: np.ndarray, views: list[np.ndarray], plan: Plan, state: np.ndarray) -> None:
    scores, predicted = with_predictions(records["score"], plan)
    labels, weights, negative_weight = records["label"], weights_in(records), 1 / plan.task.kept
    for view, slots in enumerate(views):
        below = records[f"below:{view}"]
        _add_rows(slots, below, scores, predicted, labels, weights, negative_weight, state.reshape(-1))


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
    below: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    negative_weight: float,
    state: np.ndarray,
) -> None:
    """Rows come in score order, so a user's rightly ordered pairs are counted as the rows pass."""
    for row in range(np.uint64(len(slots))):
        if slots[row] < 0:
            continue
        user = state[np.uint64(slots[row]) * np.uint64(_STATE) :]
        score, label, weight = scores[row], labels[row], weights[row]
        tied_negative = tied_positive = 0.0
        if user[_LAST_SCORE] == score:
            tied_negative, tied_positive = user[_TIED_NEGATIVE], user[_TIED_POSITIVE]
            user[_PAIRS] += weight * (-tied_negative if label else tied_positive) / 2
        user[_LAST_SCORE] = score
        user[_ROWS] += 1
        if label:
            user[_PAIRS] += weight * user[NEGATIVE]
            user[_TIED_NEGATIVE], user[_TIED_POSITIVE] = tied_negative, tied_positive + weight
            user[POSITIVE] += weight
            user[A] += weight * below[row]
            chance = np.float64(predicted[row])
        else:
            user[_TIED_NEGATIVE], user[_TIED_POSITIVE] = tied_negative + weight, tied_positive
            user[NEGATIVE] += weight
            user[B] += weight * below[row]
            chance, weight = 1.0 - predicted[row], weight * negative_weight
        chance = min(max(chance, _SMALLEST_CHANCE), 1 - _SMALLEST_CHANCE)
        # Logarithms are slow, so the chances of unweighted rows are multiplied while that cannot underflow.
        if weight == 1 and user[_CHANCES] > 1e-280:
            user[_CHANCES] *= chance
        else:
            user[LOSS] -= weight * np.log(chance)


@kernel(
    array("float64", 2), array("int16"), array("float64", 2), types.UniTuple(float64, 3), array("int64", 2)
)
def _finish(
    state: np.ndarray,
    cells: np.ndarray,
    means: np.ndarray,
    gauc_weights: tuple[float, float, float],
    counts: np.ndarray,
) -> None:
    """A row that names no user is alone under its key, so it never enters GAUC."""
    per_negative, per_positive, per_user = gauc_weights
    for slot in range(len(state)):
        cell, negative, positive = np.uint16(cells[slot]), state[slot, NEGATIVE], state[slot, POSITIVE]
        in_gauc = (negative > 0) & (positive > 0)
        counts[cell, WITH_NEGATIVES] += negative > 0
        counts[cell, WITH_POSITIVES] += positive > 0
        counts[cell, USERS] += negative + positive > 0
        counts[cell, GAUC_USERS] += in_gauc
        counts[cell, GAUC_ROWS] += in_gauc * int(state[slot, _ROWS])
        weight = in_gauc * (per_negative * negative + per_positive * positive + per_user)
        auc = state[slot, _PAIRS] / max(negative * positive, 1e-300)
        state[slot, GAUC_WEIGHT], state[slot, GAUC_SUM] = weight, weight * auc
        state[slot, B] -= negative * means[cell, 0]
        state[slot, A] -= positive * means[cell, 1]
        state[slot, LOSS] -= np.log(state[slot, _CHANCES])


@kernel(
    *(array("float64", 2), array("uint64"), array("int16"), int64),
    *(array("float64", 2), array("float64", 3), array("float64", 3)),
)
def _sum(
    state: np.ndarray,
    users: np.ndarray,
    cells: np.ndarray,
    bucket_shift: int,
    sums: np.ndarray,
    products: np.ndarray,
    buckets: np.ndarray,
) -> None:
    for slot in range(len(state)):
        cell, user = np.uint16(cells[slot]), state[slot]
        # As a tuple they stay in registers.
        values = (user[0], user[1], user[2], user[3], user[4], user[5], user[6])
        bucket = users[slot] >> np.uint64(bucket_shift)
        for first in range(SUMS):
            sums[cell, first] += values[first]
            if cell < len(buckets):
                buckets[cell, bucket, first] += values[first]
            for second in range(first + 1):
                products[cell, first, second] += values[first] * values[second]
    for cell in range(len(products)):
        for first in range(SUMS):
            for second in range(first):
                products[cell, second, first] = products[cell, first, second]


@kernel(column("float64", 2), column("float64", 2), array("int16"), int64)
def _products(first: np.ndarray, second: np.ndarray, cells: np.ndarray, cell: int) -> np.ndarray:
    products = np.zeros((SUMS, SUMS))
    for slot in range(min(len(first), len(second))):
        if cells[slot] == cell:
            for row in range(SUMS):
                if first[slot, row]:
                    for index in range(SUMS):
                        products[row, index] += first[slot, row] * second[slot, index]
    return products
