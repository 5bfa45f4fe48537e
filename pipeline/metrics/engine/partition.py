"""Pack columns into records that are ordered by partition. Every shuffle goes through this loop."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numba import carray, int64, njit  # pyright: ignore[reportPrivateImportUsage]

from ...common.jit import array, kernel
from .blocks import Block
from .buffer_pool import BufferPool
from .intrinsics import CACHE_LINE_BYTES, pointer, prefetch_for_writing

DISCARD = -1  # the partition of rows that go nowhere
_ROWS_AT_ONCE = 256  # so that their records stay in the cache from one field to the next


def partition_rows(
    dtype: np.dtype,
    fields: Mapping[str, Any],
    partitions: np.ndarray,
    partition_count: int,
    key_of: Callable[[int], Hashable],
    order: tuple[int, ...],
    pool: BufferPool | None,
    *,
    own_buffers: bool = False,
) -> list[Block]:
    """Each field is a column or a constant. Rows keep their order within a partition.

    With `own_buffers`, a long partition lies with others of its key, whose memory then comes free at once.
    """
    columns = []
    for name, (kind, offset, *_) in (dtype.fields or {}).items():
        values = np.asarray(fields[name], kind)
        # The loop follows bare addresses, so it must not be given a column that ends early.
        if values.shape not in ((), partitions.shape):
            raise ValueError(f"{name} has {values.shape} values for {partitions.shape} rows")
        columns.append((values, offset))
    sources = [
        (values.ctypes.data, sum(values.strides), values.itemsize, offset) for values, offset in columns
    ]
    width, counts = dtype.itemsize, _count(partitions, partition_count)
    discarded, counts = np.empty((counts[0], width), np.uint8), counts[1:]
    addresses = np.full(1 + partition_count, discarded.ctypes.data)

    def block_for(used: np.ndarray, *, owned: bool) -> Block:
        keys, starts = list(map(key_of, used.tolist())), np.append(0, counts[used].cumsum())
        size = int(starts[-1]) * width
        pooled = pool.take(size, keys[0] if owned else None) if pool else None
        rows = (np.empty(size, np.uint8) if pooled is None else pooled).reshape(-1, width)
        addresses[1 + used] = rows.ctypes.data + starts[:-1] * width
        return Block(keys, starts.tolist(), order, rows, pooled is not None)

    long = counts * width >= (pool.limits.own_buffer_bytes if pool and own_buffers else np.inf)
    blocks = [block_for(partition, owned=True) for partition in np.argwhere(long)] if own_buffers else []
    if len(others := np.flatnonzero((counts > 0) & ~long)):
        blocks.append(block_for(others, owned=False))
    _scatter(np.array(sources, np.int64), partitions, addresses, width)
    return blocks


@njit(inline="always")
def _copy(source: int, stride: int, offset: int, places: np.ndarray, kind: Any) -> None:
    for row in range(len(places)):
        value = carray(pointer(source + row * stride), 1, kind)[0]
        carray(pointer(places[row] + offset), 1, kind)[0] = value


@kernel(array("int32"), int64)
def _count(partitions: np.ndarray, partition_count: int) -> np.ndarray:
    counts = np.zeros(partition_count + 1, np.int64)
    for row in range(len(partitions)):
        counts[np.uint32(partitions[row] + 1)] += 1
    return counts


@kernel(array("int64", 2), array("int32"), array("int64"), int64)
def _scatter(sources: np.ndarray, partitions: np.ndarray, addresses: np.ndarray, width: int) -> None:
    """`sources` has each field's address, stride, size and offset. `addresses` are the partitions' ends."""
    buffer = np.empty(_ROWS_AT_ONCE, np.int64)
    for start in range(0, len(partitions), len(buffer)):
        places = buffer[: len(partitions) - start]
        for row in range(len(places)):
            partition = np.uint32(partitions[np.uint64(start + row)] + 1)
            places[row] = addresses[partition]
            addresses[partition] += width
            prefetch_for_writing(
                places[row] + CACHE_LINE_BYTES
            )  # too many partitions for the processor to foresee
        for field in range(len(sources)):
            stride, size, offset = sources[field, 1], sources[field, 2], sources[field, 3]
            source = sources[field, 0] + start * stride
            if size == 8:
                _copy(source, stride, offset, places, np.uint64)
            elif size == 4:
                _copy(source, stride, offset, places, np.uint32)
            elif size == 2:
                _copy(source, stride, offset, places, np.uint16)
            else:
                _copy(source, stride, offset, places, np.uint8)
