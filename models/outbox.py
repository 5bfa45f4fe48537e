"""Reads and writes on the outbox."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, func, insert, select, update

from .ledger import utc_now
from .results import Row
from .tables.alerts import Alert
from .tables.outbox import OutboxMessage as Message

if TYPE_CHECKING:
    import pandas as pd

_UNSENT = Message.state.in_(("pending", "failed"))
_NO_CHANNEL = "the config has no channel of this name any more"


def last_events(conn: Connection, alert_id: str) -> dict[str, str]:
    """What was last queued about this alert, by channel."""
    query = (
        select(Message.channel, Message.event).where(Message.alert_id == alert_id).order_by(Message.number)
    )
    return {row.channel: row.event for row in conn.execute(query)}


def enqueue(conn: Connection, alert_id: str, channel: str, event: str, content: dict[str, Any]) -> None:
    earlier = select(func.count()).where(Message.alert_id == alert_id, Message.channel == channel)
    key = {"alert_id": alert_id, "channel": channel, "number": conn.execute(earlier).scalar_one() + 1}
    conn.execute(
        insert(Message).values(
            **key, event=event, content=content, state="pending", attempts=0, queued=utc_now()
        )
    )


def unsent(conn: Connection, channels: Collection[str]) -> list[Row]:
    """Oldest first."""
    query = select(Message.__table__).where(_UNSENT, Message.channel.in_(channels))
    ordered = query.order_by(Message.queued, Message.alert_id, Message.number)
    return [dict(row) for row in conn.execute(ordered).mappings()]


def open_firings(conn: Connection, message: Row) -> list[int]:
    """The numbers of the messages before this one that told its channel of its alert, since the last end."""
    earlier = select(Message.number, Message.event).filter_by(
        alert_id=message["alert_id"], channel=message["channel"]
    )
    rows = conn.execute(earlier.where(Message.number < message["number"])).all()
    last_end = max((row.number for row in rows if row.event == "resolved"), default=0)
    return sorted(row.number for row in rows if row.number > last_end)


def last_attempt(conn: Connection) -> datetime | None:
    return conn.scalar(select(func.max(Message.tried)))


def count_unsent(conn: Connection, channels: Collection[str]) -> int:
    return conn.execute(select(func.count()).where(_UNSENT, Message.channel.in_(channels))).scalar_one()


def untold(conn: Connection, channel: str) -> list[Row]:
    """Alerts that were announced and still fire, but with no message for this channel."""
    told = select(Message.alert_id).where(Message.channel == channel)
    firing = select(Alert.__table__).where(Alert.state == "firing", Alert.announced == "firing")
    return [dict(row) for row in conn.execute(firing.where(Alert.id.not_in(told))).mappings()]


def strand(conn: Connection, channels: Collection[str]) -> list[str]:
    """Marks unsent messages whose channel is none of these, and returns the names that newly have such."""
    lost = _UNSENT, Message.channel.not_in(channels), Message.error.is_distinct_from(_NO_CHANNEL)
    names = list(conn.scalars(select(Message.channel).where(*lost).distinct()))
    if names:
        conn.execute(update(Message).where(*lost).values(state="failed", error=_NO_CHANNEL))
    return names


def record_attempt(conn: Connection, message: Row, error: str | None) -> None:
    conn.execute(
        update(Message)
        .filter_by(alert_id=message["alert_id"], channel=message["channel"], number=message["number"])
        .values(
            state="failed" if error else "sent",
            attempts=message["attempts"] + 1,
            error=error,
            tried=utc_now(),
        )
    )


def read_deliveries(conn: Connection, alert_id: str | None = None) -> pd.DataFrame:
    """How each message to each channel stands. Times are UTC."""
    from .reads import frame

    query = select(*(column for column in Message.__table__.columns if column.name != "content"))
    if alert_id is not None:
        query = query.where(Message.alert_id == alert_id)
    return frame(conn, query.order_by(Message.alert_id, Message.channel, Message.number))
