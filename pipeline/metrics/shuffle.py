"""How records travel between the engine's stages, whether through memory, disk or Spark."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba import int64

from .jit import array, column, kernel

BLOCK_ROWS = 1 << 20


class Stored(Protocol):
    """Records that are not in memory."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def read_into(self, target: np.ndarray) -> None: ...


class Piece(NamedTuple):
    order: tuple[int, ...]  # a stage gets its pieces in this order
    words: np.ndarray | Stored  # records as a matrix of uint64, which copies faster than a record array


class Parcel(NamedTuple):
    """Records on their way to the next stage: `words[starts[i]:starts[i + 1]]` go to `keys[i]`."""

    keys: Sequence[Hashable]
    starts: list[int]
    order: tuple[int, ...]
    words: np.ndarray

    def spans(self) -> Iterator[tuple[Hashable, int, int]]:
        return zip(self.keys, self.starts, self.starts[1:], strict=False)


class Note(NamedTuple):
    """A small result for the driver. Notes with the same key are added with `+`."""

    key: Hashable
    value: Any


Stage = Callable[[Any, Any], Iterator[Parcel | Note]]


class Runner(Protocol):
    def run(self, stage: Stage, work: Any) -> tuple[dict[Any, Any], Any]:
        """Call `stage` for each key of `work`. Gives the added notes, and the parcels as new work."""
        ...


def add_note(notes: dict[Any, Any], key: Hashable, value: Any) -> None:
    notes[key] = notes[key] + value if key in notes else value


def words_of(records: np.ndarray) -> np.ndarray:
    return records.view(np.uint64).reshape(len(records), records.itemsize // 8)


def records_of(words: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return words.reshape(-1).view(dtype)


def join(pieces: Sequence[Piece]) -> np.ndarray:
    first = pieces[0].words
    if len(pieces) == 1 and isinstance(first, np.ndarray):
        return first
    joined = np.empty((sum(piece.words.shape[0] for piece in pieces), first.shape[1]), np.uint64)
    start = 0
    for _, words in pieces:
        end = start + words.shape[0]
        if isinstance(words, np.ndarray):
            joined[start:end] = words
        else:
            words.read_into(joined[start:end])
        start = end
    return joined


def bundles(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Consecutive pieces, about a block of rows at a time."""
    bundle: list[Piece] = []
    rows = 0
    for piece in pieces:
        bundle.append(piece)
        rows += piece.words.shape[0]
        if rows >= BLOCK_ROWS:
            yield bundle
            bundle, rows = [], 0
    if bundle:
        yield bundle


def deal(records: np.ndarray, piles: np.ndarray, pile_count: int) -> tuple[list[int], list[int], np.ndarray]:
    """Order records by pile, stably. Gives the piles in use, where they start, and the records."""
    words = words_of(records)
    if pile_count == 1:
        return [0], [0, len(words)], words
    dealt = np.empty_like(words)
    starts = _deal(words, piles, pile_count, dealt)
    used = np.flatnonzero(starts[1:] > starts[:-1])
    return used.tolist(), [*starts[used].tolist(), len(words)], dealt


@kernel(array("uint64", 2), column("int32"), int64, array("uint64", 2))
def _deal(words: np.ndarray, piles: np.ndarray, pile_count: int, dealt: np.ndarray) -> np.ndarray:
    ends = np.zeros(pile_count + 2, np.int64)
    for row in range(len(words)):
        ends[piles[row] + 2] += 1
    for pile in range(pile_count):
        ends[pile + 2] += ends[pile + 1]
    for row in range(len(words)):
        pile = np.uint32(piles[row] + 1)
        target = np.uint64(ends[pile])
        ends[pile] += 1
        # Every record has at least two words, and most have no more.
        dealt[target, 0], dealt[target, 1] = words[row, 0], words[row, 1]
        for word in range(2, words.shape[1]):
            dealt[target, word] = words[row, word]
    return ends[:-1]
