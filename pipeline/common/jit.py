"""Compile a loop once, keep it on disk, and let it run beside other threads."""

import os
import tempfile
import threading
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import config

Function = TypeVar("Function", bound=Callable[..., Any])

_loading = threading.Lock()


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
        scores_at = arguments.index(SCORES) if SCORES in arguments else None

        @cache
        def compiled(width: np.dtype | None) -> Any:
            dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
            try:
                _enable_caching(dispatcher)
            except RuntimeError:  # neither the install nor the home folder can be written
                config.CACHE_DIR = _private_folder()  # pyright: ignore[reportAttributeAccessIssue]
                _enable_caching(dispatcher)
            signature = tuple(column(str(width)) if kind is SCORES else kind for kind in arguments)
            try:
                dispatcher.compile(signature)
            except OSError:  # a full disk keeps the code from being cached, not from running
                if not dispatcher.signatures:
                    raise
            dispatcher.disable_compile()
            return dispatcher

        @wraps(function)
        def call(*values: Any) -> Any:
            # On first use: a run needs only some of the kernels, and for one width of score.
            with _loading:
                dispatcher = compiled(None if scores_at is None else values[scores_at].dtype)
            return dispatcher(*values)

        return cast(Function, call)

    return decorate


def _enable_caching(dispatcher: Any) -> None:
    dispatcher.enable_caching()
    # Before it loads cached code, Numba sets up its whole compiler: a tenth of a run of 10M rows. The code
    # needs only the runtime. This reaches into Numba, so it is done only for the release that tests lock.
    if numba.__version__.startswith("0.68."):
        from numba.core.runtime.nrt import rtsys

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
