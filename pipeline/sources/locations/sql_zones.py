"""Put a database session in the source's zone.

The session's zone decides where `ts >= :date` cuts, which day `date(ts)` gives, and on which clock MySQL
shows a TIMESTAMP. Left alone it is the server's, and rows would land on the server's days.
"""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy import exc

from ..parsing.zones import STEP

MYSQL = ("mysql", "mariadb")
_SET_ON_MYSQL = "set time_zone = :zone"


class Span(NamedTuple):
    """A stretch of time in which a zone keeps one offset from UTC."""

    offset: timezone
    start: datetime = datetime.min.replace(tzinfo=UTC)
    end: datetime = datetime.max.replace(tzinfo=UTC)


def enter_zone(connection: sa.Connection, zone: str) -> bool:
    """False for a MySQL server that has no time zone tables, as is its default, and runs in another zone."""
    if connection.dialect.name == "postgresql":
        # For this transaction only, since a pooler hands the session on to others.
        _attempt(connection, "select set_config('TimeZone', :zone, true)", zone)
    elif connection.dialect.name in MYSQL:
        if _attempt(connection, _SET_ON_MYSQL, zone) or _is_in(connection, zone):
            return True
        return not _attempt(connection, _SET_ON_MYSQL, "+00:00")  # a mere lookalike of MySQL may refuse
    return True


def enter_offset(connection: sa.Connection, offset: timezone) -> None:
    digits = f"{datetime.now(offset):%z}"
    connection.execute(sa.text(_SET_ON_MYSQL), {"zone": f"{digits[:3]}:{digits[3:]}"})


def spans_of(zone: str, day: date | None) -> list[Span]:
    """Two on a day when the clocks change, and otherwise one."""

    def offset_at(moment: datetime) -> timezone:
        return timezone(moment.astimezone(ZoneInfo(zone)).utcoffset() or timedelta())

    if day is None:
        return [Span(offset_at(datetime.now(UTC)))]
    start, end = (
        datetime(each.year, each.month, each.day, tzinfo=ZoneInfo(zone)).astimezone(UTC)
        for each in (day, day + timedelta(1))
    )
    steps = range(0, int((end - start).total_seconds()), STEP)
    moments = (start + timedelta(seconds=seconds) for seconds in steps)
    if change := next((moment for moment in moments if offset_at(moment) != offset_at(start)), None):
        return [Span(offset_at(start), end=change), Span(offset_at(change), start=change)]
    return [Span(offset_at(start))]


def _attempt(connection: sa.Connection, statement: str, zone: str) -> bool:
    with suppress(exc.DBAPIError):
        connection.execute(sa.text(statement), {"zone": zone})
        return True
    connection.rollback()
    return False


def _is_in(connection: sa.Connection, zone: str) -> bool:
    """Whether the session's clock agrees with the zone's in every week of the past year."""
    now = datetime.now(UTC).replace(microsecond=0)
    moments = [now - timedelta(weeks=weeks) for weeks in range(53)]
    asked = sa.select(*(sa.func.from_unixtime(int(each.timestamp())) for each in moments))
    with suppress(exc.DBAPIError):
        shown = list(connection.execute(asked).one())
        return shown == [each.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for each in moments]
    return False
