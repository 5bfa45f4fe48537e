"""Weights by cell of a score table, which all shards add to."""

import numpy as np

from .arrays import add_at

_MOST_WAITING = 4  # more bundles than a usual shard has


class Tally:
    """A shard hands over its rows' cells, not a whole array of sums: a table is far longer than a shard."""

    def __init__(self, cell_count: int, cells: np.ndarray, columns: list[np.ndarray]) -> None:
        self._shape = (len(columns), cell_count)
        self._waiting = [(cells, columns)]
        self._sums: np.ndarray | None = None

    def __add__(self, other: "Tally") -> "Tally":
        """Adds in place."""
        self._waiting += other._waiting
        if other._sums is not None:
            self.sums()[:] += other._sums
        if self._sums is not None or len(self._waiting) > _MOST_WAITING:
            self.sums()
        return self

    def sums(self) -> np.ndarray:
        """By column and cell."""
        if self._sums is None:
            self._sums = np.zeros(self._shape)
        while self._waiting:
            cells, columns = self._waiting.pop()
            for sums, values in zip(self._sums, columns, strict=True):
                add_at(sums, cells, values)
        return self._sums
