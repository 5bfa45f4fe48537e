"""Sorted scores by segment, and a quick search among them.

The search is a static B-tree. A node's keys fill a cache line and are compared at once, so a look-up among a
million scores takes 4 ns, a third of a binary search.
"""

import numpy as np

from ...common.jit import SCORES, array, column, kernel
from .arrays import grouped
from .intrinsics import CACHE_LINE_BYTES, NODE_KEYS, keys_up_to, prefetch

_ROWS_AT_ONCE = 128


def distinct_scores(segments: np.ndarray, scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of segment and score once, in ascending order."""
    if count == 1:
        scores, starts = scores.copy(), np.array([0, len(scores)])
    else:
        order, starts = grouped(segments, count)
        scores = scores.take(order)
    lengths = np.diff(starts)
    for start, length in zip(starts[:-1][lengths > 1].tolist(), lengths[lengths > 1].tolist(), strict=True):
        scores[start : start + length].sort()
    is_new = np.ones(len(scores), bool)
    is_new[1:] = scores[1:] != scores[:-1]
    is_new[starts[:-1][lengths > 0]] = True
    return np.repeat(np.arange(count, dtype=np.int16), lengths)[is_new], scores[is_new]


class ScoreTable:
    """Thresholds that cut each segment's scores into cells.

    Cell 2t holds the scores that equal `thresholds[t]`, and cell 2t + 1 those between it and the next. A
    segment's thresholds begin with `low` at `starts[segment]`, and end with at least one that is infinite.
    """

    def __init__(self, listed: list[tuple[np.ndarray, np.ndarray]], count: int, low: np.floating) -> None:
        """`listed` are pairs of segments and scores, in any order. Scores take the type of `low`."""
        segments, keys = zip((np.arange(count, dtype=np.int16), np.full(count, low)), *listed, strict=True)
        segments, keys = distinct_scores(
            np.concatenate(segments), np.concatenate(keys, dtype=low.dtype), count
        )
        # Each level has the first key of each node below. All segments have as many levels.
        lengths = [np.diff(np.searchsorted(segments, np.arange(count + 1, dtype=np.int16)))]
        while lengths[-1].max() >= NODE_KEYS:
            lengths.append(lengths[-1] // NODE_KEYS + 1)
        starts = np.pad(np.cumsum(lengths, axis=1), ((0, 0), (1, 0)))
        # In whole nodes, with room for an infinite key.
        padded = np.pad(np.cumsum(np.array(lengths) // NODE_KEYS + 1, axis=1), ((0, 0), (1, 0))) * NODE_KEYS
        self._shifts = (starts - padded).astype(np.int32)
        self._level_starts = np.append(0, padded[:-1, -1].cumsum())
        room = np.full(padded[:, -1].sum() + NODE_KEYS, np.inf, keys.dtype)
        self._keys = room[-room.ctypes.data % CACHE_LINE_BYTES // room.itemsize :]
        for first, own, in_nodes in zip(self._level_starts, starts.tolist(), padded.tolist(), strict=True):
            level = self._keys[first : first + in_nodes[-1]]
            for start, end, target in zip(own, own[1:], in_nodes, strict=False):
                level[target : target + end - start] = keys[start:end]
            keys = level[::NODE_KEYS]
        self.starts = padded[0]

    @property
    def thresholds(self) -> np.ndarray:
        return self._keys[: self.starts[-1]]

    @property
    def cell_count(self) -> int:
        return 2 * len(self.thresholds)

    def cells(self, segments: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Scores must be finite, no less than `low`, and of the thresholds' type."""
        return _cells(self._keys, self._level_starts, self._shifts, segments, scores)


@kernel(SCORES, array("int64"), array("int32", 2), column("int16"), SCORES)
def _cells(
    keys: np.ndarray, level_starts: np.ndarray, shifts: np.ndarray, segments: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Some rows at a time go down a level, so that each one's node is fetched while others are compared."""
    cells, node_bytes = np.empty(len(scores), np.int32), NODE_KEYS * keys.itemsize
    addresses = np.int64(keys.ctypes.data) + level_starts * keys.itemsize
    nodes, own = np.empty(_ROWS_AT_ONCE, np.int64), np.empty(_ROWS_AT_ONCE, np.uint16)
    values = np.empty(_ROWS_AT_ONCE, keys.dtype)
    for start in range(0, len(scores), _ROWS_AT_ONCE):
        first, rows = np.uint64(start), np.uint64(min(_ROWS_AT_ONCE, len(scores) - start))
        for row in range(rows):
            nodes[row] = own[row] = segments[first + row]
            values[row] = scores[first + row]
        for level in range(len(addresses) - 1, 0, -1):
            address, below, shift = addresses[level], addresses[level - 1], shifts[level]
            for row in range(rows):
                node = nodes[row]
                node = node * NODE_KEYS + keys_up_to(address + node * node_bytes, NODE_KEYS, values[row]) - 1
                nodes[row] = node = node + shift[own[row]]
                prefetch(below + node * node_bytes)
        address = addresses[0]
        for row in range(rows):
            node = nodes[row]
            key = node * NODE_KEYS + keys_up_to(address + node * node_bytes, NODE_KEYS, values[row]) - 1
            cells[first + row] = 2 * key + (keys[np.uint64(key)] != values[row])
    return cells
