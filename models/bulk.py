"""Insert many rows quickly."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Dialect, Float, Table, insert
from sqlalchemy.sql.compiler import SQLCompiler

from . import more_metrics
from .results import Row


def insert_rows(conn: Connection, table: Table, rows: Sequence[Row], **shared: Any) -> None:
    """`shared` goes into each row. A column that a row leaves out is null, and so is NaN.

    Values are converted a column at a time: SQLAlchemy's work for each row would take most of a backfill.
    """
    if not rows:
        return
    given = set(shared).union(*rows)
    if more_metrics.COLUMN in table.c and (others := sorted(given - set(table.c.keys()))):
        rows = [row | {more_metrics.COLUMN: more_metrics.packed(row, others)} for row in rows]
        given.add(more_metrics.COLUMN)
    names = tuple(column.name for column in table.c if column.name in given)
    columns = []
    for name in names:
        values = [shared[name]] if name in shared else [row.get(name) for row in rows]
        kind = table.c[name].type
        if isinstance(kind, Float):
            values = [value if value == value else None for value in values]
        if convert := kind.dialect_impl(conn.dialect).bind_processor(conn.dialect):
            values = list(map(convert, values))
        columns.append(values * len(rows) if name in shared else values)
    statement = _compiled(table, names, conn.dialect)
    records = list(zip(*columns, strict=True))
    conn.exec_driver_sql(
        statement.string,
        records if statement.positional else [dict(zip(names, each, strict=True)) for each in records],
    )


@lru_cache(maxsize=64)
def _compiled(table: Table, names: tuple[str, ...], dialect: Dialect) -> SQLCompiler:
    return insert(table).compile(dialect=dialect, column_keys=list(names), for_executemany=True)
