"""Which series the store holds. Every run asks, so this needs no pandas."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from .results import DayResults, group_of
from .tables.metrics import OfflineMetric, OnlineMetric


class Series(NamedTuple):
    """The days on which a source gave results for one line, model and task."""

    source: str
    business_line: str
    model: str
    task: str
    first: date
    last: date


def stored_series(conn: Connection) -> list[Series]:
    found = []
    for table in (OfflineMetric, OnlineMetric):
        key = (table.source, table.business_line, table.model, table.task)
        spans = select(*key, func.min(table.day), func.max(table.day)).group_by(*key)
        found += [Series(*row) for row in conn.execute(spans)]
    return found


def series_of(source: str, days: Iterable[DayResults]) -> list[Series]:
    """The same for results that are not stored."""
    held: dict[tuple[str, str, str], list[date]] = {}
    for results in days:
        for row in (*results.offline, *results.online):
            held.setdefault(group_of(row), []).append(results.day)
    return [Series(source, *group, min(dates), max(dates)) for group, dates in held.items()]
