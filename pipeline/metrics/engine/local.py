"""Run the stages on this machine's threads, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from ...common.threads import in_order
from .blocks import Block, Piece, Stage, add_subtotal
from .buffer_pool import BufferPool
from .spill import Spool, in_key_order

Work = list[tuple[Any, list[Piece]]]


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

    def select(self, work: Work, first_in_order: int) -> Work:
        chosen = [(key, [each for each in pieces if each.order[0] == first_in_order]) for key, pieces in work]
        return [(key, pieces) for key, pieces in chosen if pieces]

    def merge(self, works: Sequence[Work]) -> Work:
        merged: defaultdict[Any, list[Piece]] = defaultdict(list)
        for work in works:
            for key, pieces in work:
                merged[key] += pieces
        return in_key_order(merged)
