"""Standardise one reading's chunks, and count the rows that it must leave out. Executors run this too."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ...common.batches import Batch
from ...config import SourceConfig
from ..day_offsets import DayOffsets
from ..formats.columnar import Parquet
from ..formats.streams import Chunk
from ..parsing.cells import Column
from ..parsing.columns import ColumnSpecs
from ..parsing.normalise import BatchNormaliser, Rows
from ..parsing.times import TimeParser
from .copies import passages

# A tally's key is one of these, the chunk's origin, and for strays the days from the partition's date.
ROWS, TIMELESS, OUTSIDE_PARTITION = "rows", "timeless", "strays"


@dataclass(frozen=True)
class Converter:
    source: SourceConfig
    specs: ColumnSpecs
    time_parser: TimeParser
    day: date | None
    day_offsets: DayOffsets | None
    wanted: Callable[[date], bool]
    joins: Mapping[str, Callable[[Rows], Column]]

    def __call__(self, chunk: Chunk) -> Batch:
        tallies = Counter()

        def watch(rows: Rows) -> None:
            tallies[ROWS, chunk.origin, 0] += len(rows)
            offsets = [(logged - self.day).days for logged in rows.days] if self.day else []
            if self.day_offsets and not self.day_offsets.possible.issuperset(offsets):
                for offset, count in zip(offsets, np.bincount(rows.day_indices).tolist(), strict=False):
                    if count and offset not in self.day_offsets.possible:
                        tallies[OUTSIDE_PARTITION, chunk.origin, offset] += count

        def count_timeless(rows: int) -> None:
            tallies.update({(ROWS, chunk.origin, 0): rows, (TIMELESS, chunk.origin, 0): rows})

        normalise = BatchNormaliser(
            self.source,
            self.specs,
            self.time_parser,
            chunk.origin,
            chunk.day,
            self.wanted,
            self.joins,
            watch,
            count_timeless,
        )
        batch = normalise(chunk.rows)
        # A neighbouring partition's rows are accounted for on its own day.
        if self.day not in (None, chunk.day):
            tallies.clear()
        if self.source.repeats != "count":
            tallies.update(passages(batch))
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
