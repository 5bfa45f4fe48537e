"""Memory for records between stages, in slabs that are reused: fresh pages cost as much as filling them."""

import threading
import weakref
from collections.abc import Hashable

import numpy as np

BUDGET_BYTES = 1248 << 20  # records beyond this wait on disk
SLAB_BYTES = 32 << 20
_MOST_OWNERS = 16  # each leaves part of a slab empty


class _Slabs:
    """One budget for the whole process."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a slab may come back in a garbage collection during `take`
        self._in_use = False
        self._lent_bytes = 0
        self._free: list[np.ndarray] = []
        self._rests: dict[Hashable, np.ndarray] = {}

    def take(self, size: int, owner: Hashable) -> np.ndarray | None:
        """None when the budget is spent. An owner's bytes lie together, so that they come free together."""
        with self._lock:
            if owner not in self._rests and len(self._rests) >= _MOST_OWNERS:
                owner = None
            rest = self._rests.get(owner)
            if rest is None or len(rest) < size:
                rest = self._lend(max(size, SLAB_BYTES))
                if rest is None:
                    return None
            self._rests[owner] = rest[size + -size % 8 :]
            return rest[:size]

    def close_slabs(self) -> None:
        """Later records will not share a slab with those so far."""
        with self._lock:
            self._rests = {}

    def _lend(self, size: int) -> np.ndarray | None:
        if self._lent_bytes + size > BUDGET_BYTES:
            return None
        self._lent_bytes += size
        slab = self._free.pop() if self._free and size == SLAB_BYTES else np.empty(size, np.uint8)
        del self._free[(BUDGET_BYTES - self._lent_bytes) // SLAB_BYTES :]
        # Every part cut from this view keeps it alive, so it dies when the last of them does.
        view = np.frombuffer(slab.data, np.uint8)
        weakref.finalize(view, self._take_back, slab)
        return view

    def _take_back(self, slab: np.ndarray) -> None:
        with self._lock:
            self._lent_bytes -= len(slab)
            if len(slab) == SLAB_BYTES and self._in_use:
                self._free.append(slab)

    def __enter__(self) -> None:
        """At the end of the `with` block, the memory goes back to the system."""
        self._in_use = True
        # glibc keeps up to twice the largest block ever freed, and hands the rest back to be faulted in
        # again. Freeing one just under its limit lets it keep a stage's scratch arrays.
        np.empty(31 << 20, np.uint8)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._in_use, self._rests, self._free = False, {}, []


slabs = _Slabs()
