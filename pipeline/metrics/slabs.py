"""Memory for parcels, reused from one group to the next: fresh pages cost as much as filling them."""

import threading
import weakref

import numpy as np

_SLAB_WORDS = 4 << 20
_SMALL_WORDS = 1 << 15  # the system's allocator already reuses these


class _Slabs:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.__exit__()

    def take(self, words: int) -> np.ndarray:
        if not _SMALL_WORDS < words <= _SLAB_WORDS // 2:
            return np.empty(words, np.uint64)
        with self._lock:
            if len(self._rest) < words:
                slab = self._free.pop() if self._free else np.empty(_SLAB_WORDS, np.uint64)
                # Every part cut from this view keeps it alive, so it dies when the last of them does.
                self._rest = np.frombuffer(slab.data, np.uint64)
                weakref.finalize(self._rest, self._free.append, slab)
            taken, self._rest = self._rest[:words], self._rest[words:]
        return taken

    def __enter__(self) -> None:
        """At the end of the `with` block, the memory goes back to the system."""
        # glibc keeps up to twice the largest block ever freed, and hands the rest back to be faulted in
        # again. Freeing one just under its limit lets it keep a stage's scratch arrays.
        np.empty(31 << 20, np.uint8)

    def __exit__(self, *_: object) -> None:
        self._free: list[np.ndarray] = []
        self._rest = np.empty(0, np.uint64)


slabs = _Slabs()
