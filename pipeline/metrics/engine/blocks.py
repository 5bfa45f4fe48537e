"""How records travel between the engine's stages, whether through memory, disk or Spark."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .buffer_pool import BufferPool

Item = TypeVar("Item")


class OnDisk(Protocol):
    """Records that were spilled."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def read_into(self, target: np.ndarray) -> None: ...


class Piece(NamedTuple):
    """The records that one block has for one key."""

    order: tuple[int, ...]  # a stage gets its pieces in this order
    rows: np.ndarray | OnDisk  # records as a matrix of bytes, which copies faster than a record array


class Block(NamedTuple):
    """Records on their way to the next stage: `rows[starts[i]:starts[i + 1]]` go to `keys[i]`."""

    keys: Sequence[Any]
    starts: list[int]
    order: tuple[int, ...]
    rows: np.ndarray
    in_budget: bool  # if not, a local runner writes it to disk at once

    def spans(self) -> Iterator[tuple[Any, int, int]]:
        return zip(self.keys, self.starts, self.starts[1:], strict=False)


class Subtotal(NamedTuple):
    """A small result for the driver. Subtotals with the same key are added with `+`."""

    key: Hashable
    value: Any


Stage = Callable[[Any, Any], Iterator[Block | Subtotal]]


class Runner(Protocol):
    @property
    def pool(self) -> BufferPool | None:
        """Where stages take memory for their blocks, if the runner has a budget."""
        ...

    def run(self, stage: Stage, work: Any) -> tuple[dict[Any, Any], Any]:
        """Call `stage` for each key of `work`. Gives the added subtotals, and the blocks as new work."""
        ...

    def select(self, work: Any, first_in_order: int) -> Any:
        """The blocks whose order starts with that number."""
        ...

    def merge(self, works: Sequence[Any]) -> Any: ...


def add_subtotal(subtotals: dict[Any, Any], key: Hashable, value: Any) -> None:
    subtotals[key] = subtotals[key] + value if key in subtotals else value


def records_of(rows: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return rows.reshape(-1).view(dtype)


def block_of(values: np.ndarray, key: Hashable, order: tuple[int, ...], pool: BufferPool | None) -> Block:
    """A column of numbers, all for one key."""
    rows = np.ascontiguousarray(values).view(np.uint8).reshape(-1, values.itemsize)
    if (pooled := pool.take(rows.size, None) if pool else None) is not None:
        pooled[:], rows = rows.reshape(-1), pooled.reshape(rows.shape)
    return Block([key], [0, len(rows)], order, rows, pooled is not None)


def join(pieces: Sequence[Piece]) -> np.ndarray:
    parts: list[Any] = [piece.rows for piece in pieces]
    if all(isinstance(part, np.ndarray) for part in parts):
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
    joined = np.empty((sum(part.shape[0] for part in parts), parts[0].shape[1]), np.uint8)
    start = 0
    for rows in parts:
        end = start + rows.shape[0]
        if isinstance(rows, np.ndarray):
            joined[start:end] = rows
        else:
            rows.read_into(joined[start:end])
        start = end
    return joined


def bundles(
    items: Iterable[Item], enough_rows: int, piece_of: Callable[[Any], Piece] = lambda piece: piece
) -> Iterator[list[Item]]:
    """Consecutive pieces, or items that each hold one, in bundles that close once they have enough rows."""
    bundle: list[Item] = []
    rows = 0
    for item in items:
        bundle.append(item)
        rows += piece_of(item).rows.shape[0]
        if rows >= enough_rows:
            yield bundle
            bundle, rows = [], 0
    if bundle:
        yield bundle
