"""How a score column orders each user's rows, and each request's.

Only the positives are sorted. The rows then pass by from the highest score to the lowest, and each positive
notes how much of its own user or request has passed before it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...common.jit import array, column, kernel
from ...common.sums import WITHIN_REQUESTS, WITHIN_USERS, Family
from .arrays import add_at, grouped, padded
from .plan import Plan, ScoredRows
from .score_table import ScoreTable
from .shard import Labelled, Shard

# The weight of a user or a request in the mean of their AUCs: for each negative, each positive, and outright.
_GAUC_WEIGHTS = {"impressions": (1.0, 1.0, 0.0), "clicks": (0.0, 1.0, 0.0), "equal": (0.0, 0.0, 1.0)}
# What passes by: each class's weight, and then each class's rows.
_NEGATIVES, _POSITIVES, _NEGATIVE_ROWS, _POSITIVE_ROWS = range(4)
_KINDS = 4


class Unit(NamedTuple):
    """Users or requests, in one slicing."""

    family: Family
    slicing: int

    @property
    def slots(self) -> str:
        return f"{'user' if self.family == WITHIN_USERS else 'request'}_slot:{self.slicing}"


class _Standings(NamedTuple):
    """For each of some positives, those four sums over rows of its own user or request."""

    above: np.ndarray
    at_least: np.ndarray  # with those that tie with it, and so with itself
    total: np.ndarray


def units_of(plan: Plan) -> list[Unit]:
    record_format = plan.cohort.record_format
    families = [WITHIN_USERS] * record_format.some_named + [WITHIN_REQUESTS] * record_format.has_requests
    return [
        Unit(family, slicing) for family in families for slicing in range(len(plan.cohort.segment_counts))
    ]


def within_units(plan: Plan, shard: Shard, scored: ScoredRows, column: str) -> dict[Unit, np.ndarray]:
    """For each unit, its family's sums by user slot."""
    sums = {unit: np.zeros((0, len(unit.family.names))) for unit in units_of(plan)}
    for positives in shard.labelled(scored, 1) if sums else ():
        for unit, standings in _standings(shard, scored, f"score:{column}", positives, list(sums)):
            users = positives.rows[f"user_slot:{unit.slicing}"]
            sums[unit] = padded(sums[unit], users.max() + 1)
            shares = _shares(unit, positives, standings, plan.gauc_weights)
            for place, name in enumerate(unit.family.names):
                add_at(sums[unit][:, place], users, shares[name])
    return sums


def _standings(
    shard: Shard, scored: ScoredRows, score: str, positives: Labelled, units: list[Unit]
) -> Iterator[tuple[Unit, _Standings]]:
    one_segment = np.zeros(len(positives.rows), np.int16)
    table = ScoreTable(one_segment, positives.rows[score], 1)
    by_cell = grouped(table.cells(one_segment, positives.rows[score]), table.cell_count)
    has_positive = np.zeros(len(shard.users[0].segments), bool)
    has_positive[positives.rows["user_slot:0"]] = True

    found = {unit: np.zeros((3, len(positives.rows), _KINDS)) for unit in units}
    for rows, labels, weights in shard.labelled(scored):
        near = np.flatnonzero(has_positive.take(rows["user_slot:0"])).astype(np.int32)
        order, starts = grouped(
            table.cells(np.zeros(len(near), np.int16), rows[score].take(near)), table.cell_count
        )
        order = near.take(order)
        for unit in units:
            own = positives.rows[unit.slots]
            _pass_by(*by_cell, own, order, starts, rows[unit.slots], labels, weights, found[unit])
    return ((unit, _Standings(*each)) for unit, each in found.items())


def _shares(
    unit: Unit, positives: Labelled, standings: _Standings, gauc_weights: str
) -> dict[str, np.ndarray]:
    """Each positive's part of its user's or its request's sums. They add up, also from several bundles."""
    above, at_least, total = (each.T for each in standings)
    counts = total[_NEGATIVES] > 0
    if unit.family == WITHIN_USERS:  # not a request that stands in for a user
        counts &= positives.rows["named"]
    per_negative, per_positive, outright = _GAUC_WEIGHTS[gauc_weights]
    weight = per_negative * total[_NEGATIVES] + per_positive * total[_POSITIVES] + outright
    weight *= counts * positives.weights / total[_POSITIVES]
    outranked = (above[_NEGATIVES] + at_least[_NEGATIVES]) / np.where(counts, 2 * total[_NEGATIVES], 1)
    part = counts / total[_POSITIVE_ROWS]
    shares = {
        "weight": weight,
        "weighted_auc": weight * (1 - outranked),
        "rows": part * (total[_NEGATIVE_ROWS] + total[_POSITIVE_ROWS]),
    }
    if unit.family == WITHIN_REQUESTS:
        before, last = (
            (each[_NEGATIVE_ROWS] + each[_POSITIVE_ROWS]).astype(np.intp) for each in (above, at_least)
        )
        positive_rows = total[_POSITIVE_ROWS].astype(np.intp)
        # The gain of a list whose first n items are positives, by n.
        gains = np.append(0, (1 / np.log2(np.arange(max(last.max(), positive_rows.max())) + 2)).cumsum())
        discount = (gains[last] - gains[before]) / (last - before)
        shares |= {"requests": part, "ndcg": counts * discount / gains[positive_rows]}
    return shares


@kernel(
    *(array("int32"), array("int32"), column("int32")),
    *(array("int32"), array("int32"), column("int32"), column("int8"), column("float64")),
    array("float64", 3),
)
def _pass_by(
    positives: np.ndarray,
    positive_starts: np.ndarray,
    positive_slots: np.ndarray,
    rows: np.ndarray,
    row_starts: np.ndarray,
    slots: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    standings: np.ndarray,
) -> None:
    """Adds to the positives' `_Standings`. Positives and rows come `grouped` by cell."""
    others = np.uint32(0)  # one slot stands for all that have no positive, -1 included
    for positive in range(len(positive_slots)):
        others = max(others, np.uint32(positive_slots[positive] + 1))
    passed = np.zeros((others + np.uint32(1), _KINDS))
    for cell in range(len(row_starts) - 2, -1, -1):
        for place in range(row_starts[cell], row_starts[cell + 1]):
            row = np.uint32(rows[np.uint64(place)])
            slot, label = min(np.uint32(slots[row]), others), np.uint8(labels[row])
            passed[slot, label] += weights[row]
            passed[slot, np.uint8(_NEGATIVE_ROWS + label)] += 1
        # The positives of an even cell have now seen their ties, and those of the next all that is above.
        tie = cell - cell % 2
        for place in range(positive_starts[tie], positive_starts[tie + 1]):
            positive = np.uint32(positives[np.uint64(place)])
            for kind in range(_KINDS):
                standings[1 - cell % 2, positive, kind] += passed[np.uint32(positive_slots[positive]), kind]
    for positive in range(len(positive_slots)):
        for kind in range(_KINDS):
            standings[2, positive, kind] += passed[np.uint32(positive_slots[positive]), kind]
