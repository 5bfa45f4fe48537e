"""Compile a loop once, keep it on disk, and let it run beside other threads."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types

Function = TypeVar("Function", bound=Callable[..., Any])


def array(dtype: str, dimensions: int = 1) -> types.Array:
    """A contiguous array that the loop may write."""
    return types.Array(getattr(types, dtype), dimensions, "C")


def column(dtype: str, dimensions: int = 1) -> types.Array:
    """Any array that the loop only reads, such as a field of records: one compilation serves them all."""
    return types.Array(getattr(types, dtype), dimensions, "A", readonly=True)


def column_of(values: Any, rows: int) -> np.ndarray:
    """The column itself, or a constant seen as one."""
    values = np.asarray(values)
    return values if values.ndim else np.ndarray(rows, values.dtype, values, strides=(0,))


SCORES = "scores"  # stands for a column of float32 or of float64


def kernel(*arguments: Any) -> Callable[[Function], Function]:
    """Numba's cache misses edits in other files, so a kernel calls helpers of its own file only."""

    def decorate(function: Function) -> Function:
        widths = ("float32", "float64") if SCORES in arguments else ("",)
        signatures = [
            tuple(column(width) if kind is SCORES else kind for kind in arguments) for width in widths
        ]
        compiler = numba.njit(signatures, nogil=True, cache=True, error_model="numpy")
        try:
            return cast(Function, compiler(function))
        except RuntimeError:  # neither the install nor the home folder can be written
            numba.config.CACHE_DIR = _private_folder()  # pyright: ignore[reportAttributeAccessIssue]
            return cast(Function, compiler(function))

    return decorate


def _private_folder() -> str:
    folder = Path(tempfile.gettempdir(), f"aucwatch-numba-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # The cache is code: a folder that someone else put there must not be loaded.
    return str(folder) if folder.lstat().st_uid == os.getuid() else tempfile.mkdtemp()
