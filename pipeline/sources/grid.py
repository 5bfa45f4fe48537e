"""Find the table in a sheet or a text file: its encoding, its separator and its header row."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import charset_normalizer
import pyarrow as pa

from ..config.sources import Spelling
from ..errors import InputError
from ..limits import MAX_REPORT_ROWS
from .cells import TOTAL
from .columns import plain

_SEPARATORS = ",\t;|\x01"
_USUAL_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_ROWS_SEARCHED = 40
_NOTE = re.compile(r"[#`*©].*|\D.*[\s:：。].*|[^\x00-\x7f]+", re.DOTALL)


@dataclass(frozen=True)
class TextLayout:
    encoding: str
    separator: str
    names: list[str]
    preamble: str  # all before the first row of data


def decode(data: bytes, spelling: Spelling, origin: str) -> tuple[str, str]:
    """The text, and its encoding."""
    encoding = spelling.encoding
    if encoding is None:
        matches = charset_normalizer.from_bytes(data, cp_isolation=_USUAL_ENCODINGS, threshold=1)
        # The library ranks by how natural a text looks, which says little of a table of names.
        best = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
        encoding = best.encoding if best else "utf_8"
    encoding = codecs.lookup(encoding).name
    try:
        if (text := data.decode(encoding)).count("\0", 0, 1000) * 4 > min(len(text), 1000):
            raise UnicodeError
        return text, encoding
    except UnicodeError:
        raise InputError(
            f'{origin} is damaged, or is not {encoding} text; if so, set encoding = "..."'
        ) from None


def text_layout(head: bytes, spelling: Spelling, spellings: frozenset[str], origin: str) -> TextLayout:
    """`spellings` are the column names being looked for."""
    text, encoding = decode(head, spelling, origin)
    lines = list(islice(io.StringIO(text, newline=""), _ROWS_SEARCHED))
    if lines and len(spellings.intersection(map(plain, re.split(f'["{_SEPARATORS}]', lines[0])))) > 2:
        lines = lines[:2]  # plainly the header
    candidates = []
    for separator in (
        spelling.separator or [s for s in _SEPARATORS if any(s in line for line in lines)] or ","
    ):
        reader = _reader(lines, separator)
        rows = [(row, reader.line_num) for row in reader] or [([], 0)]
        index, merit = header_row([row for row, _ in rows], spellings)
        candidates.append((merit, separator, *rows[index]))
    _, separator, names, line_count = max(candidates, key=lambda candidate: candidate[0])
    if spelling.header:
        names, line_count = spelling.header, 0
    # Some programs end every row but the header with a separator.
    following = next(_reader(lines[line_count:], separator), [])
    names = [name.strip() for name in names] + [""] * (len(following) == len(names) + 1 and not following[-1])
    return TextLayout(encoding, separator, names, "".join(lines[:line_count]))


def header_row(rows: Sequence[Sequence[str]], spellings: frozenset[str]) -> tuple[int, tuple[int, int]]:
    """Which row names the columns, and how well: by the names it has, then by its width."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    hits = [len(spellings.intersection(map(plain, row))) for row in rows]
    usual = sorted(widths)[len(widths) * 3 // 4]
    index = max(range(len(rows)), key=lambda i: (hits[i] > 1 or widths[i] * 2 > usual, hits[i]))
    return index, (hits[index], widths[index])


def is_remark(cells: Sequence[str]) -> bool:
    """Whether a row of the wrong width is empty, a total or a note, as opposed to damaged data."""
    filled = [cell.strip() for cell in cells if cell.strip(" \t\x1a")]
    return not filled or bool(TOTAL.fullmatch(filled[0]) or (len(filled) == 1 and _NOTE.fullmatch(filled[0])))


def text_table(data: bytes, spelling: Spelling, spellings: frozenset[str], origin: str) -> pa.RecordBatch:
    layout = text_layout(data, spelling, spellings, origin)
    reader = _reader(
        io.StringIO(data.decode(layout.encoding)[len(layout.preamble) :], newline=""), layout.separator
    )
    width, rows = len(layout.names), []
    filled_width = max((index + 1 for index, name in enumerate(layout.names) if name), default=0)
    for row in islice(reader, MAX_REPORT_ROWS + 1):
        if len(row) == width or (len(row) >= filled_width and not any(row[width:])):
            rows.append(row)
        elif not is_remark(row):
            line = reader.line_num + len(layout.preamble.splitlines())
            raise wrong_width(f"{origin}, line {line}", len(row), width, layout.separator.join(row))
    return table_of(layout.names, rows)


def table_of(names: Sequence[str], rows: Sequence[Sequence[str]]) -> pa.RecordBatch:
    rows = [row for row in rows if any(row) and row != names]
    cells = islice(zip_longest(names, *rows, fillvalue=""), len(names))
    columns = [pa.array(column[1:], pa.string()) for column in cells]
    return pa.RecordBatch.from_arrays(columns, names=list(names))


def wrong_width(origin: str, found: int, expected: int, text: str) -> InputError:
    cause = (
        "is the file cut short?" if found < expected else "does a value hold the separator without quotes?"
    )
    return InputError(
        f"{origin}: the row {text[:80]!r} has {found} fields and the header {expected}; {cause}"
    )


def _reader(lines: Iterable[str], separator: str) -> "csv.Reader":  # pyright: ignore[reportAttributeAccessIssue]
    return csv.reader((line.lstrip("\ufeff") for line in lines), delimiter=separator, skipinitialspace=True)


csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))  # logs may carry whole feature vectors in a field
