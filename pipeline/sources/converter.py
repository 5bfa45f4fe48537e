"""Standardise one reading's chunks, and count the rows that it must leave out. Executors run this too."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ..batches import Batch
from ..config import SourceConfig
from .cells import Column
from .columnar import Parquet
from .columns import Needs
from .copies import passages
from .reach import Reach
from .standard import Rows, Standardiser
from .streams import Chunk
from .times import Clock

# A tally's key is one of these, the chunk's origin, and for strays the days from the partition's date.
ROWS, TIMELESS, STRAYS = "rows", "timeless", "strays"


@dataclass(frozen=True)
class Converter:
    source: SourceConfig
    needs: Needs
    clock: Clock
    day: date | None
    reach: Reach | None
    wanted: Callable[[date], bool]
    joins: Mapping[str, Callable[[Rows], Column]]

    def __call__(self, chunk: Chunk) -> Batch:
        tallies = Counter()

        def watch(rows: Rows) -> None:
            tallies[ROWS, chunk.origin, 0] += len(rows)
            offsets = [(logged - self.day).days for logged in rows.days] if self.day else []
            if self.reach and not self.reach.possible.issuperset(offsets):
                for offset, count in zip(offsets, np.bincount(rows.day_indices).tolist(), strict=False):
                    if count and offset not in self.reach.possible:
                        tallies[STRAYS, chunk.origin, offset] += count

        def count_timeless(rows: int) -> None:
            tallies.update({(ROWS, chunk.origin, 0): rows, (TIMELESS, chunk.origin, 0): rows})

        standardise = Standardiser(
            self.source,
            self.needs,
            self.clock,
            chunk.origin,
            chunk.day,
            self.wanted,
            self.joins,
            watch,
            count_timeless,
        )
        batch = standardise(chunk.rows)
        # A neighbouring partition's rows are accounted for on its own day.
        if self.day not in (None, chunk.day):
            tallies.clear()
        if self.source.repeats != "count":
            tallies.update(passages(batch))
        return replace(batch, tallies=tallies)

    def may_hold(self, parquet: Parquet, row_group: int) -> bool:
        column = self.needs.lenient().find(list(parquet.kinds), "").get("time")
        if (ends := parquet.extremes(column or "", [row_group])) is None or self.day is None:
            return True
        try:
            times = self.clock.read(ends)
        except ValueError:
            return True
        days = self.clock.days_and_hours(times)[1]
        return times.blank is not None or days[0] <= self.day <= days[-1]
