"""Sort one range's records by score.

A range's scores differ in few bits, so a radix sort takes two or three passes, and a third of NumPy's time.
"""

import numpy as np
from numba import int64, njit

from ...common.jit import SCORES, array, kernel
from .blocks import records_of

_DIGIT_BITS = 11  # a pass writes to this many bits' worth of places, which must stay in cache
_MOST_BITS = 4 * _DIGIT_BITS  # four passes; scores that differ only in later bits are rare


def by_score(rows: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The records in order, as a matrix of words."""
    words, ordered = rows.view(np.uint64), np.empty_like(rows).view(np.uint64)
    # The row number rides in a key's lowest bits.
    row_bits = len(rows).bit_length()
    keys, is_exact = _sorted_keys(records_of(rows, dtype)["score"], row_bits)
    _gather(words, keys.view(np.int64), row_bits, ordered)
    scores = records_of(ordered, dtype)["score"]
    if not is_exact and (scores[1:] < scores[:-1]).any():
        # Some scores differ only in bits that found no room. Mending a nearly sorted array is quick.
        _gather(ordered.copy(), scores.argsort(kind="stable"), row_bits, ordered)
    return ordered


@njit(inline="always")
def _bit_length(value: np.uint64) -> int:
    length = 0
    while value:
        value, length = value >> np.uint64(1), length + 1
    return length


@kernel(SCORES, int64)
def _sorted_keys(scores: np.ndarray, row_bits: int) -> tuple[np.ndarray, bool]:
    """Least significant digit first, over the bits in which scores differ. True if all those fitted."""
    keys = np.empty(len(scores), np.uint64)
    low, high, used = ~np.uint64(0), np.uint64(0), np.uint64(0)
    for row in range(len(scores)):
        bits = np.float64(scores[row]).view(np.uint64)
        # As integers, negative floats run backwards.
        keys[row] = key = np.uint64(0) - bits if scores[row] < 0 else bits | np.uint64(1 << 63)
        low, high, used = min(low, key), max(high, key), used | key
    unused_bits, span_bits = _bit_length(~used & (used - np.uint64(1))), _bit_length(high - low)
    dropped_bits = max(unused_bits, span_bits - min(_MOST_BITS, 64 - row_bits))
    for row in range(len(keys)):
        keys[row] = ((keys[row] - low) >> np.uint64(dropped_bits) << np.uint64(row_bits)) | np.uint64(row)

    key_bits = max(span_bits - dropped_bits, 1)
    passes = -(-key_bits // min(_DIGIT_BITS, row_bits))
    digit_bits = -(-key_bits // passes)
    others, mask = np.empty_like(keys), np.uint64((1 << digit_bits) - 1)
    for shift in range(row_bits, row_bits + key_bits, digit_bits):
        places = np.zeros((1 << digit_bits) + 1, np.uint32)
        for row in range(len(keys)):
            places[((keys[row] >> np.uint64(shift)) & mask) + np.uint64(1)] += 1
        for digit in range(1 << digit_bits):
            places[digit + 1] += places[digit]
        for row in range(len(keys)):
            key = keys[row]
            digit = (key >> np.uint64(shift)) & mask
            others[places[digit]] = key
            places[digit] += 1
        keys, others = others, keys
    return keys, dropped_bits == unused_bits


@kernel(array("uint64", 2), array("int64"), int64, array("uint64", 2))
def _gather(words: np.ndarray, keys: np.ndarray, row_bits: int, target: np.ndarray) -> None:
    mask = (1 << row_bits) - 1
    # Every record has two words, and most have no more: those go in a loop with nothing to slow it.
    for row in range(len(keys)):
        source = np.uint64(keys[row] & mask)
        target[row, 0], target[row, 1] = words[source, 0], words[source, 1]
    for word in range(2, words.shape[1]):
        for row in range(len(keys)):
            target[row, word] = words[np.uint64(keys[row] & mask), word]
