"""Loops over columns that NumPy lacks, or runs only while it holds the GIL."""

import numpy as np
from numba import int64

from ...common.jit import column, column_of, field, kernel


def padded(values: np.ndarray, length: int) -> np.ndarray:
    """With zeros at the end, up to that length."""
    if len(values) >= length:
        return values
    longer = np.zeros((length, *values.shape[1:]))
    longer[: len(values)] = values
    return longer


def is_all_ones(values: np.ndarray) -> bool:
    """Told at a glance, and so only of a constant."""
    return values.strides == (0,) and values[0] == 1


def sums_by(places: np.ndarray, values: np.ndarray | float, count: int) -> np.ndarray:
    sums = np.zeros(count)
    add_at(sums, places.astype(np.int32, copy=False), column_of(values, len(places)))
    return sums


def grouped(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: row numbers in the order of their keys, and where each key's begin."""
    return _grouped(keys.astype(np.int32, copy=False), count)


@kernel(field("float64"), column("int32"), column("float64"))
def add_at(sums: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(places)):
        sums[np.uint32(places[row])] += values[row]


@kernel(column("int32"), int64)
def _grouped(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    order, ends = np.empty(len(keys), np.int32), np.zeros(count + 2, np.int32)
    for row in range(len(keys)):
        ends[np.uint32(keys[row] + 2)] += 1
    for key in range(count + 1):
        ends[key + 1] += ends[key]
    for row in range(len(keys)):
        place = np.uint32(keys[row] + 1)
        order[np.uint32(ends[place])] = row
        ends[place] += 1
    return order, ends[:-1]
