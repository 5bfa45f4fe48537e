"""Dense numbers for the users of a shard, so that their sums can lie in one array."""

import numpy as np
from numba import int64

from ...common.jit import array, column, kernel


class Slots:
    """Numbers the (user, cell) pairs of a shard alike for all lanes, so that lanes can be paired."""

    def __init__(self) -> None:
        self.count = 0
        self.users, self.cells = np.empty(0, np.uint64), np.empty(0, np.int16)
        self._table = np.empty(0, np.int32)

    def of(self, users: np.ndarray, cells: np.ndarray) -> np.ndarray:
        slots = np.empty(len(users), np.int32)
        done = 0
        while True:
            done, self.count = _assign(
                users, cells, done, self._table, self.users, self.cells, self.count, slots
            )
            if done == len(users):
                return slots
            self._grow(len(users))

    def _grow(self, rows: int) -> None:
        room = 4 * len(self.users) or 1 << min(rows.bit_length(), 15)
        users, cells = self.users, self.cells
        self.users, self.cells = np.empty(room, np.uint64), np.empty(room, np.int16)
        self._table = np.full(2 * room, -1, np.int32)
        _assign(users, cells, 0, self._table, self.users, self.cells, 0, np.empty(len(users), np.int32))


@kernel(
    *(column("uint64"), column("int16"), int64),
    *(array("int32"), array("uint64"), array("int16"), int64, array("int32")),
)
def _assign(
    users: np.ndarray,
    cells: np.ndarray,
    start: int,
    table: np.ndarray,
    slot_users: np.ndarray,
    slot_cells: np.ndarray,
    count: int,
    slots: np.ndarray,
) -> tuple[int, int]:
    """Open addressing. Stops when the slots run out, and gives the rows done and the slots in use."""
    mask = np.uint64(len(table) - 1)
    for row in range(np.uint64(start), np.uint64(len(users))):
        user, cell = users[row], cells[row]
        if cell < 0:
            slots[row] = -1
            continue
        if count == len(slot_users):
            return int(row), count
        place = (user + np.uint64(cell) * np.uint64(0x9E3779B1)) & mask
        slot = table[place]
        while slot >= 0:
            if (slot_users[np.uint32(slot)] == user) & (slot_cells[np.uint32(slot)] == cell):
                break
            place = (place + np.uint64(1)) & mask
            slot = table[place]
        if slot < 0:
            slot_users[count], slot_cells[count] = user, cell
            slot = np.int32(count)
            table[place] = slot
            count += 1
        slots[row] = slot
    return len(users), count
