"""Stage 4, the one sort: each row learns its placement, and goes on to its user's shard.

A row's placement is the weight of the other class that scores below it, a tie counting half. Summed over
the positives, that is the Mann-Whitney U, and so the AUC.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import float64, int64

from ...common.jit import SCORES, array, column, kernel
from ...common.user_keys import shards_of
from .blocks import Block, Piece, Subtotal, join, records_of
from .buffer_pool import BufferPool
from .partition import partition_rows
from .radix_sort import by_score
from .sort_plan import ALL_ROWS, PlanKey, SortPlan, segments_in, weights_in, with_predictions
from .thresholds import THRESHOLD_TERMS, sum_threshold_terms
from .user_sums import count_users

CURVE_BINS = 100
# Where each bin starts along the ROC curve, from 0 to 1. Rankers are used at their highest scores, so bins
# there are a fifth as wide as the lowest.
_FROM_TOP = np.linspace(1, 0, CURVE_BINS + 1)[:-1]
_BIN_STARTS = 1 - (_FROM_TOP + 2 * _FROM_TOP**2) / 3

# The last axis of `RowSums.sums` and of `RowSums.bins`. All but the first are weighted.
ROWS, WEIGHT, PLACEMENT, PREDICTED = _ROW_SUMS = range(4)


@dataclass(frozen=True)
class RowSums:
    """One model's sums over rows. Along an axis of classes, the negatives come first."""

    sums: np.ndarray  # by segment and class
    low: np.ndarray  # the lowest score, by segment
    high: np.ndarray
    bins: np.ndarray  # by curve bin and class, for all rows
    bin_low: np.ndarray
    threshold_terms: np.ndarray  # by segment and term

    @classmethod
    def of_no_rows(cls, segments: int) -> "RowSums":
        return cls(
            np.zeros((segments, 2, len(_ROW_SUMS))),
            np.full(segments, np.inf),
            np.full(segments, -np.inf),
            np.zeros((CURVE_BINS, 2, len(_ROW_SUMS))),
            np.full(CURVE_BINS, np.inf),
            np.zeros((segments, len(THRESHOLD_TERMS))),
        )

    def __add__(self, other: "RowSums") -> "RowSums":
        return RowSums(
            self.sums + other.sums,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.bins + other.bins,
            np.minimum(self.bin_low, other.bin_low),
            self.threshold_terms + other.threshold_terms,
        )


class Offsets(NamedTuple):
    """The weight that each range must count in from the other ranges, by range, segment and class."""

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
    plans: dict[PlanKey, SortPlan],
    offsets: dict[tuple[PlanKey, int], Offsets],
    totals: dict[tuple[PlanKey, int], np.ndarray],
    pool: BufferPool | None,
    key: tuple[PlanKey, int, int],
    pieces: Iterable[Piece],
) -> Iterator[Block | Subtotal]:
    """Works on one range of one model's scores. The subtotal is its `RowSums`."""
    plan_key, model, index = key
    plan = plans[plan_key]
    if plan_key.online_only:  # no range, but already a shard of users
        yield Subtotal((plan_key, model), count_users(plan, pieces))
        return
    words = by_score(join(list(pieces)), plan.dtype)
    records = records_of(words, plan.dtype)
    labels, weights = records["label"], weights_in(records)
    scores, predicted = with_predictions(records["score"], plan)
    below, above = (by_range[index] for by_range in offsets[plan_key, model])
    # Along the ROC curve, each class that is present covers an equal part of the way.
    total = totals[plan_key, model][ALL_ROWS]
    negative_step, positive_step = np.divide(
        1, total * np.count_nonzero(total), out=np.zeros(2), where=total > 0
    )

    sums = RowSums.of_no_rows(plan.segment_count)
    # The records go on as whole words, which copy faster than the fields in them.
    fields = {f"word:{word}": values for word, values in enumerate(words.T)}
    for slicing in range(plan.slicing_count):
        rows, starts = _by_segment(segments_in(records, slicing), plan.segment_count)
        fields[f"placement:{slicing}"], thresholds, threshold_starts = _place(
            *(rows, starts, scores, predicted, labels, weights),
            *(below, above, negative_step, positive_step, _BIN_STARTS),
            *(sums.sums, sums.low, sums.high, sums.bins, sums.bin_low),
        )
        sums.threshold_terms[:] += sum_threshold_terms(thresholds, threshold_starts, plan.task.sampling_rate)
    sums.sums[ALL_ROWS] = sums.bins.sum(axis=0)
    yield Subtotal((plan_key, model), sums)

    dtype = np.dtype([(name, values.dtype) for name, values in fields.items()])
    shards = shards_of(records["user"], plan.shard_count)
    # Ranges reach a shard in order, so each user's rows arrive sorted, which is all that GAUC needs.
    yield from partition_rows(
        dtype, fields, shards, plan.shard_count, lambda shard: (plan_key, shard), (model, index), pool
    )


@kernel(column("int16"), int64)
def _by_segment(segments: np.ndarray, segment_count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: row numbers, segment after segment, and where each segment's begin."""
    rows = np.empty(len(segments), np.uint32)
    ends = np.zeros(segment_count + 2, np.int64)
    if segments.strides[0] == 0:  # a constant: all rows are in segment 0
        for row in range(len(segments)):
            rows[row] = row
        ends[1:] = len(segments)
        return rows, ends[:-1]
    for row in range(len(segments)):  # those with no segment, -1, come first
        ends[segments[row] + 2] += 1
    for segment in range(segment_count + 1):
        ends[segment + 1] += ends[segment]
    for row in range(len(segments)):
        rows[ends[segments[row] + 1]] = row
        ends[segments[row] + 1] += 1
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
    below: np.ndarray,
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
    """Gives each row's placement within its segment, and what `sum_threshold_terms` takes.

    The last five arguments are the arrays of a `RowSums`, which it fills.

    A run of equal scores takes the mean of the weight before it and after it. It also goes whole into the
    curve bin that holds that middle, so every bin edge is exact. Runs and positives are found by arithmetic,
    because the processor would guess a branch on them wrong too often.
    """
    placements = np.empty(len(scores))
    thresholds, threshold_starts = np.empty((3, len(scores))), np.zeros(len(starts), np.int64)
    before = np.empty((len(scores) + 1, 2))  # each class's weight before a place in the segment's order
    run_starts, positive_places = np.empty(len(scores), np.uint32), np.empty(len(scores), np.uint32)
    for segment in range(len(starts) - 1):
        rows = all_rows[starts[segment] : starts[segment + 1]]
        threshold_starts[segment + 1] = threshold_starts[segment]
        if not len(rows):
            continue
        low[segment], high[segment] = scores[rows[0]], scores[rows[-1]]

        # Upwards: running weights, where each row's run starts, and where the positives are.
        negatives, positives = below[segment, 0], below[segment, 1]
        before[0, 0], before[0, 1] = negatives, positives
        last, run_start, positive_count = low[segment], 0, np.uint64(0)
        for place in range(len(rows)):
            row = rows[place]
            positive_places[positive_count] = place
            positive_count += labels[row]
            run_starts[place] = run_start = max(run_start, place * (scores[row] != last))
            last, positive = scores[row], weights[row] * labels[row]
            negatives += weights[row] - positive
            positives += positive
            before[place + 1, 0], before[place + 1, 1] = negatives, positives

        # The positives alone: the weight at or above each.
        negatives, positives = negatives + above[segment, 0], positives + above[segment, 1]
        found = np.uint64(threshold_starts[segment])
        for place in positive_places[:positive_count]:
            start, weight = run_starts[place], weights[rows[place]]
            thresholds[0, found] = weight
            thresholds[1, found] = negatives - before[start, 0]
            thresholds[2, found] = max(positives - before[start, 1], weight)  # or rounding could lose its own
            found += np.uint64(1)
        threshold_starts[segment + 1] = found

        # Downwards, where each run's end is known: placements and sums. Segment 0 is summed by curve bin.
        index, target = (len(bin_starts) - 1, bins) if segment == 0 else (0, sums[segment:])
        run_end, later_start = np.uint64(len(rows)), run_starts[len(rows) - 1]
        for back in range(len(rows)):
            place = np.uint64(len(rows) - 1 - back)
            row, start = rows[place], run_starts[place]
            run_end -= (run_end - np.uint64(later_start)) * np.uint64(start != later_start)
            later_start, label, weight = start, labels[row], weights[row]
            negatives = (before[start, 0] + before[run_end, 0]) / 2
            positives = (before[start, 1] + before[run_end, 1]) / 2
            placements[row] = placement = negatives if label else positives
            if segment == 0:
                while index and negatives * negative_step + positives * positive_step < bin_starts[index]:
                    index -= 1
                bin_low[np.uint64(index)] = scores[row]
            total = target[np.uint64(index), label]
            total[ROWS] += 1
            total[WEIGHT] += weight
            total[PLACEMENT] += weight * placement
            total[PREDICTED] += weight * predicted[row]
    return placements, thresholds, threshold_starts
