"""Which rows of a label log are events, when `join.EVENT.label` does not say.

An event log lists only what happened, and its yes/no columns, such as `is_new_user`, mean other things. A
table of labels lists most impressions, and one of its columns says which had the event.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from ...config.sources import Scalar
from ..formats.read_spec import ReadSpec
from ..parsing.cells import Column
from ..parsing.columns import ColumnSpec, ColumnSpecs
from ..parsing.labels import read_labels
from ..parsing.matching import matching
from ..parsing.normalise import Rows
from .join_spec import JoinSpec

# Shares of the impressions. Logs lose rows, while few events befall so many.
_MOST, _NEARLY_ALL = 0.5, 0.8
_KEYS_SAMPLED = 1024  # of each batch, which measures a share to a few points
_MOST_KEYS = 1 << 16
_TELLING_KEYS = 20  # of a sample, or of clicks, fewer may all be listed by chance
_FILES_SAMPLED = 4
_EVERY_KEY = np.uint64(2**64 - 1)


class Listing(NamedTuple):
    """A sample of the keys that a batch of a label log lists, with a yes or a no: all up to `highest`."""

    keys: np.ndarray
    highest: np.uint64
    column: str | None  # presumed to be the label, for its name
    says_no: bool


def presume_events(rows: Rows, keys: np.ndarray, log: JoinSpec) -> tuple[np.ndarray, Listing]:
    """Which rows are events if a column with a usual name is the label, and what will show whether it is."""
    is_event, header, highest = np.ones(len(rows), bool), None, _EVERY_KEY
    for role, column in rows.columns.items():
        if role.startswith("usual_label:") and (said := _yes_or_no(column, log.positive)) is not None:
            is_event, header = said, rows.headers[role]
            break
    if len(keys) > _KEYS_SAMPLED:  # keys are well mixed, so the lowest are a fair sample, alike in both logs
        keys = np.partition(keys, _KEYS_SAMPLED)[: _KEYS_SAMPLED + 1].copy()
        highest = keys[-1]
    return is_event, Listing(keys, highest, header, not is_event.all())


ListedRows = Counter[tuple[date, bool, bool]]  # sampled impressions by day, clicked and listed


@dataclass(frozen=True)
class ListedKeys:
    """All the keys up to `highest` that the whole label log lists."""

    keys: np.ndarray
    highest: np.uint64
    over: str  # a table of conversions may list just the rows that had this event, the clicks
    positive: Sequence[Scalar] | None  # of that event

    def count(self, rows: Rows, keys: np.ndarray) -> ListedRows:
        sample = np.flatnonzero(keys <= self.highest)
        sample = sample[:: len(sample) // _KEYS_SAMPLED + 1]
        listed = self.keys.take(np.searchsorted(self.keys, keys[sample]), mode="clip") == keys[sample]
        clicks = rows.columns.get(f"label:{self.over}")
        clicked = None if clicks is None else _yes_or_no(clicks.take(sample), self.positive)
        days = [rows.days[index] for index in rows.day_indices[sample].tolist()]
        were_clicked = repeat(False) if clicked is None else clicked.tolist()
        return Counter(zip(days, were_clicked, listed.tolist(), strict=False))


class LabelColumnCheck:
    """Measures what share of the impressions a label log lists, to tell the two kinds of log apart."""

    def __init__(self, log: JoinSpec, listings: list[Listing]) -> None:
        self._log = log
        highest = min(listing.highest for listing in listings)
        keys = np.unique(np.concatenate([each.keys[each.keys <= highest] for each in listings]))
        keys = keys[:_MOST_KEYS].copy()
        tasks = [task for task in log.config.all_tasks.values() if task.event == log.event]
        over = next((task.over for task in tasks if task.over and task.over not in log.source.join), "")
        self.listed_keys = ListedKeys(
            keys, keys[-1] if len(keys) == _MOST_KEYS else highest, over, log.source.positive.get(over)
        )
        self.counts = ListedRows()
        self._presumed = next((listing.column for listing in listings if listing.says_no), None)
        self._consistent = all(listing.column == self._presumed for listing in listings)
        self._verdict: tuple[str | None] | None = None

    def problem(self, day: date) -> str | None:
        """`day` is as logged. One verdict serves all the days that were read together."""
        if self._verdict is None:
            self._verdict = (self._judge(day),)
        return self._verdict[0]

    def _judge(self, day: date) -> str | None:
        fewest = 1 if self.listed_keys.highest == _EVERY_KEY else _TELLING_KEYS
        if not (self._presumed or self._lists(_MOST, fewest)):
            return None
        flags = list(dict.fromkeys(filter(None, [self._presumed, *self._possible_labels(day)])))
        if self._consistent and flags == [self._presumed] and self._lists(_NEARLY_ALL, fewest):
            return None
        setting = f"join.{self._log.event}"
        if flags:
            return (
                f"{setting}: the label log's column {' or '.join(map(repr, flags))} may say which of its"
                f' rows are events; set {setting}.label = "{flags[0]}", or {setting}.label = false if all are'
            )
        if self._lists(_NEARLY_ALL, _TELLING_KEYS):
            return (
                f"{setting}: the label log lists nearly every row that could have the event; set"
                f" {setting}.label to the column that says which did, or {setting}.label = false if all did"
            )
        return None

    def _lists(self, share: float, fewest: int) -> bool:
        """Whether the log lists that share of the impressions, or of the clicks."""
        return self._lists_of([False, True], share, fewest) or self._lists_of([True], share, _TELLING_KEYS)

    def _lists_of(self, clicked: list[bool], share: float, fewest: int) -> bool:
        """On the days that it lists at all: it may begin later than the impressions, or end sooner."""
        days = {day for day, _, listed in self.counts if listed}
        listed, unlisted = (
            sum(self.counts[day, click, found] for day in days for click in clicked)
            for found in (True, False)
        )
        return listed >= fewest and listed > share * (listed + unlisted)

    def _possible_labels(self, day: date) -> list[str]:
        """Among the columns that have no other role, judged by the log's first rows."""
        log, partitions = self._log, self._log.partitions(day)
        names = log.location.columns(partitions, ReadSpec(log.specs, log.join), 1)
        roles = log.specs.lenient().find(names, "")
        taken = {name for role, name in roles.items() if not role.startswith("usual_label:")}
        others = [name for name in names if name and name not in taken and names.count(name) == 1]
        read_spec = ReadSpec(ColumnSpecs(tuple(ColumnSpec(name, (name,)) for name in others)), log.join)
        streams = log.location.streams(partitions, read_spec, lambda chunk: chunk.rows) if others else []
        return [
            name
            for stream in streams[:_FILES_SAMPLED]
            for rows in islice(stream(), _FILES_SAMPLED)
            for name in others
            if name in rows.schema.names and self._may_be_label(rows[name], name in roles.values())
        ]

    def _may_be_label(self, column: Column, usual_name: bool) -> bool:
        log = self._log
        if (said := _yes_or_no(column, log.positive)) is None:
            return usual_name or _names_event_in_some_rows(column, log.event)
        if said.any() or usual_name:
            return not said.all()
        return log.event not in log.source.positive and not matching(column, [""]).all()


def _names_event_in_some_rows(column: Column, event: str) -> bool:
    """As an `event_type` of "view" or "click" does."""
    with suppress(ValueError, NotImplementedError):
        named = matching(column, [event])
        return bool(named.any() and not named.all())
    return False


def _yes_or_no(column: Column, positive: Sequence[Scalar] | None) -> np.ndarray | None:
    """None for a column that holds anything else."""
    try:
        return read_labels(column, "", positive, True).to_numpy() == 1
    except (ValueError, NotImplementedError):
        return None
