"""Run the stages on this machine's threads, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self, TypeVar

from .shuffle import Parcel, Piece, Stage, add_note, bundles
from .spool import Spool

Work = list[tuple[Any, list[Piece]]]
Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds up to about 200 MB, so the default cap keeps a large machine within a few GB.
_MOST_THREADS = 8


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def in_order(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """A parallel `map` that runs only a little ahead, so that a failure or a signal stops it soon."""
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads, "aucwatch")
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 4 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_bundles(work: Work, rows: int) -> Work:
    """The same work in shares for threads, for stages that need not see all of a key's pieces at once."""
    return [(key, bundle) for key, pieces in work for bundle in bundles(pieces, rows)]


class LocalRunner:
    """Notes are added in the order of the work, so a rerun rounds alike and gives the same bits."""

    def __init__(self, threads: int, spill_folder: Path) -> None:
        self._threads, self._spill_folder = threads, spill_folder
        self._spools: list[Spool] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for spool in self._spools:
            spool.close()

    def run(self, stage: Stage, work: Iterable[tuple[Any, Any]]) -> tuple[dict[Any, Any], Work]:
        spool = Spool(self._spill_folder)
        self._spools.append(spool)

        def do(share: tuple[Any, Any]) -> dict[Any, Any]:
            notes: dict[Any, Any] = {}
            for output in stage(*share):
                if isinstance(output, Parcel):
                    spool.put(output)
                else:
                    add_note(notes, *output)
            return notes

        added: dict[Any, Any] = {}
        for notes in in_order(do, work, self._threads):
            for key, value in notes.items():
                add_note(added, key, value)
        return added, spool.take()
