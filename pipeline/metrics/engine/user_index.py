"""Dense numbers for the users of a shard, so that their sums can lie in one array."""

import numpy as np
from numba import int64

from ...common.jit import array, column, kernel

_FIRST_SIZE_BITS = 15  # room for the users of a usual shard
_GROWTH = 4  # each time, every slot is entered again, so it should be rare
_SEGMENT_STEP = 0x9E3779B1  # 2**32 over the golden ratio, which spreads one user's segments over the table


class UserIndex:
    """Gives each (user, segment) a slot: the same for all models, so that their sums can be paired."""

    def __init__(self) -> None:
        self.count = 0
        self.users, self.segments = np.empty(0, np.uint64), np.empty(0, np.int16)
        self._table = np.empty(0, np.int32)

    def slots_of(self, users: np.ndarray, segments: np.ndarray) -> np.ndarray:
        slots = np.empty(len(users), np.int32)
        done = 0
        while True:
            done, self.count = _assign(
                users, segments, done, self._table, self.users, self.segments, self.count, slots
            )
            if done == len(users):
                return slots
            self._grow(len(users))

    def _grow(self, rows: int) -> None:
        room = _GROWTH * len(self.users) or 1 << min(rows.bit_length(), _FIRST_SIZE_BITS)
        users, segments = self.users, self.segments
        self.users, self.segments = np.empty(room, np.uint64), np.empty(room, np.int16)
        self._table = np.full(2 * room, -1, np.int32)  # at most half full
        _assign(users, segments, 0, self._table, self.users, self.segments, 0, np.empty(len(users), np.int32))


@kernel(
    *(column("uint64"), column("int16"), int64),
    *(array("int32"), array("uint64"), array("int16"), int64, array("int32")),
)
def _assign(
    users: np.ndarray,
    segments: np.ndarray,
    start: int,
    table: np.ndarray,
    slot_users: np.ndarray,
    slot_segments: np.ndarray,
    count: int,
    slots: np.ndarray,
) -> tuple[int, int]:
    """Linear probing. Stops when the slots run out, and gives the rows done and the slots in use."""
    mask = np.uint64(len(table) - 1)
    for row in range(np.uint64(start), np.uint64(len(users))):
        user, segment = users[row], segments[row]
        if segment < 0:
            slots[row] = -1
            continue
        if count == len(slot_users):
            return int(row), count
        place = (user + np.uint64(segment) * np.uint64(_SEGMENT_STEP)) & mask
        slot = table[place]
        while slot >= 0:
            if (slot_users[np.uint32(slot)] == user) & (slot_segments[np.uint32(slot)] == segment):
                break
            place = (place + np.uint64(1)) & mask
            slot = table[place]
        if slot < 0:
            slot_users[count], slot_segments[count] = user, segment
            slot = np.int32(count)
            table[place] = slot
            count += 1
        slots[row] = slot
    return len(users), count
