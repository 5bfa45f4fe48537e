"""What reading learnt about the input: its days, groups, slice values and examples of bad rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from ...common.errors import InputError
from ...common.limits import MAX_GROUPS_PER_DAY, MAX_SLICE_VALUES
from .layout import Group, RecordFormat

INPUT_STATS = "input_stats"  # the key of its subtotal


class Example(NamedTuple):
    origin: str
    fault: str  # "a blank", say; never the value, since the column may be mapped wrongly


@dataclass
class InputStats:
    rows: Counter[date] = field(default_factory=Counter)
    hours: dict[date, np.ndarray] = field(default_factory=dict)  # rows in each hour
    sizes: dict[Group, int] = field(default_factory=dict)  # in rows
    formats: dict[Group, RecordFormat] = field(default_factory=dict)  # each group's, merged
    columns: set[str] = field(default_factory=set)
    slice_values: dict[str, set[str]] = field(default_factory=dict)
    # By batch and slice: the values that the batch's records number.
    batch_slice_values: dict[tuple[tuple[int, ...], str], list[str]] = field(default_factory=dict)
    examples: dict[tuple[Group, str], Example] = field(default_factory=dict)
    tallies: Counter[Any] = field(default_factory=Counter)
    _groups_per_day: Counter[tuple[int, date]] = field(default_factory=Counter)

    def count_day(self, day: date, by_hour: np.ndarray, *, timed: bool) -> None:
        self.rows[day] += int(by_hour.sum())
        if timed:
            self.hours[day] = self.hours.get(day, 0) + by_hour

    def count_group(self, group: Group, record_format: RecordFormat, rows: int) -> None:
        if group not in self.sizes:
            self._admit(group)
        self.sizes[group] = self.sizes.get(group, 0) + rows
        self.formats[group] = self.formats.get(group, record_format).merged(record_format)

    def _admit(self, group: Group) -> None:
        self._groups_per_day[group.layout, group.day] += 1
        if self._groups_per_day[group.layout, group.day] > MAX_GROUPS_PER_DAY:
            raise InputError(
                f"{group.day} has over {MAX_GROUPS_PER_DAY:,} pairs of business line and model. "
                "Is an id mapped as one of them in `columns`?",
                example=f"{group.business_line} / {group.model}",
            )

    def add_slice_values(self, name: str, values: Iterable[str]) -> None:
        known = self.slice_values.setdefault(name, set())
        known.update(values)
        if len(known) > MAX_SLICE_VALUES:
            raise InputError(
                f"The slice {name!r} has over {MAX_SLICE_VALUES:,} values. Take it out of `slices`, "
                "or use a coarser column."
            )

    def __add__(self, other: "InputStats") -> "InputStats":
        """Adds in place, as there is one of these for every part of the input."""
        self.rows.update(other.rows)
        self.tallies.update(other.tallies)
        for day, by_hour in other.hours.items():
            self.hours[day] = self.hours.get(day, 0) + by_hour
        for group, rows in other.sizes.items():
            self.count_group(group, other.formats[group], rows)
        self.batch_slice_values |= other.batch_slice_values
        self.columns |= other.columns
        for name, values in other.slice_values.items():
            self.add_slice_values(name, values)
        for key, example in other.examples.items():
            self.examples.setdefault(key, example)
        return self
