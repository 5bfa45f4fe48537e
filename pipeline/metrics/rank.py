"""Stage 4: the one sort. Each row learns the weight of the other class below it, and goes to its user."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numba import int64, types

from .clusters import sum_clusters
from .jit import array, column, kernel
from .plan import Plan, PlanKey, predictions, weights_in
from .shuffle import Note, Parcel, Piece, deal, join, records_of, words_of
from .user_keys import shards_of

CURVE_BINS = 100
# Where each bin ends along the ROC curve, from 0 to 1: finer at the top, where rankers are used.
_STEPS = np.linspace(1, 0, CURVE_BINS + 1)[1:-1]
_BIN_ENDS = np.append(1 - (_STEPS + 2 * _STEPS**2) / 3, np.inf)

# The last axis of `Ranks.sums` and of `Ranks.bins`.
ROWS, BELOW, PREDICTED = range(3)
NEGATIVES, POSITIVES, BIN_PREDICTED = range(3)


@dataclass(frozen=True)
class Ranks:
    """One lane's sums over rows."""

    sums: np.ndarray  # by cell and class
    low: np.ndarray  # by cell
    high: np.ndarray
    bins: np.ndarray  # by curve bin, for cell 0
    bin_low: np.ndarray

    def __add__(self, other: "Ranks") -> "Ranks":
        return Ranks(
            self.sums + other.sums,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.bins + other.bins,
            np.minimum(self.bin_low, other.bin_low),
        )


def offsets_of(totals: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The weight that each range must count as lying below it, by range, cell and class."""
    if not len(edges):
        return np.zeros_like(totals)
    # Ranges that share one heavy tie all take its middle: what they do not hold of it counts half.
    flat = np.concatenate([[False], edges[1:] == edges[:-1], [False]])
    first = np.flatnonzero(~(flat & np.roll(flat, 1)))
    merged = np.add.reduceat(totals, first)
    below = np.cumsum(merged, axis=0) - merged
    member = np.searchsorted(first, np.arange(len(totals)), "right") - 1
    return below[member] + (merged[member] - totals) / 2


def rank(
    plans: dict[PlanKey, Plan],
    offsets: dict[tuple[PlanKey, int], np.ndarray],
    totals: dict[tuple[PlanKey, int], np.ndarray],
    key: tuple[PlanKey, int, int],
    pieces: Iterable[Piece],
) -> Iterator[Parcel | Note]:
    plan_key, lane, index = key
    plan = plans[plan_key]
    if plan_key.counting:
        yield from sum_clusters(plans, {}, "impressions", (plan_key, index), pieces)
        return
    records, scores = _sorted(join(list(pieces)), plan)
    labels, weights = records["label"], weights_in(records)
    ranks = Ranks(
        np.zeros((plan.cell_count, 2, 3)),
        np.full(plan.cell_count, np.inf),
        np.full(plan.cell_count, -np.inf),
        np.zeros((CURVE_BINS, 3)),
        np.full(CURVE_BINS, np.inf),
    )
    predicted, below = predictions(scores, plan), offsets[plan_key, lane][index]
    _place(
        scores,
        predicted,
        labels,
        weights,
        records["cells"],
        below.copy(),
        records["below"],
        ranks.sums,
        ranks.low,
        ranks.high,
    )
    class_weights = np.array([1 / plan.task.kept, 1])
    _bin(
        scores,
        predicted,
        labels,
        weights,
        below[0],
        totals[plan_key, lane][0],
        class_weights,
        _BIN_ENDS,
        ranks.bins,
        ranks.bin_low,
    )
    yield Note((plan_key, lane), ranks)
    used, starts, words = deal(records, shards_of(records["user"], plan.shard_count), plan.shard_count)
    # Ranges reach a shard in order, so each user's rows arrive sorted, which is all that GAUC needs.
    yield Parcel([(plan_key, shard) for shard in used], starts, (lane, index), words)


def _sorted(words: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """The records in score order, with room for their ranks, and their scores."""
    scores = records_of(words, plan.dtype)["score"].astype(np.float64)
    # Sorting values is several times faster than argsort, so the row number rides in the lowest bits.
    row_bits = (1 << len(scores).bit_length()) - 1
    order = _sort_keys(scores.view(np.int64), row_bits)
    order.sort()
    order &= row_bits
    scores = scores.take(order)
    if (scores[1:] < scores[:-1]).any():  # float64 scores that differ in those bits alone; this is quick
        mended = scores.argsort(kind="stable")
        order, scores = order[mended], scores[mended]
    records = np.empty(len(order), plan.ranked_dtype)
    _gather(words, order, words_of(records))
    return records, scores


@kernel(array("int64"), int64)
def _sort_keys(bits: np.ndarray, row_bits: int) -> np.ndarray:
    keys = np.empty(len(bits), np.int64)
    for row in range(len(bits)):
        # As integers, negative floats run backwards.
        keys[row] = ((bits[row] ^ ((bits[row] >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~row_bits) | row
    return keys


@kernel(array("uint64", 2), array("int64"), array("uint64", 2))
def _gather(words: np.ndarray, order: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(order)):
        source = np.uint64(order[row])
        target[row, 0], target[row, 1] = words[source, 0], words[source, 1]
        for word in range(2, words.shape[1]):
            target[row, word] = words[source, word]


@kernel(
    *[array("float64"), array("float64"), column("uint8"), column("float64"), column("int16", 2)],
    *[array("float64", 2), types.float64[:, :], array("float64", 3), array("float64"), array("float64")],
)
def _place(
    scores: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    seen: np.ndarray,
    below: np.ndarray,
    sums: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    """A tie counts half: a row takes the mean of the weight seen before its run of equal scores and after it."""
    for view in range(cells.shape[1]):
        start = 0
        while start < len(scores):
            score, end = scores[start], start + 1
            while end < len(scores) and scores[end] == score:
                end += 1
            for row in range(start, end):
                if cells[row, view] >= 0:
                    below[row, view] = seen[cells[row, view], 1 - labels[row]]
            for row in range(start, end):
                if cells[row, view] >= 0:
                    seen[cells[row, view], labels[row]] += weights[row]
            for row in range(start, end):
                cell, label = cells[row, view], labels[row]
                if cell >= 0:
                    below[row, view] = (below[row, view] + seen[cell, 1 - label]) / 2
                    sums[cell, label, ROWS] += 1
                    sums[cell, label, BELOW] += weights[row] * below[row, view]
                    sums[cell, label, PREDICTED] += weights[row] * predicted[row]
                    low[cell], high[cell] = min(low[cell], score), score
            start = end


@kernel(
    *[array("float64")] * 2,
    column("uint8"),
    column("float64"),
    *[array("float64")] * 4,
    array("float64", 2),
    array("float64"),
)
def _bin(
    scores: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    below: np.ndarray,
    totals: np.ndarray,
    class_weights: np.ndarray,
    bin_ends: np.ndarray,
    bins: np.ndarray,
    bin_low: np.ndarray,
) -> None:
    """A run of equal scores goes whole into the bin that holds its middle, so every bin edge is exact."""
    classes = (totals[0] > 0) + (totals[1] > 0)
    negative_step = 1 / (classes * totals[0]) if totals[0] else 0.0
    positive_step = 1 / (classes * totals[1]) if totals[1] else 0.0
    negatives_below, positives_below, start, index = below[0], below[1], 0, 0
    while start < len(scores):
        negatives, positives, end = 0.0, 0.0, start
        while end < len(scores) and scores[end] == scores[start]:
            positives += weights[end] * labels[end]
            negatives += weights[end] * (1 - labels[end])
            end += 1
        middle = (negatives_below + negatives / 2) * negative_step + (
            positives_below + positives / 2
        ) * positive_step
        while middle >= bin_ends[index]:
            index += 1
        bins[index, NEGATIVES] += negatives * class_weights[0]
        bins[index, POSITIVES] += positives
        bins[index, BIN_PREDICTED] += (negatives * class_weights[0] + positives) * predicted[start]
        bin_low[index] = min(bin_low[index], scores[start])
        negatives_below += negatives
        positives_below += positives
        start = end
