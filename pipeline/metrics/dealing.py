"""Pack columns into records that are ordered by pile. Every shuffle goes through this loop."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import carray, int64, njit, types
from numba.extending import intrinsic

from .jit import array, column, kernel
from .slabs import slabs


class Dealt(NamedTuple):
    piles: list[int]  # those that got any rows
    starts: list[int]  # where each begins, and where the last ends
    words: np.ndarray


def deal(dtype: np.dtype, fields: Mapping[str, Any], piles: np.ndarray, pile_count: int) -> Dealt:
    """Each field is a column or a constant. Rows keep their order within a pile; pile -1 is thrown away."""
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
    words = slabs.take(len(piles) * dtype.itemsize // 8).reshape(len(piles), -1)
    starts = _deal(np.array(layout, np.int64), piles, pile_count, words)
    used = np.flatnonzero(starts[1:] > starts[:-1])
    first = int(starts[0])
    return Dealt(used.tolist(), [*(starts[used] - first).tolist(), len(words) - first], words[first:])


@intrinsic
def _pointer(_context: Any, _address: Any) -> Any:
    def cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.voidptr(types.int64), cast


@intrinsic
def _prefetch(_context: Any, _address: Any) -> Any:
    def call(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = context.get_value_type(types.voidptr), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(1), flag(3), flag(1)])

    return types.void(types.int64), call


@njit(inline="always")
def _copy(source: int, stride: int, target: int, places: np.ndarray, kind: Any) -> None:
    for row in range(len(places)):
        value = carray(_pointer(source + row * stride), 1, kind)[0]
        carray(_pointer(target + places[row]), 1, kind)[0] = value


@kernel(array("int64", 2), column("int32"), int64, array("uint64", 2))
def _deal(layout: np.ndarray, piles: np.ndarray, pile_count: int, words: np.ndarray) -> np.ndarray:
    ends = np.zeros(pile_count + 2, np.int64)
    for row in range(len(piles)):
        ends[np.uint32(piles[row] + 2)] += 1
    for pile in range(pile_count + 1):
        ends[pile + 1] += ends[pile]
    # A few hundred rows at a time, so that their records stay in cache from one field to the next.
    buffer = np.empty(256, np.int64)
    first_record = np.int64(words.ctypes.data)
    for start in range(0, len(piles), len(buffer)):
        places = buffer[: len(piles) - start]
        for row in range(len(places)):
            pile = np.uint32(piles[np.uint64(start + row)] + 1)
            places[row] = ends[pile] * words.strides[0]
            ends[pile] += 1
            _prefetch(first_record + places[row] + 64)  # too many piles for the processor to foresee
        for field in range(len(layout)):
            stride, size = layout[field, 1], layout[field, 2]
            source, target = layout[field, 0] + start * stride, first_record + layout[field, 3]
            if size == 8:
                _copy(source, stride, target, places, np.uint64)
            elif size == 4:
                _copy(source, stride, target, places, np.uint32)
            elif size == 2:
                _copy(source, stride, target, places, np.uint16)
            else:
                _copy(source, stride, target, places, np.uint8)
    return ends[:-1]
