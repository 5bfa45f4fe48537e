"""Reads and writes of lifts, verdicts and forecasts.

Frames call `first_day` and `last_day` by the names that users see, `from` and `to`.
"""

from collections.abc import Collection
from datetime import date

import pandas as pd
from sqlalchemy import Connection, Table, delete, insert, or_, select

from .reads import frame
from .tables.base import Base
from .tables.tracking import Forecast, ForecastRecord, Lift, Tracking

ALL_LINES = ""
_SHOWN_AS = {"first_day": "from", "last_day": "to"}
_STORED_AS = {shown: stored for stored, shown in _SHOWN_AS.items()}


def lifts(
    conn: Connection,
    *,
    business_line: str | None = None,
    task: str | None = None,
    model: str | None = None,
    first: date | None = None,
    last: date | None = None,
) -> pd.DataFrame:
    """A row per experiment; with days given, those that overlap them."""
    return _read(conn, Lift, first, last, business_line=business_line, task=task, model=model)


def tracking(
    conn: Connection, *, business_line: str | None = None, task: str | None = None, model: str | None = None
) -> pd.DataFrame:
    """Verdicts and exchange rates. `model` is null in the lift view, `business_line` over all lines."""
    return _read(conn, Tracking, business_line=business_line, task=task, model=model)


def forecasts(
    conn: Connection, *, business_line: str | None = None, task: str | None = None, model: str | None = None
) -> pd.DataFrame:
    """A row per candidate, with how many past forecasts of its line and task there are, and how many held."""
    rows = _read(conn, Forecast, business_line=business_line, task=task, model=model)
    record = forecast_record(conn, business_line=business_line, task=task)
    tally = record.groupby(["business_line", "task"])["covered"].agg(
        past_forecasts="size", past_covered="sum"
    )
    return rows.join(
        tally.reindex(pd.MultiIndex.from_frame(rows[["business_line", "task"]]), fill_value=0)
        .astype(int)
        .reset_index(drop=True)
    )


def forecast_record(
    conn: Connection, *, business_line: str | None = None, task: str | None = None, model: str | None = None
) -> pd.DataFrame:
    return _read(conn, ForecastRecord, business_line=business_line, task=task, model=model)


def replace(
    conn: Connection, table: type[Base], rows: pd.DataFrame, lines: Collection[str] | None = None
) -> None:
    """Put `rows` in the place of these lines' rows, or of the whole table."""
    stored = _table(table)
    conn.execute(delete(stored) if lines is None else delete(stored).where(stored.c.business_line.in_(lines)))
    if rows.empty:
        return
    rows = rows.rename(columns=_STORED_AS).reindex(columns=stored.c.keys())
    for name in _SHOWN_AS.keys() & stored.c.keys():
        rows[name] = pd.to_datetime(rows[name]).dt.date
    rows = rows.astype(object)
    keys = stored.primary_key.columns.keys()
    rows[keys] = rows[keys].where(rows[keys].notna(), "")
    conn.execute(insert(stored), rows.where(rows.notna(), None).to_dict("records"))


def _table(table: type[Base]) -> Table:
    return Base.metadata.tables[table.__tablename__]


def _read(
    conn: Connection,
    table: type[Base],
    first: date | None = None,
    last: date | None = None,
    **equal: str | None,
) -> pd.DataFrame:
    stored = _table(table)
    query = select(stored).order_by(*stored.primary_key.columns)
    query = query.where(*(stored.c[name] == value for name, value in equal.items() if value is not None))
    if first is not None:
        query = query.where(or_(stored.c.last_day >= first, stored.c.last_day.is_(None)))
    if last is not None:
        query = query.where(or_(stored.c.first_day <= last, stored.c.first_day.is_(None)))
    rows = frame(conn, query).rename(columns=_SHOWN_AS)
    for name in ("business_line", "model"):
        rows[name] = rows[name].mask(rows[name] == "")
    return rows
