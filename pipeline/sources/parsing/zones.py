"""A zone's offset from UTC for many moments at once, with a look-up per day instead of per row."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

DAY = 86_400
STEP = 900  # clocks change on a quarter of an hour


@lru_cache(maxsize=1 << 17)
def _offset(zone: str, second: int) -> int:
    offset = datetime.fromtimestamp(second, ZoneInfo(zone)).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def offsets(zone: str, ticks: np.ndarray, per_second: int) -> int | np.ndarray:
    """Seconds to add to each instant for the zone's wall time; one number unless the clocks change."""
    if zone == "UTC" or not len(ticks):
        return 0
    first, last = (int(tick) // (DAY * per_second) * DAY for tick in (ticks.min(), ticks.max()))
    changes, values = [], [_offset(zone, first)]
    for start in range(first, last + 1, DAY):
        if (after := _offset(zone, start + DAY)) != values[-1]:
            moments = range(start, start + DAY + 1, STEP)
            changes.append(next(moment for moment in moments if _offset(zone, moment) == after) * per_second)
            values.append(after)
    return np.array(values)[np.searchsorted(changes, ticks, side="right")] if changes else values[0]


def to_wall(zone: str, instants: np.ndarray, per_second: int) -> np.ndarray:
    shift = offsets(zone, instants, per_second)
    return instants if isinstance(shift, int) and not shift else instants + shift * per_second


def to_instants(zone: str, wall: np.ndarray, per_second: int) -> np.ndarray:
    """The offset depends on the instant being sought, so a first estimate of it comes first."""
    estimate = wall - offsets(zone, wall, per_second) * per_second
    return wall - offsets(zone, estimate, per_second) * per_second
