"""Which business lines, tasks, models and days the store holds."""

from datetime import date

import pandas as pd
from sqlalchemy import Connection, func, literal, select, union_all

from .reads import frame
from .tables.ledger import Run, SourceDay
from .tables.metrics import OfflineMetric, OnlineMetric
from .tables.tracking import Lift

_SIDES = {"offline": OfflineMetric, "online": OnlineMetric}


def lines(conn: Connection) -> list[str]:
    """Lines known only from past experiments too."""
    tables = (*_SIDES.values(), Lift)
    return sorted({line for table in tables for line in conn.scalars(select(table.business_line).distinct())})


def spans(conn: Connection, business_line: str) -> pd.DataFrame:
    """Columns `side task model amounts first last`: when each model has offline and online results.

    `amounts` counts the rows of an outcome, whose name is then in `task`.
    """
    queries = [
        select(
            literal(side).label("side"),
            table.task,
            table.model,
            (func.count(OnlineMetric.is_amount) if table is OnlineMetric else literal(0)).label("amounts"),
            func.min(table.day).label("first"),
            func.max(table.day).label("last"),
        )
        .where(table.business_line == business_line)
        .group_by(table.task, table.model)
        for side, table in _SIDES.items()
    ]
    return frame(conn, select(union_all(*queries).subquery()))


def tested(conn: Connection, business_line: str) -> set[tuple[str, str]]:
    """The tasks and outcomes of experiments, which may be imported ones with no daily results."""
    pairs = select(Lift.task, Lift.outcome).where(Lift.business_line == business_line).distinct()
    return {(task, outcome) for task, outcome in conn.execute(pairs)}


def last_days(conn: Connection) -> dict[str, date]:
    """The newest stored day of each source."""
    newest = select(SourceDay.source, func.max(SourceDay.day)).group_by(SourceDay.source)
    return dict(conn.execute(newest.order_by(SourceDay.source)).all())


def last_day(conn: Connection, side: str) -> date | None:
    """The newest day with `offline` or `online` results."""
    return conn.scalar(select(func.max(_SIDES[side].day)))


def runs_without_a_day(conn: Connection, limit: int = 50) -> pd.DataFrame:
    """The latest failures of sources whose days could not even be listed, oldest first."""
    latest = select(Run.__table__).where(Run.day.is_(None)).order_by(Run.id.desc()).limit(limit)
    return frame(conn, latest).iloc[::-1]


def run_days(conn: Connection) -> tuple[date, date] | None:
    """The first and last day that was stored or tried."""
    ends = [
        day
        for table in (SourceDay, Run)
        for day in conn.execute(select(func.min(table.day), func.max(table.day))).one()
        if day is not None
    ]
    return (min(ends), max(ends)) if ends else None
