"""Array types, and days as numbers. A day is counted from 1970-01-01, as a float so that it can be NaN."""

from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

WEEK = 7  # days
_EPOCH = date(1970, 1, 1)


def as_date(day: float) -> date:
    return _EPOCH + timedelta(days=day)


def day_number(when: date) -> int:
    return (when - _EPOCH).days


def matching_days(first: Floats, second: Floats) -> tuple[Indices, Indices]:
    """The positions, in each of two ascending arrays, of the days that both hold."""
    position = np.searchsorted(second, first)
    found = np.flatnonzero(np.searchsorted(second, first, "right") > position)
    return found, position[found]


def fill_nan(values: Floats, instead: float = 0) -> Floats:
    return np.where(np.isnan(values), instead, values)
