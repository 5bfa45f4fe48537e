"""Text logs, cut into blocks of whole rows that can be parsed side by side; and CSV's parser."""

import codecs
import csv
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from typing import Any, Literal

import pyarrow as pa
from pyarrow import csv as arrow_csv

from ..errors import InputError
from ..limits import MAX_LINE_BYTES
from .cells import TOTAL, pc
from .columns import Kind
from .grid import TextLayout, is_remark, wrong_width

Parser = Callable[[bytes], pa.Table]

_NAMES = pa.dictionary(pa.int32(), pa.string())


def in_utf8(stream: Any, encoding: str) -> Any:
    return (
        stream
        if codecs.lookup(encoding).name == "utf-8"
        else pa.transcoding_input_stream(stream, encoding, "utf-8")
    )


def blocks(stream: Any, size: int, origin: str, *, quoted: bool) -> Iterator[bytes]:
    """The first block is small, so that a look at the first rows is cheap."""
    rest, wanted = b"", min(size, 1 << 20)
    while more := stream.read(wanted):
        block, wanted = rest + more, size
        end = _last_row_end(block, quoted)
        rest = block[end:]
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(f"{origin} has a line of over {MAX_LINE_BYTES >> 20} MB; is it a text file?")
        if end:
            yield block[:end]
    if rest.strip():
        yield rest + b"\n"


def _last_row_end(block: bytes, quoted: bool) -> int:
    """A line break after an odd number of quotes is inside a value."""
    end = last = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1
    quotes = block.count(b'"', 0, end) if quoted and b'"' in block else 0
    while quotes % 2 and end:
        earlier = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
        quotes -= block.count(b'"', earlier, end)
        end = earlier
    return end or last


def csv_parser(layout: TextLayout, kinds: dict[str, Kind], origin: str) -> Parser:
    """Every column is read as text: its role, not its first rows, decides what it holds."""
    numbers = {name: str(layout.names.index(name)) for name in kinds}
    types = {numbers[name]: _NAMES if kind == "name" else pa.string() for name, kind in kinds.items()}
    columns = [str(index) for index in range(len(layout.names))]

    def parse(block: bytes) -> pa.Table:
        """Hive quotes nothing, so a value that starts with a quote would swallow the rows after it."""
        lines = block.count(b"\n") if b'"' in block and layout.separator in "\t\x01" else 0
        if not lines or block.count(layout.separator.encode()) != lines * (len(columns) - 1):
            return without_filler(read(block, '"'))
        with suppress(InputError, pa.ArrowInvalid):
            if (table := read(block, '"')).num_rows == lines:
                return without_filler(table)
        return without_filler(read(block, False))

    def read(block: bytes, quote: Any) -> pa.Table:
        damaged = []

        def on_wrong_width(row: Any) -> Literal["skip", "error"]:
            if is_remark(next(csv.reader([row.text], delimiter=layout.separator), [])):
                return "skip"
            damaged.append(wrong_width(origin, row.actual_columns, row.expected_columns, row.text))
            return "error"

        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(block),  # pyright: ignore[reportArgumentType]
                arrow_csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=columns),
                arrow_csv.ParseOptions(
                    delimiter=layout.separator,
                    quote_char=quote,
                    newlines_in_values=True,
                    invalid_row_handler=on_wrong_width,
                ),
                arrow_csv.ConvertOptions(column_types=types, include_columns=list(types)),
            )
        except pa.ArrowInvalid as error:
            if "UTF8" in str(error):
                raise InputError(
                    f'{origin} is damaged, or is not UTF-8 text; if so, set encoding = "..."'
                ) from None
            raise damaged[0] if damaged else error from None
        return table.rename_columns(list(kinds))

    return parse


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
