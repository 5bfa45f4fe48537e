"""Run the stages on this machine's threads, in bounded memory."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from ...common.threads import in_order
from .blocks import Block, Piece, Stage, add_subtotal, bundles
from .buffer_pool import BufferPool
from .spill import Spool

Work = list[tuple[Any, list[Piece]]]


def in_bundles(work: Work, rows: int) -> Work:
    """The same work in shares for threads, for stages that need not see all of a key's pieces at once."""
    return [(key, bundle) for key, pieces in work for bundle in bundles(pieces, rows)]


class LocalRunner:
    """Subtotals are added in the order of the work, so a rerun rounds alike and gives the same bits."""

    def __init__(self, threads: int, pool: BufferPool, spill_folder: Path) -> None:
        self.pool = pool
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
            subtotals: dict[Any, Any] = {}
            for output in stage(*share):
                if isinstance(output, Block):
                    spool.put(output)
                else:
                    add_subtotal(subtotals, *output)
            return subtotals

        added: dict[Any, Any] = {}
        for subtotals in in_order(do, work, self._threads):
            for key, value in subtotals.items():
                add_subtotal(added, key, value)
        return added, spool.take()
