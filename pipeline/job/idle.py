"""Tell from a listing alone that a source needs no work. Planning its readings would mean opening files."""

from collections.abc import Mapping
from datetime import date

from sqlalchemy import Connection

from ...models import state
from ...models.ledger import StoredDay
from ..common.digests import digest
from ..sources.source import Source
from .context import Job


def listing_of(source: Source, job: Job) -> str | None:
    """Covers all that decides what becomes of its days. None where a listing cannot."""
    if job.force or job.accept or job.is_dated or (files := source.whole_listing()) is None:
        return None
    return digest(files, job.today, job.config.first_provisional_days(job.today))


def is_done(conn: Connection, name: str, listing: str, stored: Mapping[date, StoredDay]) -> bool:
    return state.get(conn, _key(name)) == _with_days(listing, stored)


def mark_done(conn: Connection, name: str, listing: str | None, stored: Mapping[date, StoredDay]) -> None:
    """With no listing, the next run looks at every day."""
    state.put(conn, _key(name), _with_days(listing, stored) if listing else "")


def _key(name: str) -> str:
    return f"done_{digest(name)}"


def _with_days(listing: str, stored: Mapping[date, StoredDay]) -> str:
    """`forget`, or a run that was killed, may have changed them since."""
    return digest(listing, sorted((day, record.fingerprint, record.kept) for day, record in stored.items()))
