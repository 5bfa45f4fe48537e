"""What both logs are compared by: a key for each row, and the seconds at which days start."""

from collections.abc import Iterable
from datetime import date
from zlib import crc32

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


def model_keys(rows: Rows, chosen: np.ndarray) -> np.ndarray | None:
    """A 32-bit key for the models of each chosen row, or None if rows name no model."""
    keys = None
    for role, names in rows.columns.items():
        if role.partition(":")[0] == "model":
            hashes = np.array(
                [crc32(f"{role} {name}".encode()) for name in names.dictionary.to_pylist()], np.uint32
            )
            part = hashes[names.indices.to_numpy()[chosen]]
            keys = part if keys is None else keys + part
    return keys


def day_number(day: date) -> int:
    return day.toordinal() - EPOCH


def day_starts(time_parser: TimeParser, days: Iterable[date]) -> np.ndarray:
    return to_instants(time_parser.zone, np.array([day_number(day) * DAY for day in days]), 1)
