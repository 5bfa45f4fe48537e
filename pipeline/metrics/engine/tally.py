"""Weights by place in a score table, which all shards add to."""

import numpy as np

from ...common.jit import array, field, kernel
from .arrays import add_at, is_all_ones

_PLACES_PER_WAITING_ROW = 4  # so that waiting rows take less memory than the sums would
_BYTE = 256


class Tally:
    """A shard hands over its rows' places, not a whole array of sums: a table is far longer than a shard."""

    def __init__(self, place_count: int, places: np.ndarray, columns: list[np.ndarray]) -> None:
        self._shape = (place_count, len(columns))
        self._waiting = [(places, columns)]
        self._sums: np.ndarray | None = None
        # Rows of weight 1 are counted in bytes, which stay in the cache, and carried over when full.
        self._counts = np.zeros((0, 0), np.uint8)

    def __add__(self, other: "Tally") -> "Tally":
        """Adds in place."""
        self._waiting += other._waiting
        rows = sum(len(places) for places, _ in self._waiting)
        if other._sums is not None:
            self._settled()[:] += other.sums()
        elif self._sums is not None or rows * _PLACES_PER_WAITING_ROW > self._shape[0]:
            self._settled()
        return self

    def sums(self) -> np.ndarray:
        """By place and column. No more may be added."""
        sums = self._settled()
        if self._counts.size:
            sums += self._counts.T
            self._counts = self._counts[:, :0]
        return sums

    def _settled(self) -> np.ndarray:
        if self._sums is None:
            self._sums, self._counts = np.zeros(self._shape), np.zeros(self._shape[::-1], np.uint8)
        while self._waiting:
            places, columns = self._waiting.pop()
            for sums, counts, values in zip(self._sums.T, self._counts, columns, strict=True):
                if is_all_ones(values):
                    _count(sums, counts, places)
                else:
                    add_at(sums, places, values)
        return self._sums


@kernel(field("float64"), array("uint8"), array("int32"))
def _count(sums: np.ndarray, counts: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(places)):
        place = np.uint32(places[row])
        counts[place] += 1
        if not counts[place]:
            sums[place] += _BYTE
