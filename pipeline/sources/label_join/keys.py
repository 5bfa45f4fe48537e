"""What both logs are compared by: a key for each row, and the seconds at which days start."""

from collections.abc import Iterable
from datetime import date

import numpy as np

from ...common.user_keys import user_keys
from ..parsing.ids import read_ids
from ..parsing.normalise import Rows
from ..parsing.times import EPOCH, TimeParser
from ..parsing.zones import DAY, to_instants

ODD = np.uint64(0x9E3779B97F4A7C15)
LAST_SECOND = (1 << 32) - 1


def join_keys(rows: Rows, columns: Iterable[str]) -> tuple[np.ndarray, np.ndarray | bool]:
    """A 64-bit key for each row, alike for 123 and "123", and which rows have all of its parts."""
    keys, named = None, True
    for column in columns:
        part, given = user_keys(rows.read(f"key:{column}", read_ids), len(rows), 0)
        keys, named = part if keys is None else keys * ODD + part, named & given
    return np.asarray(keys), named


def day_number(day: date) -> int:
    return day.toordinal() - EPOCH


def day_starts(time_parser: TimeParser, days: Iterable[date]) -> np.ndarray:
    return to_instants(time_parser.zone, np.array([day_number(day) * DAY for day in days]), 1)
