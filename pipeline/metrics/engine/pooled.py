"""The pooled ranking of one window: its tables, and the stages that look rows up in them.

A row's placement is the weight of the other class that scores above it, a tie counting half. Summed over the
negatives, that is the Mann-Whitney U, and so the AUC.

1. `list_thresholds` gives the positives' distinct scores, from which the driver makes a table.
2. `tally_positives` gives their weight in each cell, and so each negative's placement.
3. `place_negatives` sums those by user, and gives the negatives' weight in each cell.
4. `place_positives` sums the placements that follow from that by user too.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numba import njit

from ...common.jit import array, column, kernel
from ...common.metrics import METRICS
from ...common.sums import Thresholds
from .arrays import add_at, padded, sums_by
from .blocks import Block, Subtotal
from .intrinsics import prefetch
from .plan import Plan, Ranking, Window
from .score_table import ScoreTable, distinct_scores
from .shard import Labelled, Shard
from .tally import Tally
from .user_placements import Placements, positive_weights

THRESHOLD_TERMS = [metric.threshold_term for metric in METRICS.values() if metric.threshold_term]
_ROWS_AT_ONCE = 64


class Ranked(NamedTuple):
    """Each class's weight from a place in the table upwards, that of earlier windows included.

    Positives are by threshold, with a column for each weighting. Negatives are by cell, with one column.
    """

    table: ScoreTable
    positives: np.ndarray
    negatives: np.ndarray = np.empty((0, 0))


class PooledTotals(NamedTuple):
    """One ranking's, by segment and by the columns of `Ranked`."""

    negatives: np.ndarray
    positives: np.ndarray
    ordered_pairs: np.ndarray

    @classmethod
    def of_no_rows(cls, plan: Plan, ranking: Ranking) -> "PooledTotals":
        widths = (1, len(plan.weightings), len(plan.weightings))
        return cls(*(np.zeros((plan.cohort.segment_counts[ranking.slicing], width)) for width in widths))


def list_thresholds(plan: Plan, window: Window, shard: Shard) -> Iterator[Subtotal]:
    for ranking in window.rankings:
        for part in _in_window(plan, window, shard, ranking, 1):
            count = plan.cohort.segment_counts[ranking.slicing]
            yield Subtotal(ranking, [distinct_scores(*_keys(part, ranking), count)])


def tally_positives(
    plan: Plan, window: Window, tables: Mapping[Ranking, ScoreTable], shard: Shard
) -> Iterator[Subtotal]:
    for ranking, table in tables.items():
        for part in _in_window(plan, window, shard, ranking, 1):
            columns = positive_weights(plan, part)
            yield Subtotal(
                ranking, Tally(len(table.thresholds), table.cells(*_keys(part, ranking)) // 2, columns)
            )


def place_negatives(
    plan: Plan, window: Window, ranked: Mapping[Ranking, Ranked], shard: Shard, placements: Placements
) -> Iterator[Block | Subtotal]:
    for _, rankings in groupby(ranked, lambda ranking: ranking[:2]):
        sums = {ranking: np.zeros((0, len(plan.weightings))) for ranking in rankings}
        for ranking in sums:
            table, positives, _ = ranked[ranking]
            for part in _in_window(plan, window, shard, ranking, 0):
                cells, slots = table.cells(*_keys(part, ranking)), part.rows[f"user_slot:{ranking.slicing}"]
                yield Subtotal(ranking, Tally(table.cell_count, cells, [part.weights]))
                sums[ranking] = padded(sums[ranking], len(shard.users[ranking.slicing].segments))
                _add_placements(sums[ranking], slots, part.weights, positives, cells)
        yield from placements.of_negatives(sums)


def place_positives(
    plan: Plan, window: Window, ranked: Mapping[Ranking, Ranked], shard: Shard, placements: Placements
) -> Iterator[Block | Subtotal]:
    """The subtotals are, by segment and term, the sums of `THRESHOLD_TERMS` over the positives."""
    for ranking, (table, positives, negatives) in ranked.items():
        sums, count = np.zeros((0, len(plan.weightings))), plan.cohort.segment_counts[ranking.slicing]
        for part in _in_window(plan, window, shard, ranking, 1):
            segments, scores = _keys(part, ranking)
            cells, slots = table.cells(segments, scores), part.rows[f"user_slot:{ranking.slicing}"]
            sums = padded(sums, slots.max() + 1)
            at_least = negatives[cells, 0]
            outranked = (at_least + negatives[cells + 1, 0]) / 2
            for by_user, weights in zip(sums.T, positive_weights(plan, part), strict=True):
                add_at(by_user, slots, weights * outranked)
            sampling_rate = plan.scored[ranking.scored].task.sampling_rate
            at = Thresholds(positives[cells // 2, 0], at_least / sampling_rate)
            terms = [sums_by(segments, part.weights * term(at), count) for term in THRESHOLD_TERMS]
            yield Subtotal(ranking, np.column_stack(terms))
        yield placements.of_positives(ranking, sums)


def ordered_pairs(table: ScoreTable, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """By segment and column of `positives`, which are as in `Ranked`. `negatives` are those in each cell."""
    pairs = np.zeros((len(table.starts) - 1, positives.shape[1]))
    _add_pairs(pairs, table.starts, positives, negatives[:, 0])
    return pairs


def _in_window(plan: Plan, window: Window, shard: Shard, ranking: Ranking, label: int) -> Iterator[Labelled]:
    for part in shard.labelled(plan.scored[ranking.scored], label):
        if window.is_range:
            scores = part.rows[f"score:{ranking.column}"]
            if not len((part := part.where((scores >= window.low) & (scores < window.high))).rows):
                continue
        yield part


def _keys(part: Labelled, ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    return part.rows[f"segment:{ranking.slicing}"], part.rows[f"score:{ranking.column}"]


@kernel(array("float64", 2), array("int64"), array("float64", 2))
def from_the_top(sums: np.ndarray, starts: np.ndarray, earlier: np.ndarray) -> None:
    """Turns a tally's sums into those of `Ranked`, in place, and adds them to `earlier`, by segment."""
    for segment in range(len(earlier)):
        for place in range(starts[segment + 1] - 1, starts[segment] - 1, -1):
            for index in range(sums.shape[1]):
                earlier[segment, index] += sums[place, index]
                sums[place, index] = earlier[segment, index]


@njit(inline="always")
def _placement(positives: np.ndarray, cell: np.uint64, weighting: int) -> float:
    """Of a negative: the mean of the positives' weight from its cell upwards, and of that above it."""
    one = np.uint64(1)
    return (positives[(cell + one) >> one, weighting] + positives[(cell >> one) + one, weighting]) / 2


@kernel(array("float64", 2), array("int64"), array("float64", 2), column("float64"))
def _add_pairs(pairs: np.ndarray, starts: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> None:
    for segment in range(len(pairs)):
        for weighting in range(pairs.shape[1]):
            total = 0.0
            for cell in range(2 * starts[segment], 2 * starts[segment + 1] - 2):
                total += negatives[cell] * _placement(positives, np.uint64(cell), weighting)
            pairs[segment, weighting] = total


@kernel(array("float64", 2), column("int32"), column("float64"), array("float64", 2), array("int32"))
def _add_placements(
    sums: np.ndarray, slots: np.ndarray, weights: np.ndarray, positives: np.ndarray, cells: np.ndarray
) -> None:
    address, row_bytes = np.int64(positives.ctypes.data), positives.strides[0]
    for start in range(0, len(cells), _ROWS_AT_ONCE):
        # In a loop of their own, many fetches wait for memory at once.
        for cell in cells[start + _ROWS_AT_ONCE : start + 2 * _ROWS_AT_ONCE]:
            prefetch(address + ((cell + 1) >> 1) * row_bytes)
        for weighting in range(sums.shape[1]):
            for row in range(np.uint64(start), np.uint64(min(start + _ROWS_AT_ONCE, len(cells)))):
                placement = _placement(positives, np.uint64(cells[row]), weighting)
                sums[np.uint32(slots[row]), weighting] += weights[row] * placement
