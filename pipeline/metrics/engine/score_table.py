"""Sorted scores by segment, and a quick search among them.

The search is a static B-tree. A node's keys fill a cache line and are compared at once, so a look-up among a
million scores takes 4 ns, a third of a binary search.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import boolean, types
from numba.extending import intrinsic

from ...common.jit import SCORES, array, column, kernel
from .arrays import grouped
from .partition import prefetch

NODE_KEYS = 16
_ROWS_AHEAD = 16  # whose nodes are fetched while a row is compared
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

    def __init__(self, segments: np.ndarray, scores: np.ndarray, count: int, low: float = -np.inf) -> None:
        segments, keys = distinct_scores(
            np.append(segments, np.arange(count, dtype=np.int16)),
            np.append(scores, np.full(count, low, scores.dtype)),
            count,
        )
        starts = np.searchsorted(segments, np.arange(count + 1, dtype=np.int16))
        # Each level has the first key of each node below. All segments have as many levels.
        self._levels: list[tuple[np.ndarray, np.ndarray]] = []
        while True:
            keys, padded_starts = _in_nodes(keys, starts)
            if not self._levels:
                self.thresholds, self.starts = keys, padded_starts
            self._levels.append((keys, (starts - padded_starts)[:-1].astype(np.int32)))
            if len(keys) == count * NODE_KEYS:
                return
            keys, starts = keys[::NODE_KEYS], padded_starts // NODE_KEYS

    @property
    def cell_count(self) -> int:
        return 2 * len(self.thresholds)

    def cells(self, segments: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Scores must be finite, no less than `low`, and of the thresholds' type."""
        places = segments.astype(np.int32)
        for level, (keys, shifts) in reversed(list(enumerate(self._levels))):
            _descend(keys, scores, segments, shifts, level == 0, places)
        return places


def _in_nodes(keys: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's keys, filled up to whole nodes, and where they now start."""
    padded_starts = np.append(0, (np.diff(starts) // NODE_KEYS + 1).cumsum() * NODE_KEYS)
    room = np.full(padded_starts[-1] + NODE_KEYS, np.inf, keys.dtype)
    padded = room[-room.ctypes.data % _CACHE_LINE_BYTES // room.itemsize :][: padded_starts[-1]]
    for start, end, target in zip(starts.tolist(), starts[1:].tolist(), padded_starts.tolist(), strict=False):
        padded[target : target + end - start] = keys[start:end]
    return padded, padded_starts


@_intrinsic
def _keys_up_to(_context: Any, _address: Any, score: Any) -> Any:
    """How many keys of the node at that address are at most the score. Numba would not vectorise a loop."""

    def count(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address, value = arguments
        node, lane = ir.VectorType(value.type, NODE_KEYS), ir.IntType(32)
        keys = builder.load(builder.inttoptr(address, node.as_pointer()), align=4)
        first = builder.insert_element(node(None), value, lane(0))
        repeated = builder.shuffle_vector(first, first, ir.VectorType(lane, NODE_KEYS)(None))
        flags = builder.bitcast(builder.fcmp_ordered("<=", keys, repeated), ir.IntType(NODE_KEYS))
        return builder.zext(builder.ctpop(flags), ir.IntType(64))

    return types.int64(types.int64, score), count


@kernel(SCORES, SCORES, column("int16"), array("int32"), boolean, array("int32"))
def _descend(
    keys: np.ndarray,
    scores: np.ndarray,
    segments: np.ndarray,
    shifts: np.ndarray,
    is_last: bool,
    places: np.ndarray,
) -> None:
    """Turns each row's node into its node on the next level, or on the last into its cell."""
    address, node_bytes, last = np.int64(keys.ctypes.data), NODE_KEYS * keys.itemsize, len(scores) - 1
    for row in range(len(scores)):
        prefetch(address + places[np.uint64(min(row + _ROWS_AHEAD, last))] * node_bytes)
        key = places[row] * NODE_KEYS + _keys_up_to(address + places[row] * node_bytes, scores[row]) - 1
        if is_last:
            places[row] = 2 * key + (keys[np.uint64(key)] != scores[row])
        else:
            places[row] = key + shifts[np.uint16(segments[row])]
