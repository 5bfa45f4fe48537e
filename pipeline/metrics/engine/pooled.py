"""The pooled ranking of one window: its tables, and the stages that look rows up in them.

A row's placement is the weight of the other class that scores above it, a tie counting half. Summed over the
negatives, that is the Mann-Whitney U, and so the AUC.

1. `list_thresholds` gives the positives' distinct scores, from which the driver makes a table.
2. `tally_positives` gives their weight in each cell, and so each negative's placement.
3. `place_negatives` sums those by user, and gives the negatives' weight in each cell.
4. `place_positives` sums the placements that follow from that by user too.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...common.jit import array, column, field, kernel
from ...common.metrics import METRICS
from ...common.sums import Thresholds
from .arrays import padded, sums_by
from .blocks import Block, Subtotal
from .plan import Plan, Ranking, Window
from .score_table import ScoreTable, distinct_scores
from .shard import Labelled, Shard
from .tally import Tally
from .user_placements import Sender, positive_weights

THRESHOLD_TERMS = [metric.threshold_term for metric in METRICS.values() if metric.threshold_term]
_ROWS_AT_ONCE = 512


class Ranked(NamedTuple):
    """Each class's weight in a cell and all higher ones, also those of earlier windows.

    Positives have a row for each weighting, and negatives one. In slicing 0, both end with a further row for
    the weighted predictions.
    """

    table: ScoreTable
    positives: np.ndarray = np.empty((0, 0))
    negatives: np.ndarray = np.empty((0, 0))


def list_thresholds(plan: Plan, window: Window, shard: Shard) -> Iterator[Subtotal]:
    for ranking in window.rankings:
        for part in _in_window(plan, window, shard, ranking, 1):
            count = plan.cohort.segment_counts[ranking.slicing]
            yield Subtotal(ranking, [distinct_scores(*_keys(part, ranking), count)])


def tally_positives(
    plan: Plan, window: Window, ranked: Mapping[Ranking, Ranked], shard: Shard
) -> Iterator[Subtotal]:
    for ranking, (table, _, _) in ranked.items():
        for part in _in_window(plan, window, shard, ranking, 1):
            columns = [*positive_weights(plan, part), *_predictions(plan, ranking, part)]
            yield Subtotal(ranking, Tally(table.cell_count, table.cells(*_keys(part, ranking)), columns))


def place_negatives(
    plan: Plan, window: Window, ranked: Mapping[Ranking, Ranked], shard: Shard, send: Sender
) -> Iterator[Block | Subtotal]:
    for ranking, (table, positives, _) in ranked.items():
        sums = np.zeros((0, len(plan.weightings)))
        for part in _in_window(plan, window, shard, ranking, 0):
            cells, slots = table.cells(*_keys(part, ranking)), part.rows[f"user_slot:{ranking.slicing}"]
            columns = [part.weights, *_predictions(plan, ranking, part)]
            yield Subtotal(ranking, Tally(table.cell_count, cells, columns))
            sums = padded(sums, slots.max() + 1)
            for by_user, at_least in zip(sums.T, positives, strict=False):
                _add_placements(by_user, slots, part.weights, at_least, cells)
        yield send.placements(ranking, 0, sums)


def place_positives(
    plan: Plan, window: Window, ranked: Mapping[Ranking, Ranked], shard: Shard, send: Sender
) -> Iterator[Block | Subtotal]:
    """The subtotals are, by segment and term, the sums of `THRESHOLD_TERMS` over the positives."""
    for ranking, (table, positives, negatives) in ranked.items():
        sums, count = np.zeros((0, len(plan.weightings))), plan.cohort.segment_counts[ranking.slicing]
        for part in _in_window(plan, window, shard, ranking, 1):
            segments, scores = _keys(part, ranking)
            cells, slots = table.cells(segments, scores), part.rows[f"user_slot:{ranking.slicing}"]
            sums = padded(sums, slots.max() + 1)
            for by_user, weights in zip(sums.T, positive_weights(plan, part), strict=True):
                _add_placements(by_user, slots, weights, negatives[0], cells)
            sampling_rate = plan.scored[ranking.scored].task.sampling_rate
            at = Thresholds(positives[0].take(cells), negatives[0].take(cells) / sampling_rate)
            terms = [sums_by(segments, part.weights * term(at), count) for term in THRESHOLD_TERMS]
            yield Subtotal(ranking, np.column_stack(terms))
        yield send.placements(ranking, 1, sums)


def from_the_top(table: ScoreTable, sums: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Turns a tally's sums into those of `Ranked`, in place. `earlier`, by row and segment, is added to."""
    for by_cell, by_segment in zip(sums, earlier, strict=True):
        _from_the_top(by_cell, 2 * table.starts, by_segment)
    return sums


def ordered_pairs(table: ScoreTable, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """By weighting and segment. `positives` are as in `Ranked`, and `negatives` are those in each cell."""
    return np.array([_ordered_pairs(at_least, negatives, 2 * table.starts) for at_least in positives])


def _in_window(plan: Plan, window: Window, shard: Shard, ranking: Ranking, label: int) -> Iterator[Labelled]:
    for part in shard.labelled(plan.scored[ranking.scored], label):
        if np.isfinite([window.low, window.high]).any():
            scores = part.rows[f"score:{ranking.column}"]
            if not len((part := part.where((scores >= window.low) & (scores < window.high))).rows):
                continue
        yield part


def _keys(part: Labelled, ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    return part.rows[f"segment:{ranking.slicing}"], part.rows[f"score:{ranking.column}"]


def _predictions(plan: Plan, ranking: Ranking, part: Labelled) -> list[np.ndarray]:
    """For the curve, which slices do not have."""
    if ranking.slicing:
        return []
    with np.errstate(over="ignore"):
        return [part.weights * plan.predictions(_keys(part, ranking)[1], plan.scored[ranking.scored].task)]


@kernel(array("float64"), array("int64"), array("float64"))
def _from_the_top(by_cell: np.ndarray, starts: np.ndarray, by_segment: np.ndarray) -> None:
    for segment in range(len(by_segment)):
        total = by_segment[segment]
        for cell in range(starts[segment + 1] - 1, starts[segment] - 1, -1):
            total += by_cell[cell]
            by_cell[cell] = total
        by_segment[segment] = total


@kernel(array("float64"), array("float64"), array("int64"))
def _ordered_pairs(at_least: np.ndarray, negatives: np.ndarray, starts: np.ndarray) -> np.ndarray:
    pairs = np.zeros(len(starts) - 1)
    for segment in range(len(pairs)):
        total = 0.0
        for cell in range(starts[segment], starts[segment + 1] - 1):
            total += negatives[cell] * (at_least[cell] + at_least[cell + 1]) / 2
        pairs[segment] = total
    return pairs


@kernel(field("float64"), column("int32"), column("float64"), array("float64"), array("int32"))
def _add_placements(
    by_user: np.ndarray, slots: np.ndarray, weights: np.ndarray, at_least: np.ndarray, cells: np.ndarray
) -> None:
    # Fetching some placements first, and then adding them, lets the processor wait for many at once.
    placements = np.empty(_ROWS_AT_ONCE)
    for start in range(0, len(cells), _ROWS_AT_ONCE):
        rows = min(_ROWS_AT_ONCE, len(cells) - start)
        for index in range(rows):
            cell = np.uint64(cells[np.uint64(start + index)])
            placements[index] = (at_least[cell] + at_least[cell + np.uint64(1)]) / 2
        for index in range(rows):
            row = np.uint64(start + index)
            by_user[np.uint32(slots[row])] += weights[row] * placements[index]
