"""Workbooks. Cells are handed on as text, so that a column may mix numbers, dates and words."""

import io
import zipfile
from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from ...common.errors import InputError
from ...common.limits import MAX_REPORT_BYTES
from ...config.sources import FileOptions
from ..parsing.columns import listed
from ..parsing.positions import PlacedLoad
from .compression import all_of
from .csv_logs import without_filler
from .file import File
from .grid import ROWS_SEARCHED, header_row, is_header, position_among, table_of
from .read_spec import Load, ReadSpec

Sheet = list[tuple[int, list[str]]]  # the rows that are not empty, with their numbers


def sheet_loads(file: File, read_spec: ReadSpec) -> Iterator[Load]:
    spellings = read_spec.specs.spellings
    (_, header), *rows = _from_header(
        _sheets(all_of(file), read_spec.options, file.name), spellings, file.name
    )
    names = [name.strip() for name in header]
    surely = is_header(names, rows[0][1] if rows else [], spellings)
    picked = read_spec.pick(names, file.name, names if surely else ())
    table = table_of(names, (row for _, row in rows))
    yield PlacedLoad(
        lambda: table if read_spec.whole else without_filler(table.select(list(picked))),
        partial(position_among, rows, names, "row {}".format),
    )


def _sheets(data: bytes, options: FileOptions, origin: str) -> dict[str, Sheet]:
    try:
        if data.startswith(b"PK") and _unpacked_size(data) > MAX_REPORT_BYTES:
            raise InputError(
                f"{origin} unpacks to over {MAX_REPORT_BYTES >> 20} MB; save it as CSV or Parquet"
            )
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if options.sheet and options.sheet not in workbook.sheet_names:
            raise InputError(f"{origin} has no sheet {options.sheet!r}, only {listed(workbook.sheet_names)}")
        merges = b"opendocument" not in data[:200]
        names = [options.sheet] if options.sheet else workbook.sheet_names
        return {name: _cells(workbook.get_sheet_by_name(name, load_merged_cells=merges)) for name in names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{origin} is damaged or is not a workbook", example=str(error)) from None


def _from_header(sheets: dict[str, Sheet], spellings: frozenset[str], origin: str) -> Sheet:
    """The sheet that has most of the columns being looked for, from its header down."""
    headers = {
        name: header_row([row for _, row in islice(rows, ROWS_SEARCHED)], spellings)
        for name, rows in sheets.items()
        if rows
    }
    if not headers:
        raise InputError(f"{origin} is empty")
    best = max(headers, key=lambda name: headers[name][1])
    index, (hits, _) = headers[best]
    if len(rivals := [name for name, (_, merit) in headers.items() if hits and merit[0] == hits]) > 1:
        raise InputError(f'{origin}: the sheets {listed(rivals)} could each be meant; set sheet = "..."')
    return sheets[best][index:]


def _unpacked_size(data: bytes) -> int:
    return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())


def _cells(sheet: Any) -> Sheet:
    rows = [[_as_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    # A date or a line merged down over several rows belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return [(number, row) for number, row in enumerate(rows, 1) if any(row)]


def _as_text(cell: Any) -> str:
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal keeps 1.234 from being taken for a grouped thousand.
        return text + "0" * (text[-4:-3] == ".")
    return str(cell)
