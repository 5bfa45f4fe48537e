"""Normalise one reading's chunks, and count their rows for the later checks. Executors run this too."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...common.batches import Batch
from ...common.errors import InputError
from ...config import SourceConfig
from ..day_offsets import DayOffsets
from ..formats.columnar import Parquet
from ..formats.streams import Chunk
from ..label_join.matcher import Claims
from ..parsing.cells import Column
from ..parsing.columns import ColumnSpecs
from ..parsing.normalise import BatchNormaliser, Rows
from ..parsing.times import TimeParser
from .copies import samples

# Gives a batch's columns from one label log, and the claims that are still to be recorded.
Join = Callable[[Rows], tuple[dict[str, Column], list[Claims]]]


@dataclass(frozen=True)
class RowsRead:
    """A tally of the rows in the reading's own partition."""


@dataclass(frozen=True)
class LoggedRows:
    """A tally of a day's rows before `exclude`, so that a change of that cannot hide a loss of input."""

    day: date


class LeftOut(NamedTuple):
    """A tally of rows that belong to no day of this partition."""

    origin: str
    offset: int | None  # days from the partition's date; None if they have no time


@dataclass(frozen=True)
class Converter:
    source: SourceConfig
    specs: ColumnSpecs
    time_parser: TimeParser
    day: date | None
    day_offsets: DayOffsets | None
    wanted: Callable[[date], bool]
    joins: Mapping[str, Join]

    def __call__(self, chunk: Chunk) -> Batch:
        tallies = Counter[Any]()
        is_own = self.day in (None, chunk.day)  # a neighbour's odd rows are reported on its own day

        def count_days(days: list[date], indices: np.ndarray) -> dict[date, int]:
            counts = np.bincount(indices).tolist() if len(days) > 1 else [len(indices)]
            found = {day: rows for day, rows in zip(days, counts, strict=False) if rows}
            shift = timedelta(self.source.day_offset)
            tallies.update({LoggedRows(day + shift): rows for day, rows in found.items()})
            return found

        def count_kept(rows: Rows) -> None:
            counts = count_days(rows.days, rows.day_indices)
            tallies[RowsRead()] += len(rows) * is_own
            if is_own and self.day and self.day_offsets:
                for day, count in counts.items():
                    if (offset := (day - self.day).days) not in self.day_offsets.possible:
                        tallies[LeftOut(chunk.origin, offset)] += count

        def count_excluded(rows: Rows) -> None:
            if "time" not in rows.columns:
                count_days(rows.days, rows.day_indices)
                return
            with suppress(InputError):  # such rows may have been excluded for being unreadable
                times = rows.read("time", self.time_parser.for_column(rows.headers["time"]).read, chunk.day)
                times = times if times.blank is None else times.take(np.flatnonzero(~times.blank))
                indices, days, _ = self.time_parser.days_and_hours(times)
                count_days(days, indices)

        def count_timeless(rows: int) -> None:
            if is_own:
                tallies.update({RowsRead(): rows, LeftOut(chunk.origin, None): rows})

        def joined(join: Join, rows: Rows) -> dict[str, Column]:
            columns, claims = join(rows)
            tallies.update(claims)
            return columns

        batch = BatchNormaliser(
            self.source,
            self.specs,
            self.time_parser,
            chunk.origin,
            chunk.day,
            self.wanted,
            {event: partial(joined, join) for event, join in self.joins.items()},
            watch=count_kept,
            on_timeless=count_timeless,
            on_excluded=count_excluded,
        )(chunk.rows)
        if self.source.repeats != "count":
            tallies.update(samples(batch))
        return replace(batch, tallies=tallies)

    def may_hold(self, parquet: Parquet, row_group: int) -> bool:
        column = self.specs.lenient().find(list(parquet.kinds), "").get("time")
        if (ends := parquet.extremes(column or "", [row_group])) is None or self.day is None:
            return True
        try:
            times = self.time_parser.read(ends)
        except ValueError:
            return True
        days = self.time_parser.days_and_hours(times)[1]
        return times.blank is not None or days[0] <= self.day <= days[-1]
