"""Find the table in a sheet or a text file: its separator and its header row."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import pyarrow as pa

from ...common.errors import InputError
from ...config.sources import FileOptions
from ..parsing.cells import TOTAL
from ..parsing.columns import plain, unqualified
from ..parsing.positions import Cell

Row = Sequence[str]

ROWS_SEARCHED = 10_000  # for the header; ad platforms list a report's every filter above it
_ROWS_AROUND = 20  # on either side of the likeliest line, which show the separator and the usual width
_SEPARATORS = ",\t;|\x01"
_CELL_BREAK = re.compile(f'["{_SEPARATORS}]')
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_NOTE = re.compile(r"[#`*©].*|\D.*[\s:：。].*|[^\x00-\x7f]+", re.DOTALL)
_VALUE = re.compile(
    r"[\W_]*\d[\W\d_TZ]*|.+@.+\..+"
)  # a number, a time or an address, and so no column's name


@dataclass(frozen=True)
class TextLayout:
    separator: str
    names: list[str]
    header_lines: int  # all before the first row of data
    is_header: bool  # whether `names` surely are names, and not the first row of a file that has none


def text_layout(head: bytes, options: FileOptions, spellings: frozenset[str]) -> TextLayout:
    """`head` is UTF-8, and `spellings` are the column names being looked for."""
    likeliest = _likeliest_line(head, options, spellings) or 0
    skipped = likeliest - _ROWS_AROUND if likeliest > 2 * _ROWS_AROUND else 0
    lines = list(islice(_lines(head), skipped, likeliest + 2 * _ROWS_AROUND))
    if lines and _hits(_cells(lines[0], options), spellings) > 2:
        lines = lines[:2]  # plainly the header
    candidates = []
    for separator in options.separator or [s for s in _SEPARATORS if any(s in line for line in lines)] or ",":
        reader = _reader(lines, separator)
        rows = [(row, reader.line_num) for row in reader] or [([], 0)]
        index, merit = header_row([row for row, _ in rows], spellings)
        candidates.append((merit, separator, *rows[index]))
    _, separator, names, line_count = max(candidates, key=lambda candidate: candidate[0])
    if options.header:
        names, line_count = options.header, 0
    following = next(_reader(lines[line_count:], separator), [])
    surely = bool(options.header) or is_header(names, following, spellings)
    # Some programs end every row but the header with a separator.
    names = [name.strip() for name in names] + [""] * (len(following) == len(names) + 1 and not following[-1])
    return TextLayout(separator, names, skipped + line_count, surely)


def may_lie_deeper(head: bytes, options: FileOptions, spellings: frozenset[str]) -> bool:
    """Whether `head` may be all preamble."""
    return _likeliest_line(head, options, spellings) is None


def _lines(head: bytes) -> Iterator[str]:
    return (line[0].decode(errors="replace") for line in _LINE.finditer(head))


def _cells(line: str, options: FileOptions) -> list[str]:
    """Roughly, and whatever the separator."""
    return _CELL_BREAK.split(line.replace(options.separator or ",", ","))


def _likeliest_line(head: bytes, options: FileOptions, spellings: frozenset[str]) -> int | None:
    """The first line with most of the names, if it has several."""
    rows = (_cells(line, options) for line in islice(_lines(head), ROWS_SEARCHED))
    first = next(rows, [])
    counts = [_hits(first, spellings)]
    last = _cells(head.rstrip().rpartition(b"\n")[2].decode(errors="replace"), options)
    # Most files start with their header, and a label log's may have only one needed name.
    if (
        options.header
        or counts[0] > 2
        or (counts[0] and len(first) == len(last) and all(map(str.strip, first)))
    ):
        return 0
    counts += (_hits(row, spellings) for row in rows)
    return counts.index(max(counts)) if max(counts) > 1 else None


def _hits(row: Row, spellings: frozenset[str]) -> int:
    names = [plain(cell) for cell in row if not cell[:1].isdigit() or cell in spellings]
    return len(spellings.intersection(name if name in spellings else unqualified(name) for name in names))


def header_row(rows: Sequence[Row], spellings: frozenset[str]) -> tuple[int, tuple[int, int]]:
    """Which row names the columns, and how well: by the names it has, then by its width."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    hits = [_hits(row, spellings) for row in rows]
    usual = sorted(widths)[len(widths) * 3 // 4]
    index = max(range(len(rows)), key=lambda i: (hits[i] > 1 or widths[i] * 2 > usual, hits[i]))
    return index, (hits[index], widths[index])


def is_header(names: Row, following: Row, spellings: frozenset[str]) -> bool:
    """A row of data may hold a column's name by chance, such as the event `click`, so one proves little."""

    def has_values(row: Row) -> bool:
        return any(_VALUE.fullmatch(cell.strip()) for cell in row)

    return not has_values(names) and _hits(names, spellings) > (0 if has_values(following) else 1)


def is_remark(cells: Row) -> bool:
    """Whether a row of the wrong width is empty, a total or a note, as opposed to damaged data."""
    filled = [cell.strip() for cell in cells if cell.strip(" \t\x1a")]
    return not filled or bool(TOTAL.fullmatch(filled[0]) or (len(filled) == 1 and _NOTE.fullmatch(filled[0])))


def numbered_rows(lines: Iterable[str], separator: str, *, first: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    reader, start = _reader(lines, separator), first
    for row in reader:
        yield start, row
        start = first + reader.line_num


def position_among(
    rows: Iterable[tuple[int, Row]], names: Row, describe: Callable[[int], str], cell: Cell
) -> str | None:
    index, text = names.index(cell.column), cell.value.strip()
    numbers = (
        number
        for number, row in rows
        if any(found.strip() == text for found in row[index : index + 1]) and any(row)
    )
    return next(map(describe, numbers), None)


def table_of(names: Row, rows: Iterable[Row]) -> pa.RecordBatch:
    rows = [row for row in rows if any(row) and row != names]
    cells = islice(zip_longest(names, *rows, fillvalue=""), len(names))
    columns = [pa.array(column[1:], pa.string()) for column in cells]
    return pa.RecordBatch.from_arrays(columns, names=list(names))


def wrong_width(origin: str, row: Row, layout: TextLayout) -> InputError:
    found, expected = len(row), len(layout.names)
    cause = (
        "is the file cut short?" if found < expected else "does a value hold the separator without quotes?"
    )
    return InputError(
        f"{origin}: the row has {found} fields and the header {expected}; {cause}", layout.separator.join(row)
    )


def _reader(lines: Iterable[str], separator: str) -> "csv.Reader":  # pyright: ignore[reportAttributeAccessIssue]
    return csv.reader((line.lstrip("\ufeff") for line in lines), delimiter=separator, skipinitialspace=True)


csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))  # logs may carry whole feature vectors in a field
