"""Stage 4: the one sort. Each row learns the weight of the other class below it, and goes to its user."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import float64, int64

from ...common.jit import SCORES, array, column, kernel
from ...common.user_keys import shards_of
from .clusters import sum_clusters
from .dealing import deal
from .plan import Plan, PlanKey, cells_in, weights_in, with_predictions
from .shuffle import Note, Parcel, Piece, join, records_of
from .sorting import by_score
from .thresholds import THRESHOLD_TERMS, sum_threshold_terms

CURVE_BINS = 100
# Where each bin starts along the ROC curve, from 0 to 1: finer at the top, where rankers are used.
_STEPS = np.linspace(1, 0, CURVE_BINS + 1)[:-1]
_BIN_STARTS = 1 - (_STEPS + 2 * _STEPS**2) / 3

# The last axis of `Ranks.sums` and of `Ranks.bins`.
ROWS, WEIGHT, BELOW, PREDICTED = range(4)


@dataclass(frozen=True)
class Ranks:
    """One lane's sums over rows."""

    sums: np.ndarray  # by cell and class
    low: np.ndarray  # by cell
    high: np.ndarray
    bins: np.ndarray  # by curve bin and class, for cell 0
    bin_low: np.ndarray
    threshold_terms: np.ndarray  # by cell and term

    def __add__(self, other: "Ranks") -> "Ranks":
        return Ranks(
            self.sums + other.sums,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.bins + other.bins,
            np.minimum(self.bin_low, other.bin_low),
            self.threshold_terms + other.threshold_terms,
        )


class Offsets(NamedTuple):
    """The weight that each range must count in from the others, by range, cell and class."""

    below: np.ndarray  # with half of what ties with it
    above: np.ndarray  # with all of what ties with it


def offsets_of(totals: np.ndarray, edges: np.ndarray) -> Offsets:
    if not len(edges):
        return Offsets(np.zeros_like(totals), np.zeros_like(totals))
    # A range between equal edges holds part of a heavy tie. The ranges of one tie are merged here.
    is_tie = np.concatenate([[False], edges[1:] == edges[:-1], [False]])
    first = np.flatnonzero(~(is_tie & np.roll(is_tie, 1)))
    merged = np.add.reduceat(totals, first)
    below = np.cumsum(merged, axis=0) - merged
    above = np.cumsum(merged[::-1], axis=0)[::-1] - merged
    member = np.searchsorted(first, np.arange(len(totals)), "right") - 1
    tied = merged[member] - totals
    return Offsets(below[member] + tied / 2, above[member] + tied)


def rank(
    plans: dict[PlanKey, Plan],
    offsets: dict[tuple[PlanKey, int], Offsets],
    totals: dict[tuple[PlanKey, int], np.ndarray],
    key: tuple[PlanKey, int, int],
    pieces: Iterable[Piece],
) -> Iterator[Parcel | Note]:
    plan_key, lane, index = key
    plan = plans[plan_key]
    if plan_key.counting:
        yield from sum_clusters(plans, {}, "impressions", (plan_key, index), pieces)
        return
    ordered = by_score(join(list(pieces)), plan.dtype)
    records = records_of(ordered, plan.dtype)
    scores, labels, weights = records["score"], records["label"], weights_in(records)
    scores, predicted = with_predictions(scores, plan)
    ranks = Ranks(
        np.zeros((plan.cell_count, 2, 4)),
        np.full(plan.cell_count, np.inf),
        np.full(plan.cell_count, -np.inf),
        np.zeros((CURVE_BINS, 2, 4)),
        np.full(CURVE_BINS, np.inf),
        np.zeros((plan.cell_count, len(THRESHOLD_TERMS))),
    )
    # Along the ROC curve, each class that is present covers an equal part of the way.
    total = totals[plan_key, lane][0]
    steps = np.divide(1, total * np.count_nonzero(total), out=np.zeros(2), where=total > 0)
    fields = {f"word:{word}": values for word, values in enumerate(ordered.T)}
    below, above = (by_range[index] for by_range in offsets[plan_key, lane])
    for view in range(plan.views + 1):
        rows, starts = _by_cell(cells_in(records, view), plan.cell_count)
        fields[f"below:{view}"], positives, positive_starts = _place(
            *(rows, starts, scores, predicted, labels, weights, below, above, *steps, _BIN_STARTS),
            *(ranks.sums, ranks.low, ranks.high, ranks.bins, ranks.bin_low),
        )
        ranks.threshold_terms[:] += sum_threshold_terms(positives, positive_starts, plan.task.kept)
    ranks.sums[0] = ranks.bins.sum(axis=0)
    yield Note((plan_key, lane), ranks)
    # As whole words, which copy faster than the fields in them.
    dtype = np.dtype([(name, values.dtype) for name, values in fields.items()])
    shards = shards_of(records["user"], plan.shard_count)
    # Ranges reach a shard in order, so each user's rows arrive sorted, which is all that GAUC needs.
    yield from deal(dtype, fields, shards, plan.shard_count, lambda shard: (plan_key, shard), (lane, index))


@kernel(column("int16"), int64)
def _by_cell(cells: np.ndarray, cell_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers, cell after cell, and where each cell's begin."""
    rows = np.empty(len(cells), np.uint32)
    ends = np.zeros(cell_count + 2, np.int64)
    if cells.strides[0] == 0:  # the view of cell 0
        for row in range(len(cells)):
            rows[row] = row
        ends[1:] = len(cells)
        return rows, ends[:-1]
    for row in range(len(cells)):
        ends[cells[row] + 2] += 1
    for cell in range(cell_count + 1):
        ends[cell + 1] += ends[cell]
    for row in range(len(cells)):
        rows[ends[cells[row] + 1]] = row
        ends[cells[row] + 1] += 1
    return rows, ends[:-1]


@kernel(
    *(array("uint32"), array("int64"), SCORES, SCORES, column("uint8"), column("float64")),
    *(array("float64", 2), array("float64", 2), float64, float64, array("float64")),
    *(array("float64", 3), array("float64"), array("float64"), array("float64", 3), array("float64")),
)
def _place(
    all_rows: np.ndarray,
    starts: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    above: np.ndarray,
    negative_step: float,
    positive_step: float,
    bin_starts: np.ndarray,
    sums: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    bins: np.ndarray,
    bin_low: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's weight of the other class below it, within its cell.

    A tie counts half: a run of equal scores takes the mean of the weight before it and after it. It also goes
    whole into the curve bin that holds that middle, so every bin edge is exact. Where runs begin and end is
    found by arithmetic, because a branch on it would be guessed wrong too often.
    """
    below = np.empty(len(scores))
    before = np.empty((len(scores) + 1, 2))
    run_starts = np.empty(len(scores), np.uint32)
    positive_places = np.empty(len(scores), np.uint32)
    thresholds, found = np.empty((3, len(scores) + 1)), np.uint64(0)
    threshold_starts = np.zeros(len(starts), np.int64)
    for cell in range(len(starts) - 1):
        rows = all_rows[starts[cell] : starts[cell + 1]]
        threshold_starts[cell + 1] = found
        if not len(rows):
            continue
        low[cell], high[cell] = scores[rows[0]], scores[rows[-1]]
        negatives, positives, last, run_start = offsets[cell, 0], offsets[cell, 1], low[cell], 0
        before[0, 0], before[0, 1] = negatives, positives
        count = np.uint64(0)
        for place in range(len(rows)):
            row = rows[place]
            positive_places[count] = place
            count += labels[row]
            run_starts[place] = run_start = max(run_start, place * (scores[row] != last))
            last, positive = scores[row], weights[row] * labels[row]
            negatives += weights[row] - positive
            positives += positive
            before[place + 1, 0], before[place + 1, 1] = negatives, positives

        negatives, positives = negatives + above[cell, 0], positives + above[cell, 1]
        for place in positive_places[:count]:
            start, weight = run_starts[place], weights[rows[place]]
            thresholds[0, found] = weight
            thresholds[1, found] = negatives - before[start, 0]
            thresholds[2, found] = max(positives - before[start, 1], weight)
            found += np.uint64(1)

        # Cell 0 is summed by curve bin. Other cells have the one bin.
        index, target = (len(bin_starts) - 1, bins) if cell == 0 else (0, sums[cell:])
        run_end, later_start = np.uint64(len(rows)), run_starts[len(rows) - 1]
        for back in range(len(rows)):
            place = np.uint64(len(rows) - 1 - back)
            row, start = rows[place], run_starts[place]
            run_end -= (run_end - np.uint64(later_start)) * np.uint64(start != later_start)
            later_start, label, weight = start, labels[row], weights[row]
            negatives = (before[start, 0] + before[run_end, 0]) / 2
            positives = (before[start, 1] + before[run_end, 1]) / 2
            below[row] = mine = negatives if label else positives
            if cell == 0:
                while index and negatives * negative_step + positives * positive_step < bin_starts[index]:
                    index -= 1
                bin_low[np.uint64(index)] = scores[row]
            total = target[np.uint64(index), label]
            total[ROWS] += 1
            total[WEIGHT] += weight
            total[BELOW] += weight * mine
            total[PREDICTED] += weight * predicted[row]
        threshold_starts[cell + 1] = found
    return below, thresholds, threshold_starts
