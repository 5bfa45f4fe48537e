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
from .moments import WIDTH, Users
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

    def users(self, users: Users) -> Block:
        records = np.empty(len(users.segments), _USER)
        records["segment"], records["bucket"] = users.segments, users.buckets
        return self._block(records, users.slicing, _COMMON, _COMMON, 0)

    def weights(self, shard: Shard, slicing: int, scored: int, negatives: np.ndarray) -> Iterator[Block]:
        """Each class's by user slot, which are needed to take the placements about their means."""
        sums = np.zeros((0, len(self.plan.weightings)))
        for part in shard.labelled(self.plan.scored[scored], 1):
            slots = part.rows[f"user_slot:{slicing}"]
            sums = padded(sums, slots.max() + 1)
            for by_user, weights in zip(sums.T, positive_weights(self.plan, part), strict=True):
                add_at(by_user, slots, weights)
        yield self._block(negatives, slicing, scored, _COMMON, 0)
        yield self._block(sums, slicing, scored, _COMMON, 1)

    def _block(self, values: np.ndarray, *order: int) -> Block:
        return block_of(values.reshape(-1), self.shard, (*order, self.window), self.pool)


class PooledTotals(NamedTuple):
    """One ranking's, by segment and by the columns of `Ranked`."""

    negatives: np.ndarray
    positives: np.ndarray
    ordered_pairs: np.ndarray

    @classmethod
    def of_no_rows(cls, plan: Plan, ranking: Ranking) -> "PooledTotals":
        widths = (1, len(plan.weightings), len(plan.weightings))
        return cls(*(np.zeros((plan.cohort.segment_counts[ranking.slicing], width)) for width in widths))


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
    negatives, positives = sums[_COMMON, 0][:, 0], sums[_COMMON, 1][:, weighting]
    ordered, misordered = sums[column, 0][:, weighting], sums[column, 1][:, weighting]
    all_negatives, all_positives = totals.negatives[:, 0], totals.positives[:, weighting]
    all_ordered = totals.ordered_pairs[:, weighting]
    per_negative, per_positive = (1 / np.where(each, each, 1) for each in (all_negatives, all_positives))

    family = np.zeros((max(len(ordered), len(positives)), WIDTH))
    means = (all_ordered * per_negative).take(segments[: len(ordered)])
    family[: len(ordered), 0] = ordered - negatives[: len(ordered)] * means
    shares = positives * per_positive.take(segments[: len(positives)])
    all_misordered = (all_positives * all_negatives - all_ordered).take(segments[: len(positives)])
    centred = padded(misordered, len(positives)) - shares * all_misordered
    if weighting:
        centred /= np.where((shares > 0) & (shares < 1), 1 - shares, 1)
    family[: len(positives), 1:] = np.column_stack([centred, shares, shares**2])
    return family
