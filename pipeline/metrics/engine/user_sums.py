"""All the sums that one shard can tell alone, which is all but those of the pooled ranking."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...common.jit import SCORES, array, column, kernel
from ...common.sums import CLASSES, RATIO
from .arrays import add_at
from .blocks import Block, Subtotal
from .curve_bins import Bins, curve_tally
from .moments import WIDTH, Users
from .plan import Plan
from .rows import usable, weights_of, with_weight
from .shard import Shard
from .user_placements import UserPlacements
from .within_users import within_users

_SMALLEST_CHANCE = float(np.finfo(np.float64).eps)  # keeps the loss of a confident miss finite
_LOSS, _ROWS = CLASSES.sums.index("loss"), CLASSES.sums.index("rows")  # after the two classes' weights


@dataclass(frozen=True)
class ScoreSums:
    """One column's, by segment. They need no error, and so no users."""

    sums: np.ndarray  # by class too: the rows, and the weighted predictions
    extremes: np.ndarray  # the lowest score, and minus the highest

    def __add__(self, other: "ScoreSums") -> "ScoreSums":
        return ScoreSums(self.sums + other.sums, np.minimum(self.extremes, other.extremes))


def sum_users(plan: Plan, shard: Shard, placements: UserPlacements) -> Iterator[Block | Subtotal]:
    """A subtotal's key is (scored rows, slicing, what it holds, column), or (task or outcome, RATIO)."""
    users = list(shard.users.values())
    if plan.cohort.record_format.has_requests:
        shard.number_requests()
    if plan.cohort.layout.online:
        yield from _online(plan, shard, users[0])
    yield from map(placements.of_users, shard.users if plan.scored else ())
    for place, scored in enumerate(plan.scored):
        by_slicing = [
            {name: np.zeros((len(each.segments), WIDTH)) for name in scored.columns} for each in users
        ]
        for name in scored.columns:
            yield from _add_classes(plan, shard, place, name, [by_column[name] for by_column in by_slicing])
        for slicing, by_column in enumerate(by_slicing):
            yield from users[slicing].of_models(place, CLASSES, by_column)
            yield from placements.of_weights(place, slicing, by_column[scored.columns[0]][:, 0])
        within = {name: within_users(plan, shard, scored, name) for name in scored.columns}
        for slicing, family in within[scored.columns[0]]:
            by_column = {name: sums[slicing, family] for name, sums in within.items()}
            yield from users[slicing].of_models(place, family, by_column)


def _online(plan: Plan, shard: Shard, users: Users) -> Iterator[Subtotal]:
    """Rows count here whether or not they have scores."""
    layout, record_format = plan.cohort.layout, plan.cohort.record_format
    tasks = {task.name: task for task in plan.cohort.tasks if task.online}
    for name in (*tasks, *record_format.outcomes):
        task, sums = tasks.get(name), np.zeros((len(users.segments), WIDTH))
        for bundle in shard.bundles(events_only=bool(task and task.over)):
            if task:
                rows = usable(bundle, task, record_format.flawed)
                own = [each for each in layout.sampled if each.name == name]
                field, weights = f"label:{task.event}", weights_of(rows, (*layout.thinning(task), *own))
            else:
                rows = with_weight(bundle, record_format.flawed)
                field, weights = f"amount:{name}", weights_of(rows, layout.sampled)
            add_at(sums[:, 1], rows["user_slot:0"], weights)
            if bundle["is_event"][0]:
                add_at(sums[:, 0], rows["user_slot:0"], weights * rows[field])
        yield Subtotal((name, RATIO), users.moments(sums))


def _add_classes(
    plan: Plan, shard: Shard, place: int, name: str, by_user: list[np.ndarray]
) -> Iterator[Subtotal]:
    """Adds to the users' sums of the family `CLASSES`, by slicing. The subtotals are what needs no users."""
    task = plan.scored[place].task
    by_segment = [
        ScoreSums(np.zeros((count, 2, 2)), np.full((count, 2), np.inf))
        for count in plan.cohort.segment_counts
    ]
    has_curve = plan.scored[place].columns in (plan.gapless[task.name], (name,))  # not a pair's common rows
    loss_weights = np.array([1 / task.sampling_rate, 1])
    for part in shard.labelled(plan.scored[place]):
        rows, labels, weights = part
        scores = rows[f"score:{name}"]
        predicted = plan.predictions(scores, task)
        if has_curve:
            yield Subtotal(
                (place, 0, Bins, name),
                curve_tally(plan.curve_tables[task.name, name], part, scores, predicted),
            )
        logs = _chances(predicted, labels)
        np.log(logs, out=logs)
        for slicing, own in enumerate(by_segment):
            _add_rows(
                *(scores, predicted, logs, labels, weights, loss_weights),
                *(rows[f"user_slot:{slicing}"], by_user[slicing]),
                *(rows[f"segment:{slicing}"], own.sums, own.extremes),
            )
    for slicing, own in enumerate(by_segment):
        yield Subtotal((place, slicing, ScoreSums, name), own)


@kernel(column("float64"), column("int8"))
def _chances(predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of each row's own label."""
    chances = np.empty(len(labels))
    for row in range(len(labels)):
        chance = predicted[row] if labels[row] else 1 - predicted[row]
        chances[row] = min(max(chance, _SMALLEST_CHANCE), 1 - _SMALLEST_CHANCE)
    return chances


@kernel(
    *(SCORES, column("float64"), array("float64"), column("int8"), column("float64"), array("float64")),
    *(column("int32"), array("float64", 2)),
    *(column("int16"), array("float64", 3), array("float64", 2)),
)
def _add_rows(
    scores: np.ndarray,
    predicted: np.ndarray,
    log_chances: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    loss_weights: np.ndarray,
    slots: np.ndarray,
    by_user: np.ndarray,
    segments: np.ndarray,
    by_segment: np.ndarray,
    extremes: np.ndarray,
) -> None:
    for row in range(len(scores)):
        slot, segment, label = np.uint32(slots[row]), np.uint16(segments[row]), np.uint8(labels[row])
        by_user[slot, label] += weights[row]
        by_user[slot, _LOSS] -= weights[row] * loss_weights[label] * log_chances[row]
        by_user[slot, _ROWS] += 1
        by_segment[segment, label, 0] += 1
        by_segment[segment, label, 1] += weights[row] * predicted[row]
        if scores[row] < extremes[segment, 0]:
            extremes[segment, 0] = scores[row]
        if -scores[row] < extremes[segment, 1]:
            extremes[segment, 1] = -scores[row]
