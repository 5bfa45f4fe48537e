"""Reads and writes of what has been ingested. None needs pandas, so a run with nothing to do starts fast."""

from collections.abc import Collection, Iterable
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from .figures import Row
from .tables.ledger import Run, SourceDay, SourceRead


class StoredDay(NamedTuple):
    hours: list[Any] | None
    partial: bool
    fingerprint: str | None
    digest: str | None
    read_on: date
    label_matches: dict[str, Any] | None = None

    @property
    def had_problems(self) -> bool:
        return self.digest is None


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)


def stored_days(conn: Connection, source: str) -> dict[date, StoredDay]:
    fields = (getattr(SourceDay, name) for name in StoredDay._fields)
    rows = conn.execute(select(SourceDay.day, *fields).where(SourceDay.source == source))
    return {day: StoredDay(*rest) for day, *rest in rows}


def unsettled_days(conn: Connection) -> list[tuple[str, date, date]]:
    """The source, day and day of reading, where the input may have changed unnoticed since."""
    rows = select(SourceDay.source, SourceDay.day, SourceDay.read_on).where(SourceDay.fingerprint.is_(None))
    return sorted((source, day, read_on) for source, day, read_on in conn.execute(rows))


def stored_sources(conn: Connection) -> set[str]:
    return set(conn.scalars(select(SourceDay.source).union(select(Run.source))))


def note_read(conn: Connection, source: str, day: date, fingerprint: str | None, read_on: date) -> None:
    """The day was read again, and its figures stand."""
    this_day = update(SourceDay).where(SourceDay.source == source, SourceDay.day == day)
    conn.execute(this_day.values(fingerprint=fingerprint, read_on=read_on))


def days_held(conn: Connection, source: str) -> dict[str, set[date]]:
    """By the fingerprint of each remembered input."""
    rows = conn.execute(select(SourceRead.fingerprint, SourceRead.days).where(SourceRead.source == source))
    return {fingerprint: set(map(date.fromisoformat, days)) for fingerprint, days in rows}


def remember_input(conn: Connection, source: str, fingerprint: str, days: Iterable[date]) -> None:
    forget_inputs(conn, source, [fingerprint])
    conn.execute(
        insert(SourceRead).values(source=source, fingerprint=fingerprint, days=sorted(map(str, days)))
    )


def forget_inputs(conn: Connection, source: str, fingerprints: Collection[str]) -> None:
    conn.execute(
        delete(SourceRead).where(SourceRead.source == source, SourceRead.fingerprint.in_(fingerprints))
    )


def record_run(conn: Connection, run: Row) -> None:
    conn.execute(insert(Run), run)


def record_forgetting(conn: Connection, source: str, days: Iterable[date]) -> None:
    now = utc_now()
    for day in days:
        record_run(
            conn, {"source": source, "day": day, "status": "forgotten", "started": now, "finished": now}
        )
