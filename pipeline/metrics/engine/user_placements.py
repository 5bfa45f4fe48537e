"""The last stage: the products of users' placements, which are known only when every window is done.

Until then each shard's sums wait as blocks, whose order is (slicing, scored rows, column, class, window).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...common.sums import placements
from .arrays import add_at, padded
from .blocks import Block, Piece, Subtotal, block_of, join, records_of
from .buffer_pool import BufferPool
from .moments import Users
from .plan import Plan, Ranking
from .shard import Labelled, Shard

_COMMON = -1  # in an order: of all scored rows, or of all columns
_USER = np.dtype([("segment", "i2"), ("bucket", "u1")])


def positive_weights(plan: Plan, positives: Labelled) -> list[np.ndarray]:
    """By weighting."""
    amounts = [positives.rows[f"amount:{name}"] for name in plan.weightings if name]
    return [positives.weights, *(positives.weights * amount for amount in amounts)]


class Sender(NamedTuple):
    plan: Plan
    shard: int
    window: int
    pool: BufferPool | None

    def placements(self, ranking: Ranking, label: int, sums: np.ndarray) -> Block:
        """`sums` are by user slot and weighting."""
        column = self.plan.scored[ranking.scored].columns.index(ranking.column)
        return self._block(sums, ranking.slicing, ranking.scored, column, label)

    def users_and_weights(self, shard: Shard) -> Iterator[Block]:
        """What is needed to take the placements about their means."""
        for slicing, users in shard.users.items():
            records = np.empty(len(users.segments), _USER)
            records["segment"], records["bucket"] = users.segments, users.buckets
            yield self._block(records, slicing, _COMMON, _COMMON, 0)
            for place, scored in enumerate(self.plan.scored):
                for label, width in enumerate((1, len(self.plan.weightings))):
                    sums = np.zeros((0, width))
                    for part in shard.labelled(scored, label):
                        slots = part.rows[f"user_slot:{slicing}"]
                        sums = padded(sums, slots.max() + 1)
                        weights = positive_weights(self.plan, part) if label else [part.weights]
                        for by_user, values in zip(sums.T, weights, strict=True):
                            add_at(by_user, slots, values)
                    yield self._block(sums, slicing, place, _COMMON, label)

    def _block(self, values: np.ndarray, *order: int) -> Block:
        return block_of(values.reshape(-1), self.shard, (*order, self.window), self.pool)


class PooledTotals(NamedTuple):
    """One ranking's, by segment. The last two are by weighting first."""

    negatives: np.ndarray
    positives: np.ndarray
    ordered_pairs: np.ndarray


def sum_placements(
    plan: Plan, totals: Mapping[Ranking, PooledTotals], _shard: int, pieces: Iterable[Piece]
) -> Iterator[Subtotal]:
    for slicing, of_slicing in groupby(pieces, lambda piece: piece.order[0]):
        first, *others = of_slicing
        records = records_of(join([first]), _USER)
        segments, count = np.ascontiguousarray(records["segment"]), plan.cohort.segment_counts[slicing]
        users = Users(segments, records["bucket"], slicing, count)
        for place, of_rows in groupby(others, lambda piece: piece.order[1]):
            sums = _added(of_rows, len(plan.weightings))
            for weighting, outcome in enumerate(plan.weightings):
                by_column = {
                    name: _family(sums, column, weighting, totals[Ranking(place, slicing, name)], segments)
                    for column, name in enumerate(plan.scored[place].columns)
                }
                yield from users.of_models(place, placements(outcome), by_column)


def _added(pieces: Iterable[Piece], weightings: int) -> dict[tuple[int, ...], np.ndarray]:
    """By column and class, over the windows."""
    sums: defaultdict[tuple[int, ...], np.ndarray] = defaultdict(lambda: np.zeros((0, weightings)))
    for piece in pieces:
        key = piece.order[2:4]
        values = records_of(join([piece]), np.dtype(float)).reshape(
            -1, 1 if key == (_COMMON, 0) else weightings
        )
        if key in sums:
            length = max(len(values), len(sums[key]))
            values = padded(values, length) + padded(sums[key], length)
        sums[key] = values
    return sums


def _family(
    sums: Mapping[tuple[int, ...], np.ndarray],
    column: int,
    weighting: int,
    totals: PooledTotals,
    segments: np.ndarray,
) -> np.ndarray:
    """By user slot, the sums of the family `placements`."""

    def per_user(total: np.ndarray, weight: np.ndarray, users: int) -> np.ndarray:
        return (total / np.where(weight, weight, 1)).take(segments[:users])

    negatives, positives = sums[_COMMON, 0][:, 0], sums[_COMMON, 1][:, weighting]
    ordered = padded(sums[column, 0][:, weighting], len(negatives))
    misordered = padded(sums[column, 1][:, weighting], len(positives))
    all_ordered, all_positives = totals.ordered_pairs[weighting], totals.positives[weighting]
    all_misordered = all_positives * totals.negatives - all_ordered
    columns = [
        ordered - negatives * per_user(all_ordered, totals.negatives, len(negatives)),
        misordered - positives * per_user(all_misordered, all_positives, len(positives)),
        ordered,
        positives,
    ]
    if weighting:
        share = positives * per_user(np.ones(1), all_positives, len(positives))
        columns[1] /= np.where((share > 0) & (share < 1), 1 - share, 1)
        columns += [share**2, (share**2) ** 2]
    family = np.zeros((len(columns), max(len(negatives), len(positives))))
    for row, values in zip(family, columns, strict=True):
        row[: len(values)] = values
    return family.T
