"""Compile a loop once, keep it on disk, and let it run beside other threads."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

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
        dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
        try:
            _enable_caching(dispatcher)
        except RuntimeError:  # neither the install nor the home folder can be written
            numba.config.CACHE_DIR = _private_folder()  # pyright: ignore[reportAttributeAccessIssue]
            _enable_caching(dispatcher)
        for signature in signatures:
            dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher

    return decorate


def _enable_caching(dispatcher: Any) -> None:
    dispatcher.enable_caching()
    # Before it loads cached code, Numba sets up its whole compiler: a tenth of a run of 10M rows. The code
    # needs only the runtime. This reaches into Numba, so it is done only for the release that tests lock.
    if numba.__version__.startswith("0.68."):
        from numba.core.runtime import rtsys

        def load(signature: Any, context: Any) -> Any:
            rtsys.initialize(context)
            with dispatcher._cache._guard_against_spurious_io_errors():
                return dispatcher._cache._load_overload(signature, context)

        dispatcher._cache.load_overload = load


def _private_folder() -> str:
    folder = Path(tempfile.gettempdir(), f"aucwatch-numba-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # The cache is code: a folder that someone else put there must not be loaded.
    return str(folder) if folder.lstat().st_uid == os.getuid() else tempfile.mkdtemp()
