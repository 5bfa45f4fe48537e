"""Events sorted by key and time, in about 18 bytes each, for look-ups from many threads.

Most impressions have no event. A filter small enough to stay in cache turns them away in one read.
"""

from typing import Any

import numpy as np
from numba import int64, njit, uint64

from ...common.jit import array, column, kernel

_EVENTS_PER_BUCKET = 4
_LONG_BUCKET = 32


class KeyFilter:
    """A Bloom filter of 2**bits words, with each key's bits in one word."""

    def __init__(self, bits: int) -> None:
        self._shift, self._words = 64 - bits, np.zeros(1 << bits, np.uint64)

    def add(self, keys: np.ndarray) -> None:
        _add(keys, self._shift, self._words)

    def candidates(self, keys: np.ndarray) -> np.ndarray:
        """The rows whose key may have been added."""
        rows = np.empty(len(keys), np.int64)
        return rows[: _candidates(keys, self._shift, self._words, rows)]


class EventIndex:
    def __init__(self, pieces: list[tuple[np.ndarray, np.ndarray]]) -> None:
        """Each piece is well-mixed keys and their seconds. The list is emptied."""
        total = sum(len(keys) for keys, _ in pieces)
        bits = max(total // _EVENTS_PER_BUCKET, 1).bit_length()
        self._shift = 64 - bits
        self.filter = KeyFilter(bits)
        self._starts = np.zeros((1 << bits) + 1, np.uint32)
        for keys, _ in pieces:
            _count(keys, self._shift, self._starts)
            self.filter.add(keys)
        np.cumsum(self._starts, out=self._starts)
        self._keys, self._seconds = np.empty(total, np.uint64), np.empty(total, np.uint32)
        while pieces:
            _scatter(*pieces.pop(), self._shift, self._starts, self._keys, self._seconds)
        _sort_short_buckets(self._starts, self._keys, self._seconds)
        for bucket in np.flatnonzero(np.diff(self._starts) > _LONG_BUCKET):
            span = slice(self._starts[bucket], self._starts[bucket + 1])
            order = np.lexsort((self._seconds[span], self._keys[span]))
            self._keys[span], self._seconds[span] = self._keys[span][order], self._seconds[span][order]

    def __len__(self) -> int:
        return len(self._keys)

    def find(self, keys: np.ndarray, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places at which each key's events from second `first` to `last` start and end."""
        buckets = (keys >> np.uint64(self._shift)).astype(np.int64)
        starts, ends = self._starts[buckets], self._starts[buckets + 1]
        _narrow(keys, first, last, self._keys, self._seconds, starts, ends)
        return starts, ends

    def accumulate(self, values: np.ndarray) -> None:
        """Turns values by place into running sums. Each key starts anew, so no other's rounding gets in."""
        _accumulate(self._keys, values)

    def sums(self, running: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Over each stretch that `find` gave, of which none may be empty."""
        before = np.maximum(starts, 1) - 1
        is_later = (starts > 0) & (self._keys[before] == self._keys[starts])
        return running[ends - 1] - np.where(is_later, running[before], 0)

    def claim(self, starts: np.ndarray, ends: np.ndarray, days: np.ndarray, claimed_by: np.ndarray) -> None:
        """Writes each stretch's day into `claimed_by`, at the places that no day has yet."""
        _claim(starts, ends, days, claimed_by)

    def counts(
        self, claimed_by: np.ndarray, day_starts: np.ndarray, first_day: int, days: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Distinct keys by event day; those claimed, by both days; and claimed events by impression day."""
        logged, claimed = np.zeros(len(day_starts), np.int64), np.zeros(days, np.int64)
        matched = np.zeros((days, len(day_starts)), np.int64)
        _tally(self._keys, self._seconds, claimed_by, day_starts, first_day, logged, matched, claimed)
        return logged, matched, claimed


@njit(inline="always")
def _filter_bits(key: np.uint64) -> np.uint64:
    one, mask = np.uint64(1), np.uint64(63)
    return one << (key & mask) | one << (key >> np.uint64(6) & mask) | one << (key >> np.uint64(12) & mask)


@kernel(column("uint64"), uint64, array("uint32"))
def _count(keys: np.ndarray, shift: int, counts: np.ndarray) -> None:
    for key in keys:
        counts[key >> shift] += 1


@kernel(column("uint64"), uint64, array("uint64"))
def _add(keys: np.ndarray, shift: int, words: np.ndarray) -> None:
    for key in keys:
        words[key >> shift] |= _filter_bits(key)


@kernel(column("uint64"), column("uint32"), uint64, array("uint32"), array("uint64"), array("uint32"))
def _scatter(
    keys: np.ndarray,
    seconds: np.ndarray,
    shift: int,
    ends: np.ndarray,
    all_keys: np.ndarray,
    all_seconds: np.ndarray,
) -> None:
    """Each bucket fills from its end, which leaves `ends` holding the starts."""
    for row in range(len(keys)):
        bucket = keys[row] >> shift
        ends[bucket] -= 1
        all_keys[ends[bucket]], all_seconds[ends[bucket]] = keys[row], seconds[row]


@kernel(column("uint32"), array("uint64"), array("uint32"))
def _sort_short_buckets(starts: np.ndarray, keys: np.ndarray, seconds: np.ndarray) -> None:
    for bucket in range(len(starts) - 1):
        start, end = np.int64(starts[bucket]), np.int64(starts[bucket + 1])
        for row in range(start + 1, end if end - start <= _LONG_BUCKET else start):
            key, second, place = keys[row], seconds[row], row
            while place > start and (keys[place - 1], seconds[place - 1]) > (key, second):
                keys[place], seconds[place] = keys[place - 1], seconds[place - 1]
                place -= 1
            keys[place], seconds[place] = key, second


@kernel(column("uint64"), uint64, column("uint64"), array("int64"))
def _candidates(keys: np.ndarray, shift: int, words: np.ndarray, rows: np.ndarray) -> int:
    count = 0
    for row in range(len(keys)):  # with no branch, so that cache misses overlap
        bits = _filter_bits(keys[row])
        rows[count] = row
        count += words[keys[row] >> shift] & bits == bits
    return count


@njit(inline="always")
def _first_from(keys: np.ndarray, seconds: np.ndarray, low: Any, high: Any, key: int, second: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] < key or (keys[middle] == key and seconds[middle] < second):
            low = middle + 1
        else:
            high = middle
    return low


@kernel(*map(column, ("uint64", "int64", "int64", "uint64", "uint32")), array("uint32"), array("uint32"))
def _narrow(
    wanted: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    keys: np.ndarray,
    seconds: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
) -> None:
    """From each key's bucket to its events."""
    for row in range(len(wanted)):
        start, end = np.int64(starts[row]), np.int64(ends[row])
        start = _first_from(keys, seconds, start, end, wanted[row], first[row])
        starts[row], ends[row] = start, _first_from(keys, seconds, start, end, wanted[row], last[row] + 1)


@kernel(column("uint64"), array("float64"))
def _accumulate(keys: np.ndarray, values: np.ndarray) -> None:
    for place in range(1, len(keys)):
        if keys[place] == keys[place - 1]:
            values[place] += values[place - 1]


@kernel(*map(column, ("uint32", "uint32", "uint16")), array("uint16"))
def _claim(starts: np.ndarray, ends: np.ndarray, days: np.ndarray, claimed_by: np.ndarray) -> None:
    """From both ends inwards, which is quick even where all impressions share a key."""
    for row in range(len(starts)):
        low, high = np.int64(starts[row]), np.int64(ends[row])
        while low < high and not claimed_by[low]:
            claimed_by[low] = days[row]
            low += 1
        while low < high and not claimed_by[high - 1]:
            high -= 1
            claimed_by[high] = days[row]


@kernel(
    *map(column, ("uint64", "uint32", "uint16", "int64")),
    int64,
    array("int64"),
    array("int64", 2),
    array("int64"),
)
def _tally(
    keys: np.ndarray,
    seconds: np.ndarray,
    claimed_by: np.ndarray,
    day_starts: np.ndarray,
    first_day: int,
    logged: np.ndarray,
    matched: np.ndarray,
    claimed: np.ndarray,
) -> None:
    previous_day, counted = -1, False
    for row in range(len(keys)):
        day = np.searchsorted(day_starts, seconds[row], side="right") - 1
        if day >= 0 and (row == 0 or keys[row] != keys[row - 1] or day != previous_day):
            logged[day] += 1
            counted = False
        previous_day = day
        claimer = claimed_by[row] - first_day
        if day >= 0 and 0 <= claimer < len(claimed):
            claimed[claimer] += 1
            matched[claimer, day] += not counted
            counted = True
