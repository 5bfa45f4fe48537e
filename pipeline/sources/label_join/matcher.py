"""Give each impression its label and amounts, from the events with its key that came within the window.

A matcher changes nothing, so threads share one and Spark's executors each get a copy.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa

from ..parsing.cells import Column
from ..parsing.normalise import Rows
from ..parsing.times import TimeParser
from ..parsing.zones import DAY
from .event_index import EventIndex
from .keys import LAST_SECOND, day_number, day_starts, join_keys, model_keys
from .label_column import ListedKeys, ListedRows


@dataclass(frozen=True, eq=False)
class Claims:
    """The events that one batch's impressions took: for each that took any, its places in the index."""

    event: str
    starts: np.ndarray
    ends: np.ndarray
    days: np.ndarray  # the impressions', as numbers
    listed: ListedRows
    models: np.ndarray | None  # a hash of each impression's models, where a log may repeat it for each


@dataclass(frozen=True)
class Matcher:
    event: str
    gives_label: bool  # an outcome's own log gives amounts alone
    key_columns: Sequence[str]
    window_days: int
    time_parser: TimeParser
    index: EventIndex
    is_timed: bool  # whether all events have a time of day
    is_undated: bool
    running_amounts: Mapping[str, np.ndarray]  # by outcome; see `EventIndex.accumulate`
    listed_keys: ListedKeys | None
    may_be_replay: bool

    def __call__(self, rows: Rows) -> tuple[dict[str, Column], Claims]:
        """The columns are named as in a batch."""
        keys, named = join_keys(rows, self.key_columns)
        candidates = self.index.filter.candidates(keys)
        if named is not True:
            candidates = candidates[np.asarray(named)[candidates]]
        starts, ends = self.index.find(keys[candidates], *self._windows(rows, candidates))
        found = starts < ends
        matched, starts, ends = candidates[found], starts[found], ends[found]

        def column(values: np.ndarray | int, dtype: type) -> Column:
            filled = np.zeros(len(rows), dtype)
            filled[matched] = values
            return pa.array(filled)

        columns = {f"label:{self.event}": column(1, np.int8)} if self.gives_label else {}
        for outcome, running in self.running_amounts.items():
            columns[f"amount:{outcome}"] = column(self.index.sums(running, starts, ends), np.float64)
        days = np.array([day_number(day) for day in rows.days], np.uint16)[rows.day_indices[matched]]
        listed = self.listed_keys.count(rows, keys) if self.listed_keys else Counter()
        models = model_keys(rows, matched) if self.may_be_replay else None
        return columns, Claims(self.event, starts, ends, days, listed, models)

    def _windows(self, rows: Rows, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last second of each."""
        if self.is_undated:
            return np.zeros(len(chosen), np.int64), np.full(len(chosen), LAST_SECOND)
        day_indices, window = rows.day_indices[chosen], self.window_days
        last = (
            day_starts(self.time_parser, [day + timedelta(window + 1) for day in rows.days])[day_indices] - 1
        )
        if not (self.is_timed and rows.times and rows.hours is not None):
            return day_starts(self.time_parser, rows.days)[day_indices], last
        first = self.time_parser.seconds(rows.times.take(chosen))
        return first, first + window * DAY if window else last
