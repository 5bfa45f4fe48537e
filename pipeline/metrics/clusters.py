"""Stage 5: sum each user's rows, then the products of those sums, from which every error follows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numba import float64, int64

from .buckets import BUCKETS
from .jit import SCORES, array, column, kernel
from .plan import Plan, PlanKey, cells_in, weights_in, with_predictions
from .shuffle import BLOCK_ROWS, Note, Piece, bundles, join, records_of
from .user_keys import BUCKET_SHIFT

# One user's sums within one cell. B and A are the deviations of `below` from its mean, over the user's
# negatives and positives; the GAUC pair is the user's weight in GAUC, and that weight times their AUC.
NEGATIVE, POSITIVE, B, A, LOSS, GAUC_WEIGHT, GAUC_SUM = range(7)
SUMS = 7
# Until a user's last row is in, the GAUC pair and four more places hold running counts.
_PAIRS, _NAMED_ROWS, _LAST_SCORE, _TIED_NEGATIVE, _TIED_POSITIVE, _CHANCES = range(5, 11)
_STATE = 11
# The last axis of `Clusters.counts`.
WITH_NEGATIVES, WITH_POSITIVES, USERS, GAUC_USERS, GAUC_ROWS = range(5)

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


class _Slots:
    """Numbers the (user, cell) pairs of a shard alike for all lanes, so that lanes can be paired."""

    def __init__(self) -> None:
        self.count = 0
        self.users, self.cells = np.empty(0, np.uint64), np.empty(0, np.int16)
        self._table = np.empty(0, np.int32)

    def of(self, users: np.ndarray, cells: np.ndarray) -> np.ndarray:
        slots = np.empty(len(users), np.int32)
        done = 0
        while True:
            done, self.count = _assign(
                users, cells, done, self._table, self.users, self.cells, self.count, slots
            )
            if done == len(users):
                return slots
            self._grow(len(users))

    def _grow(self, rows: int) -> None:
        room = 4 * len(self.users) or 1 << min(rows.bit_length(), 16)
        users, cells = self.users, self.cells
        self.users, self.cells = np.empty(room, np.uint64), np.empty(room, np.int16)
        self._table = np.full(2 * room, -1, np.int32)
        _assign(users, cells, 0, self._table, self.users, self.cells, 0, np.empty(len(users), np.int32))


def sum_clusters(
    plans: dict[PlanKey, Plan],
    means: dict[tuple[PlanKey, int], np.ndarray],
    gauc_weights: str,
    key: tuple[PlanKey, int],
    pieces: Iterable[Piece],
) -> Iterator[Note]:
    """Notes are each lane's `Clusters`, and the products between the sums of each pair of lanes."""
    plan_key = key[0]
    plan, slots, user_sums = plans[plan_key], _Slots(), {}
    for lane, of_lane in groupby(pieces, lambda piece: 0 if plan_key.counting else piece.order[0]):
        state = np.zeros((0, _STATE))
        for bundle in bundles(of_lane, BLOCK_ROWS):
            records = records_of(join(bundle), plan.dtype if plan_key.counting else plan.ranked_dtype)
            views = [slots.of(records["user"], cells_in(records, view)) for view in range(plan.views + 1)]
            state = _padded(state, slots.count)
            if plan_key.counting:
                _count(views[0], records["label"], weights_in(records), state)
            else:
                _add_ranked(records, views, plan, means[plan_key, lane], state)
        bucket_cells = plan.cell_count if any(plan.pair_cells.values()) else 1
        clusters = Clusters(
            np.zeros((plan.cell_count, 5), np.int64),
            np.zeros((plan.cell_count, SUMS)),
            np.zeros((plan.cell_count, SUMS, SUMS)),
            np.zeros((bucket_cells, BUCKETS, SUMS)),
        )
        _finish(
            state,
            slots.users,
            slots.cells,
            *_GAUC_WEIGHTS[gauc_weights],
            BUCKET_SHIFT,
            *vars(clusters).values(),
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


def _add_ranked(
    records: np.ndarray, views: list[np.ndarray], plan: Plan, means: np.ndarray, state: np.ndarray
) -> None:
    scores, predicted = with_predictions(records["score"], plan)
    shared = (scores, predicted, records["label"], weights_in(records), records["named"])
    for view, slots in enumerate(views):
        _add_rows(
            slots,
            cells_in(records, view),
            records[f"below:{view}"],
            *shared,
            1 / plan.task.kept,
            means,
            state,
        )


@kernel(
    column("uint64"),
    column("int16"),
    int64,
    array("int32"),
    array("uint64"),
    array("int16"),
    int64,
    array("int32"),
)
def _assign(
    users: np.ndarray,
    cells: np.ndarray,
    start: int,
    table: np.ndarray,
    slot_users: np.ndarray,
    slot_cells: np.ndarray,
    count: int,
    slots: np.ndarray,
) -> tuple[int, int]:
    """Open addressing. Stops when the slots run out, and gives the rows done and the slots in use."""
    mask = np.uint64(len(table) - 1)
    for row in range(np.uint64(start), np.uint64(len(users))):
        user, cell, fresh = users[row], cells[row], np.uint32(count)
        if cell < 0:
            slots[row] = -1
            continue
        if count == len(slot_users):
            return int(row), count
        # The next free slot is filled first, and an empty place stands for it, so a new user takes no branch.
        slot_users[fresh], slot_cells[fresh] = user, cell
        place = (user + np.uint64(cell) * np.uint64(0x9E3779B1)) & mask
        while True:
            slot = min(np.uint32(table[place]), fresh)
            if (slot_users[slot] == user) & (slot_cells[slot] == cell):
                break
            place = (place + np.uint64(1)) & mask
        table[place] = slots[row] = slot
        count += slot == fresh
    return len(users), count


@kernel(array("int32"), column("uint8"), column("float64"), array("float64", 2))
def _count(slots: np.ndarray, labels: np.ndarray, weights: np.ndarray, state: np.ndarray) -> None:
    for row in range(len(slots)):
        state[slots[row], labels[row]] += weights[row]


@kernel(
    *(array("int32"), column("int16"), column("float64"), SCORES, SCORES, column("uint8"), column("float64")),
    *(column("boolean"), float64, array("float64", 2), array("float64", 2)),
)
def _add_rows(
    slots: np.ndarray,
    cells: np.ndarray,
    below: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    named: np.ndarray,
    negative_weight: float,
    means: np.ndarray,
    state: np.ndarray,
) -> None:
    """Rows come in score order, so a user's rightly ordered pairs are counted as the rows pass."""
    for row in range(len(slots)):
        if slots[row] < 0:
            continue
        slot, label, weight = np.uint32(slots[row]), labels[row], weights[row]
        positive = weight * label
        negative = weight - positive
        tied = state[slot, _LAST_SCORE] == scores[row]
        tied_negative, tied_positive = state[slot, _TIED_NEGATIVE] * tied, state[slot, _TIED_POSITIVE] * tied
        state[slot, _PAIRS] += (
            positive * (state[slot, NEGATIVE] - tied_negative / 2) + negative * tied_positive / 2
        )
        state[slot, _TIED_NEGATIVE], state[slot, _TIED_POSITIVE] = (
            tied_negative + negative,
            tied_positive + positive,
        )
        state[slot, _LAST_SCORE] = scores[row]
        state[slot, _NAMED_ROWS] += named[row]
        state[slot, np.uint8(NEGATIVE + label)] += weight
        state[slot, np.uint8(B + label)] += weight * (below[row] - means[np.uint16(cells[row]), label])
        chance = min(max(abs(1.0 - label - predicted[row]), _SMALLEST_CHANCE), 1 - _SMALLEST_CHANCE)
        loss_weight = positive + negative * negative_weight
        # Logarithms are slow, so the chances of unweighted rows are multiplied while that cannot underflow.
        if loss_weight == 1 and state[slot, _CHANCES] > 1e-280:
            state[slot, _CHANCES] *= chance
        else:
            state[slot, LOSS] -= loss_weight * np.log(chance)


@kernel(
    *[
        array("float64", 2),
        array("uint64"),
        array("int16"),
        float64,
        float64,
        float64,
        int64,
    ],
    *[array("int64", 2), array("float64", 2), array("float64", 3), array("float64", 3)],
)
def _finish(
    state: np.ndarray,
    users: np.ndarray,
    cells: np.ndarray,
    per_negative: float,
    per_positive: float,
    per_user: float,
    bucket_shift: int,
    counts: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
    buckets: np.ndarray,
) -> None:
    for slot in range(len(state)):
        cell, negative, positive = np.uint16(cells[slot]), state[slot, NEGATIVE], state[slot, POSITIVE]
        in_gauc = (state[slot, _NAMED_ROWS] > 0) & (negative > 0) & (positive > 0)
        counts[cell, WITH_NEGATIVES] += negative > 0
        counts[cell, WITH_POSITIVES] += positive > 0
        counts[cell, USERS] += negative + positive > 0
        counts[cell, GAUC_USERS] += in_gauc
        counts[cell, GAUC_ROWS] += in_gauc * int(state[slot, _NAMED_ROWS])
        weight = in_gauc * (per_negative * negative + per_positive * positive + per_user)
        auc = state[slot, _PAIRS] / max(negative * positive, 1e-300)
        state[slot, GAUC_WEIGHT], state[slot, GAUC_SUM] = weight, weight * auc
        state[slot, LOSS] -= np.log(state[slot, _CHANCES])
    for slot in range(len(state)):
        cell, user = np.uint16(cells[slot]), state[slot]
        # As a tuple they stay in registers.
        values = (user[0], user[1], user[2], user[3], user[4], user[5], user[6])
        bucket = users[slot] >> np.uint64(bucket_shift)
        for first in range(SUMS):
            sums[cell, first] += values[first]
            if cell < len(buckets):
                buckets[cell, bucket, first] += values[first]
            for second in range(SUMS):
                products[cell, first, second] += values[first] * values[second]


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
