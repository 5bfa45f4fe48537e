"""One shard's rows, a bundle at a time, so that no user is too large."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .blocks import Piece, bundles, join, records_of
from .cohorts import EVENTS, Cohort
from .moments import Users
from .plan import ScoredRows
from .rows import Rows, field_of, taken, usable, weights_of, with_scores
from .slots import Slots

_MOST_CACHED_BUNDLES = 3  # a usual shard has two: its events, and its other rows


class Labelled(NamedTuple):
    """Some of a task's rows."""

    rows: Rows
    labels: np.ndarray
    weights: np.ndarray  # the task's own sampling weighs all its negatives alike, so it is applied to sums

    def where(self, wanted: np.ndarray) -> "Labelled":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def take(self, index: np.ndarray) -> "Labelled":
        return Labelled(self.rows.take(index), taken(self.labels, index), taken(self.weights, index))


class Shard:
    """Besides their fields, rows have the column `is_event`, and for each of `slicings` two more.

    `user_slot:SLICING` is numbered in the order of the rows, events first, so every stage gives a user the
    same one. `request_slot:SLICING` is -1 for the rows of a request that has no event.
    """

    def __init__(self, cohort: Cohort, pieces: Iterable[Piece], slicings: Iterable[int] = ()) -> None:
        self._cohort, self._cached = cohort, dict[int, Rows]()
        self._bundles = [
            bundle
            for _, of_kind in groupby(pieces, lambda piece: piece.order[0])
            for bundle in bundles(of_kind, cohort.limits.bundle_rows)
        ]
        self._labelled: dict[tuple[ScoredRows, int | None, int], Labelled] = {}  # the latest task's
        self._slots: dict[str, Slots] = {}
        self.users: dict[int, Users] = {}
        self.users_with_events: dict[int, int] = {}  # they have the first slots
        for slicing in slicings:
            slots = self._numbered(f"user_slot:{slicing}", events_only=True)
            self.users_with_events[slicing] = slots.count
            self._numbered(f"user_slot:{slicing}")
            self.users[slicing] = Users.of(slots, slicing, cohort.segment_counts[slicing])

    def number_requests(self) -> None:
        for slicing in self.users:
            self._numbered(f"request_slot:{slicing}", events_only=True)

    def _numbered(self, name: str, *, events_only: bool = False) -> Slots:
        self._slots.setdefault(name, Slots())
        for rows in self.bundles(events_only=events_only):
            rows[name]
        return self._slots[name]

    def bundles(self, *, events_only: bool = False) -> Iterator[Rows]:
        for number, bundle in enumerate(self._bundles):
            kind = bundle[0].order[0]
            if events_only and kind != EVENTS:
                return
            if (rows := self._cached.get(number)) is None:
                records = records_of(join(bundle), self._cohort.dtypes[kind])
                column = partial(_column, records, self._cohort, self._slots, kind == EVENTS)
                rows = Rows(len(records), column)
                if len(self._bundles) <= _MOST_CACHED_BUNDLES:
                    self._cached[number] = rows
            yield rows

    def labelled(self, scored: ScoredRows, label: int | None = None) -> Iterator[Labelled]:
        """Those of one class, or of both."""
        task, flawed = scored.task, self._cohort.record_format.flawed
        self._labelled = {key: part for key, part in self._labelled.items() if key[0] is scored}
        for number, bundle in enumerate(self.bundles(events_only=bool(label or task.over))):
            if (part := self._labelled.get((scored, label, number))) is None:
                rows = with_scores(usable(bundle, task, flawed), scored.columns, flawed)
                if label is not None:
                    rows = rows.where(rows[f"label:{task.event}"] == label)
                part = Labelled(
                    rows, rows[f"label:{task.event}"], weights_of(rows, self._cohort.layout.thinning(task))
                )
                if len(self._bundles) <= _MOST_CACHED_BUNDLES:
                    self._labelled[scored, label, number] = part
            if len(part.rows):
                yield part


def _column(records: np.ndarray, cohort: Cohort, slots: dict[str, Slots], are_events: bool, name: str) -> Any:
    if name == "is_event":
        return are_events
    if name not in slots:
        values = field_of(records, cohort.record_format, name)
        return values.copy() if isinstance(values, np.ndarray) else values  # together, for the cache
    kind, _, slicing = name.partition("_slot:")
    segments = field_of(records, cohort.record_format, f"segment:{slicing}")
    return slots[name].of(records[kind], segments, may_add=are_events or kind == "user")
