"""Sorted scores by segment, and a quick search among them.

The search is a static B-tree. A node's keys fill a cache line and are compared at once, so a look-up among a
million scores takes 4 ns, a third of a binary search.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ...common.jit import SCORES, array, column, kernel
from .arrays import grouped
from .partition import prefetch

NODE_KEYS = 16
_ROWS_AT_ONCE = 128
_CACHE_LINE_BYTES = 64
_intrinsic: Any = intrinsic  # callers leave out the first argument, which its own types do not say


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
        self._keys = room[-room.ctypes.data % _CACHE_LINE_BYTES // room.itemsize :]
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


@_intrinsic
def keys_up_to(_context: Any, _address: Any, _length: Any, score: Any) -> Any:
    """How many of the first `length` keys of the node at that address are at most the score.

    Numba would not compare them at once if this were a loop.
    """

    def count(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address, length, value = arguments
        node, lane, whole = ir.VectorType(value.type, NODE_KEYS), ir.IntType(32), length.type
        keys = builder.load(builder.inttoptr(address, node.as_pointer()), align=4)
        first = builder.insert_element(node(None), value, lane(0))
        repeated = builder.shuffle_vector(first, first, ir.VectorType(lane, NODE_KEYS)(None))
        flags = builder.bitcast(builder.fcmp_ordered("<=", keys, repeated), ir.IntType(NODE_KEYS))
        wanted = builder.sub(builder.shl(whole(1), length), whole(1))
        return builder.ctpop(builder.and_(builder.zext(flags, whole), wanted))

    return types.int64(types.int64, types.int64, score), count


@kernel(SCORES, array("int64"), array("int32", 2), column("int16"), SCORES)
def _cells(
    keys: np.ndarray, level_starts: np.ndarray, shifts: np.ndarray, segments: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Some rows at a time go down a level, so that each one's node is fetched while others are compared."""
    cells, node_bytes = np.empty(len(scores), np.int32), NODE_KEYS * keys.itemsize
    addresses = np.int64(keys.ctypes.data) + level_starts * keys.itemsize
    for start in range(0, len(scores), _ROWS_AT_ONCE):
        first, end = np.uint64(start), np.uint64(min(start + _ROWS_AT_ONCE, len(scores)))
        for row in range(first, end):
            cells[row] = segments[row]
        for level in range(len(addresses) - 1, 0, -1):
            address, below, shift = addresses[level], addresses[level - 1], shifts[level]
            for row in range(first, end):
                reached = keys_up_to(address + cells[row] * node_bytes, NODE_KEYS, scores[row])
                cells[row] = node = cells[row] * NODE_KEYS + reached - 1 + shift[np.uint16(segments[row])]
                prefetch(below + node * node_bytes)
        for row in range(first, end):
            key = (
                cells[row] * NODE_KEYS
                + keys_up_to(addresses[0] + cells[row] * node_bytes, NODE_KEYS, scores[row])
                - 1
            )
            cells[row] = 2 * key + (keys[np.uint64(key)] != scores[row])
    return cells
