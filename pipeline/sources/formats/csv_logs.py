"""A CSV log's blocks -> Arrow tables."""

import io
import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any, Literal

import pyarrow as pa
from pyarrow import csv as arrow_csv

from ...common.errors import InputError
from ..parsing.cells import TOTAL, pc
from ..parsing.columns import Kind
from ..parsing.positions import Cell
from .blocks import Block
from .grid import Row, TextLayout, is_remark, numbered_rows, position_among, wrong_width

_NAMES = pa.dictionary(pa.int32(), pa.string())
_TRAILING_BYTES = 64  # of blank lines, after a file's last row


class CsvParser:
    """Every column is read as text: its role, not its first rows, decides what it holds."""

    def __init__(
        self, layout: TextLayout, kinds: dict[str, Kind], origin: str, max_short_rows: float
    ) -> None:
        self._layout, self._names, self._origin, self._max_short_rows = (
            layout,
            list(kinds),
            origin,
            max_short_rows,
        )
        self._types = {
            str(layout.names.index(name)): _NAMES if kind == "name" else pa.string()
            for name, kind in kinds.items()
        }

    def parse(self, block: Block) -> pa.Table:
        """Hive quotes nothing, so a value that starts with a quote would swallow the rows after it."""
        data, separator = block.data, self._layout.separator
        lines = data.count(b"\n") + (data[-1:] != b"\n") if separator in "\t\x01" and b'"' in data else 0
        if not lines or data.count(separator.encode()) != lines * (len(self._layout.names) - 1):
            return without_filler(self._read(block, '"', self._max_short_rows))
        with suppress(InputError, pa.ArrowInvalid):
            if (table := self._read(block, '"', 0)).num_rows == lines:
                return without_filler(table)
        return without_filler(self._read(block, False, 0))

    def position(self, block: Block, cell: Cell) -> str | None:
        whole = ((line, row) for line, row in self._rows(block) if len(row) == len(self._layout.names))
        return position_among(whole, self._layout.names, block.line, cell)

    def _read(self, block: Block, quote: Any, max_short_rows: float) -> pa.Table:
        """Nothing shows which cell a short row lacks, so it is left out, as other bad rows are."""
        layout, misfits = self._layout, []

        def on_wrong_width(found: Any) -> Literal["skip", "error"]:
            _, row = next(numbered_rows([found.text], layout.separator), (0, []))
            if is_remark(row):
                return "skip"
            misfits.append(row)
            # A row that spans lines has an unclosed quote, and stands for many.
            is_cut = "\n" in found.text or (block.is_last and _ends_with(block, found.text))
            return "error" if is_cut or found.actual_columns > found.expected_columns else "skip"

        columns = [str(index) for index in range(len(layout.names))]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(block.data),  # pyright: ignore[reportArgumentType]
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(block.data) + 1, column_names=columns
                ),
                arrow_csv.ParseOptions(
                    delimiter=layout.separator,
                    quote_char=quote,
                    newlines_in_values=True,
                    invalid_row_handler=on_wrong_width,
                ),
                arrow_csv.ConvertOptions(column_types=self._types, include_columns=list(self._types)),
            )
        except pa.ArrowInvalid as error:
            if "invalid UTF8" in str(error):
                raise UnicodeError from None
            raise self._refusal(block, misfits[-1]) if misfits else error from None
        rows = table.num_rows + len(misfits)
        if len(misfits) > max_short_rows * rows:
            raise self._refusal(block, misfits[0])
        if misfits:
            message = "%s: some rows have too few fields (%d of %d); they are left out"
            logging.getLogger("aucwatch").warning(message, self._origin, len(misfits), rows)
        return table.rename_columns(self._names)

    def _rows(self, block: Block) -> Iterator[tuple[int, Row]]:
        return numbered_rows(
            io.StringIO(block.data.decode(errors="replace"), newline=""), self._layout.separator
        )

    def _refusal(self, block: Block, misfit: Row) -> InputError:
        line = next((line for line, row in self._rows(block) if row == misfit), None)
        return wrong_width(
            f"{self._origin}, {block.line(line)}" if line else self._origin, misfit, self._layout
        )


def _ends_with(block: Block, line: str) -> bool:
    ending = line.encode()
    return block.data[-len(ending) - _TRAILING_BYTES :].rstrip(b"\r\n\x1a").endswith(ending)


def without_filler(table: Any) -> Any:
    """Less empty rows, a closing total, and the header lines that joining files end to end leaves."""
    columns: list[Any] = [
        column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column for column in table.columns
    ]
    if not table.num_rows:
        return table
    filler = None
    for column in columns:
        filler = _equal(column, "") if filler is None else pc.and_(filler, _equal(column, ""))
        if not filler.true_count:
            break
    for name, column in zip(table.column_names, columns, strict=True):
        if column.type == _NAMES and column.dictionary.index(name).as_py() >= 0:
            named = zip(columns, table.column_names, strict=True)
            filler = pc.or_(filler, reduce(pc.and_, [_equal(*pair) for pair in named]))
            break
    if filler is not None and filler.true_count:
        table = table.filter(pc.invert(filler))
    last = [column[-1].as_py() for column in table.columns] if table.num_rows else []
    return table.slice(0, table.num_rows - 1) if "" in last and any(map(TOTAL.fullmatch, last)) else table


def _equal(column: Any, text: str) -> Any:
    if column.type == _NAMES:
        return pc.equal(column.indices, pa.scalar(column.dictionary.index(text).as_py(), pa.int32()))
    return pc.equal(column, text)
