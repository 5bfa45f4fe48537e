"""Pack columns into records that are ordered by pile. Every shuffle goes through this loop."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, njit, types
from numba.extending import intrinsic
from numba.np.numpy_support import carray

from ...common.jit import array, kernel
from .shuffle import Parcel
from .slabs import slabs

_LONG_PILE_BYTES = 1 << 16
_intrinsic: Any = intrinsic  # callers leave out the first argument, which its own types do not say


def deal(
    dtype: np.dtype,
    fields: Mapping[str, Any],
    piles: np.ndarray,
    pile_count: int,
    key_of: Callable[[int], Hashable],
    order: tuple[int, ...],
    *,
    apart: bool = False,
) -> list[Parcel]:
    """Each field is a column or a constant. Rows keep their order within a pile; pile -1 is thrown away.

    With `apart`, a long pile lies with others of its key, whose memory then comes free all at once.
    """
    columns = []
    for name, (kind, offset, *_) in (dtype.fields or {}).items():
        values = np.asarray(fields[name], kind)
        # The loop follows bare addresses, so it must not be given a column that ends early.
        if values.shape not in ((), piles.shape):
            raise ValueError(f"{name} has {values.shape} values for {piles.shape} rows")
        columns.append((values, offset))
    layout = [
        (values.ctypes.data, sum(values.strides), values.itemsize, offset) for values, offset in columns
    ]
    width, counts = dtype.itemsize, _count(piles, pile_count)
    thrown_away, counts = np.empty((counts[0], width), np.uint8), counts[1:]
    addresses = np.full(1 + pile_count, thrown_away.ctypes.data)

    def parcel(used: np.ndarray, *, owned: bool) -> Parcel:
        keys, starts = list(map(key_of, used.tolist())), np.append(0, counts[used].cumsum())
        size = int(starts[-1]) * width
        kept = slabs.take(size, keys[0] if owned else None)
        rows = (np.empty(size, np.uint8) if kept is None else kept).reshape(-1, width)
        addresses[1 + used] = rows.ctypes.data + starts[:-1] * width
        return Parcel(keys, starts.tolist(), order, rows, kept is not None)

    long = (counts * width >= _LONG_PILE_BYTES) & apart
    parcels = [parcel(pile, owned=True) for pile in np.argwhere(long)]
    if len(others := np.flatnonzero((counts > 0) & ~long)):
        parcels.append(parcel(others, owned=False))
    _scatter(np.array(layout, np.int64), piles, addresses, width)
    return parcels


@_intrinsic
def _pointer(_context: Any, _address: Any) -> Any:
    def cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.voidptr(types.int64), cast


@_intrinsic
def _prefetch(_context: Any, _address: Any) -> Any:
    def call(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = context.get_value_type(types.voidptr), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(1), flag(3), flag(1)])

    return types.void(types.int64), call


@njit(inline="always")
def _copy(source: int, stride: int, offset: int, places: np.ndarray, kind: Any) -> None:
    for row in range(len(places)):
        value = carray(_pointer(source + row * stride), 1, kind)[0]
        carray(_pointer(places[row] + offset), 1, kind)[0] = value


@kernel(array("int32"), int64)
def _count(piles: np.ndarray, pile_count: int) -> np.ndarray:
    counts = np.zeros(pile_count + 1, np.int64)
    for row in range(len(piles)):
        counts[np.uint32(piles[row] + 1)] += 1
    return counts


@kernel(array("int64", 2), array("int32"), array("int64"), int64)
def _scatter(layout: np.ndarray, piles: np.ndarray, addresses: np.ndarray, width: int) -> None:
    # A few hundred rows at a time, so that their records stay in cache from one field to the next.
    buffer = np.empty(256, np.int64)
    for start in range(0, len(piles), len(buffer)):
        places = buffer[: len(piles) - start]
        for row in range(len(places)):
            pile = np.uint32(piles[np.uint64(start + row)] + 1)
            places[row] = addresses[pile]
            addresses[pile] += width
            _prefetch(places[row] + 64)  # too many piles for the processor to foresee
        for field in range(len(layout)):
            stride, size, offset = layout[field, 1], layout[field, 2], layout[field, 3]
            source = layout[field, 0] + start * stride
            if size == 8:
                _copy(source, stride, offset, places, np.uint64)
            elif size == 4:
                _copy(source, stride, offset, places, np.uint32)
            elif size == 2:
                _copy(source, stride, offset, places, np.uint16)
            else:
                _copy(source, stride, offset, places, np.uint8)
