"""Dense numbers for the users or the requests of a shard, so that their sums can lie in one array."""

import numpy as np
from numba import boolean, int64

from ...common.jit import array, column, column_of, kernel

_FIRST_SIZE_BITS = 15  # room for the users of a usual shard
_GROWTH = 4  # each time, every slot is entered again, so it should be rare
_SEGMENT_STEP = 0x9E3779B1  # 2**32 over the golden ratio, which spreads one user's segments over the table


class Slots:
    """Gives each pair of a key and a segment a slot."""

    def __init__(self) -> None:
        self.count = 0
        self._keys, self._segments = np.empty(0, np.uint64), np.empty(0, np.int16)
        self._table = np.full(1, -1, np.int32)

    @property
    def keys(self) -> np.ndarray:
        return self._keys[: self.count]

    @property
    def segments(self) -> np.ndarray:
        return self._segments[: self.count]

    def of(self, keys: np.ndarray, segments: np.ndarray, *, may_add: bool) -> np.ndarray:
        """A pair that is new, and may not be added, gets -1."""
        slots, segments, done = np.empty(len(keys), np.int32), column_of(segments, len(keys)), 0
        while True:
            done, self.count = _assign(
                keys, segments, done, may_add, self._table, self._keys, self._segments, self.count, slots
            )
            if done == len(keys):
                return slots
            self._grow(len(keys))

    def _grow(self, rows: int) -> None:
        room = _GROWTH * self.count or 1 << min(rows.bit_length() + 1, _FIRST_SIZE_BITS)
        keys, segments, self.count = self.keys, self.segments, 0
        self._keys, self._segments = np.empty(room, np.uint64), np.empty(room, np.int16)
        self._table = np.full(2 * room, -1, np.int32)  # at most half full
        self.of(keys, segments, may_add=True)


@kernel(
    *(column("uint64"), column("int16"), int64, boolean),
    *(array("int32"), array("uint64"), array("int16"), int64, array("int32")),
)
def _assign(
    keys: np.ndarray,
    segments: np.ndarray,
    start: int,
    may_add: bool,
    table: np.ndarray,
    slot_keys: np.ndarray,
    slot_segments: np.ndarray,
    count: int,
    slots: np.ndarray,
) -> tuple[int, int]:
    """Linear probing. Stops when the slots run out, and gives the rows done and the slots in use."""
    mask = np.uint64(len(table) - 1)
    key, segment, slot = np.uint64(0), np.int16(-1), np.int32(-1)
    for row in range(np.uint64(start), np.uint64(len(keys))):
        if (keys[row] == key) & (segments[row] == segment):  # a request's rows are usually logged together
            slots[row] = slot
            continue
        key, segment = keys[row], segments[row]
        place = (key + np.uint64(segment) * np.uint64(_SEGMENT_STEP)) & mask
        slot = table[place]
        while slot >= 0:
            if (slot_keys[np.uint32(slot)] == key) & (slot_segments[np.uint32(slot)] == segment):
                break
            place = (place + np.uint64(1)) & mask
            slot = table[place]
        if slot < 0 and may_add:
            if count == len(slot_keys):
                return int(row), count
            slot_keys[count], slot_segments[count] = key, segment
            table[place] = slot = np.int32(count)
            count += 1
        slots[row] = slot
    return len(keys), count
