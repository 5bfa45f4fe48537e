"""A column of times once it has been read."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from .cells import BadValueError, Column
from .dates import EARLIEST, EPOCH, LATEST
from .zones import DAY

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True)
class Times:
    ticks: np.ndarray  # since 1970
    per_second: int
    kind: Literal["instant", "wall", "date"]
    blank: np.ndarray | None = None  # these rows hold another row's time

    def take(self, rows: np.ndarray) -> "Times":
        return replace(self, ticks=self.ticks[rows], blank=None if self.blank is None else self.blank[rows])


def spread(times: Times, known: np.ndarray) -> Times:
    """From the known rows to all rows."""
    if known.all():
        return times
    ticks, blank = np.full(len(known), times.ticks[0]), ~known
    ticks[known] = times.ticks
    if times.blank is not None:
        blank[known] = times.blank
    return replace(times, ticks=ticks, blank=blank)


def on_wall_clock(ticks: np.ndarray, per_second: int) -> Times:
    """pandas and spreadsheets store a date as its midnight."""
    day = DAY * per_second
    dates_only = not (ticks[:16] % day).any() and not (ticks % day).any()
    return Times(ticks, per_second, "date" if dates_only else "wall")


def from_timestamps(column: Column) -> Times:
    ticks, per_second = column.view(pa.int64()).to_numpy(), _PER_SECOND[column.type.unit]
    for tick in (int(ticks.min()), int(ticks.max())):
        if not EARLIEST.toordinal() - 1 <= EPOCH + tick // (DAY * per_second) <= LATEST.toordinal():
            raise BadValueError(
                "holds a time that is not between 1970 and 2199",
                example=str(np.datetime64(tick, column.type.unit)),
            )
    return Times(ticks, per_second, "instant") if column.type.tz else on_wall_clock(ticks, per_second)
