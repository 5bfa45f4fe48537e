"""Weights by place in a score table, which all shards add to."""

import numpy as np

from ...common.jit import array, kernel
from .partition import prefetch

_PLACES_PER_WAITING_ROW = 4  # so that waiting rows take less memory than the sums would
_ROWS_AHEAD = 32  # whose places are fetched while a row is added


class Tally:
    """A shard hands over its rows' places, not a whole array of sums: a table is far longer than a shard."""

    def __init__(self, place_count: int, places: np.ndarray, columns: list[np.ndarray]) -> None:
        self._shape = (place_count, len(columns))
        self._waiting = [(places, np.array(columns))]
        self._sums: np.ndarray | None = None

    def __add__(self, other: "Tally") -> "Tally":
        """Adds in place."""
        self._waiting += other._waiting
        if other._sums is not None:
            self.sums()[:] += other._sums
        rows = sum(len(places) for places, _ in self._waiting)
        if self._sums is not None or rows * _PLACES_PER_WAITING_ROW > self._shape[0]:
            self.sums()
        return self

    def sums(self) -> np.ndarray:
        """By place and column."""
        if self._sums is None:
            self._sums = np.zeros(self._shape)
        while self._waiting:
            _add(self._sums, *self._waiting.pop())
        return self._sums


@kernel(array("float64", 2), array("int32"), array("float64", 2))
def _add(sums: np.ndarray, places: np.ndarray, columns: np.ndarray) -> None:
    address, last = np.int64(sums.ctypes.data), len(places) - 1
    for row in range(len(places)):
        prefetch(address + places[np.uint64(min(row + _ROWS_AHEAD, last))] * sums.strides[0])
        for column in range(len(columns)):
            sums[np.uint32(places[row]), column] += columns[column, row]
