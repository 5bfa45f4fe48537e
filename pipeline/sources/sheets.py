"""Workbooks. Cells are handed on as text, so that a column may mix numbers, dates and words."""

import io
import zipfile
from datetime import date
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from ..config.sources import Spelling
from ..errors import InputError
from ..limits import MAX_REPORT_BYTES
from .columns import listed
from .grid import header_row, table_of

_ROWS_SEARCHED = 40


def sheet_table(data: bytes, spelling: Spelling, spellings: frozenset[str], origin: str) -> pa.RecordBatch:
    """The sheet that has most of the columns being looked for."""
    try:
        if data.startswith(b"PK") and _unpacked_size(data) > MAX_REPORT_BYTES:
            raise InputError(
                f"{origin} unpacks to over {MAX_REPORT_BYTES >> 20} MB; save it as CSV or Parquet"
            )
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if spelling.sheet and spelling.sheet not in workbook.sheet_names:
            raise InputError(f"{origin} has no sheet {spelling.sheet!r}, only {listed(workbook.sheet_names)}")
        merges = b"opendocument" not in data[:200]
        names = [spelling.sheet] if spelling.sheet else workbook.sheet_names
        sheets = {name: _cells(workbook.get_sheet_by_name(name, load_merged_cells=merges)) for name in names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{origin} is damaged or is not a workbook: {error}") from None
    headers = {name: header_row(rows[:_ROWS_SEARCHED], spellings) for name, rows in sheets.items() if rows}
    if not headers:
        raise InputError(f"{origin} is empty")
    best = max(headers, key=lambda name: headers[name][1])
    index, (hits, _) = headers[best]
    if len(rivals := [name for name, (_, merit) in headers.items() if hits and merit[0] == hits]) > 1:
        raise InputError(f'{origin}: the sheets {listed(rivals)} could each be meant; set sheet = "..."')
    return table_of([name.strip() for name in sheets[best][index]], sheets[best][index + 1 :])


def _unpacked_size(data: bytes) -> int:
    return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())


def _cells(sheet: Any) -> list[list[str]]:
    rows = [[_as_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    # A date or a line merged down over several rows belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return [row for row in rows if any(row)]


def _as_text(cell: Any) -> str:
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal keeps 1.234 from being taken for a grouped thousand.
        return text + "0" * (text[-4:-3] == ".")
    return str(cell)
