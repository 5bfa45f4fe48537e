"""A CSV report's rows, lined up under its header. Telling totals from data is left to `exports`."""

import io
import re
from dataclasses import dataclass
from itertools import islice

from ...common.limits import MAX_REPORT_ROWS
from ..parsing.columns import ColumnSpecs
from .grid import Row, TextLayout, is_remark, numbered_rows, wrong_width
from .quoting import with_doubled_quotes

_DAYS_SAMPLED = 1000


def aligned_rows(data: bytes, layout: TextLayout, specs: ColumnSpecs, origin: str) -> dict[int, Row]:
    """By line. A short row's last cells are blank, and a row that fits no way is refused."""
    body = b"".join(data.splitlines(keepends=True)[layout.header_lines :])
    lines = io.StringIO(with_doubled_quotes(body, layout.separator).decode(), newline="")
    numbered = numbered_rows(lines, layout.separator, first=layout.header_lines + 1)
    rows: dict[int, Row] = {line: row for line, row in islice(numbered, MAX_REPORT_ROWS + 1) if any(row)}
    columns = _Columns.of(layout, specs, list(islice(rows.values(), _DAYS_SAMPLED)), origin)
    last, unfinished = max(rows, default=0), not data.endswith((b"\n", b"\r"))
    for line, row in list(rows.items()):
        if columns.fits(row):
            continue
        if columns.is_aside(row, may_be_cut=unfinished and line == last):
            del rows[line]
        elif len(row) > columns.width or (line == last and (unfinished or len(row) <= columns.last_needed)):
            raise wrong_width(f"{origin}, line {line}", row, layout)
    return rows


@dataclass(frozen=True)
class _Columns:
    width: int
    named: int  # the width, less nameless columns at the end
    last_needed: int
    time: int | None
    keys: list[int]  # of the time and the names
    day_shapes: frozenset[str]

    @classmethod
    def of(cls, layout: TextLayout, specs: ColumnSpecs, rows: list[Row], origin: str) -> "_Columns":
        names = layout.names
        places = {
            role: names.index(name) for role, name in specs.find(names, origin).items() if name in names
        }
        named = max((index + 1 for index, name in enumerate(names) if name), default=0)
        time = places.get("time")
        days = [row[time] for row in rows if time is not None and named <= len(row) <= len(names)]
        keys = [places[role] for role in ("time", "business_line", "model") if role in places]
        shapes = frozenset(_shape(day) for day in days if _has_digit(day))
        return cls(len(names), named, max(places.values(), default=0), time, keys, shapes)

    def fits(self, row: Row) -> bool:
        """Google Analytics, for one, writes a total's label beyond the last column."""
        if len(row) == self.width:
            return True
        extra = "".join(row[self.width :]).strip()
        if not extra:
            return len(row) >= self.named
        return not _has_digit(extra) and any(not row[key].strip() for key in self.keys)

    def is_aside(self, row: Row, *, may_be_cut: bool) -> bool:
        """Whether a row that does not fit is a note or a total: it has no day, wherever its cells slid."""
        if self.time is None or not self.day_shapes:
            return is_remark(row)
        surplus = len(row) - self.width
        near = row[max(self.time + min(surplus, 0), 0) : self.time + max(surplus, 0) + 1]
        if any(_shape(cell) in self.day_shapes for cell in near):
            return False
        if len(row) <= self.time + 1 and may_be_cut:  # the cut may lie before the day's end
            return is_remark(row)
        return is_remark(row) or not _has_digit("".join(row[self.time : self.time + 1]))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _shape(cell: str) -> str:
    """Alike for days that are written alike."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d{1,2}", "9", cell.strip()))
