"""Where in its input a bad cell lies. Nothing here does any work until a cell has proved bad."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from ...common.errors import InputError
from .cells import BadValueError, Column, is_list, pc

_QUOTED = re.compile(r"'(.*)'")


class Cell(NamedTuple):
    column: str
    row: int  # in its batch, from 0
    value: Any


Position = Callable[[Cell], str | None]  # gives "line 12", say


class CellError(InputError):
    """A bad value in a named column. `Chunk.locating` adds its line or row."""

    def __init__(
        self,
        origin: str,
        column: str,
        cause: str,
        value: object,
        row: int | None = None,
        setting: str | None = None,
    ) -> None:
        """`row` is the index in the raw batch, if known; otherwise `value` is looked for."""
        super().__init__(
            f"{origin}, column {column!r}: {cause}", None if value is None else str(value), setting
        )
        self.origin, self.column, self.cause, self.value, self.row = origin, column, cause, value, row

    def __reduce__(self) -> tuple[Any, ...]:  # Spark's executors pickle their errors
        return CellError, (self.origin, self.column, self.cause, self.value, self.row, self.setting)

    def located(self, rows: pa.RecordBatch, position: Position) -> InputError:
        if self.value is None or self.column not in rows.schema.names:
            return self
        column = rows[self.column]
        row = first_row_with(column, self.value) if self.row is None else self.row
        if row is None or not (where := position(Cell(self.column, row, column[row].as_py()))):
            return self
        return InputError(
            f"{self.origin}, {where}, column {self.column!r}: {self.cause}", self.example, self.setting
        )


@contextmanager
def naming(origin: str, column: str) -> Iterator[None]:
    try:
        yield
    except BadValueError as error:
        raise CellError(origin, column, str(error), error.example, setting=error.setting) from None
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        # Arrow's own words may quote the value.
        quoted = _QUOTED.search(str(error))
        cause = "holds a value of a kind that cannot be read in this role"
        raise CellError(origin, column, cause, quoted[1] if quoted else str(error)) from None


@dataclass(frozen=True)
class PlacedLoad:
    """A load whose rows cannot be placed by counting: they lie among titles, notes and line breaks."""

    read: Callable[[], Any]
    position: Position

    def __call__(self) -> Any:
        return self.read()


def row_after(rows_before: int) -> Position:
    return lambda cell: f"row {rows_before + cell.row + 1}"


def first_row_with(column: Column, value: object) -> int | None:
    """A reader may have trimmed the value, or changed its case or type, before it found fault with it."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if is_list(column):
        if isinstance(value, list):
            return next((row for row, cell in enumerate(column) if cell.as_py() == value), None)
        item = first_row_with(column.flatten(), value)
        return None if item is None else pc.list_parent_indices(column)[item].as_py()
    for matches in (_equal, _alike):
        with suppress(pa.ArrowException, OverflowError):
            if (row := pc.index(matches(column, value), True).as_py()) >= 0:
                return row
    return None


def _equal(column: Column, value: Any) -> Column:
    return pc.equal(column, pa.array([value]).cast(column.type)[0])


def _alike(column: Column, value: object) -> Column:
    def bare(text: Column) -> Column:
        return pc.utf8_lower(pc.utf8_trim(pc.utf8_normalize(text, "NFKC"), " \t\r\n\"'"))

    return pc.equal(bare(column.cast(pa.string()).fill_null("")), bare(pa.array([str(value)]))[0])
