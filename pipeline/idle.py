"""Tell from a listing alone that a source needs no work. Planning its readings would mean opening files."""

from sqlalchemy import Connection

from ..models import ledger, state
from .digests import digest
from .job import Job
from .sources import Source
from .sources.feeds import open_feed


def listing_of(source: Source, job: Job) -> str | None:
    """Covers all that decides which days are due. None where a listing cannot: it shows no markers."""
    settings = source.source
    if job.force or job.is_dated or settings.marker:
        return None
    feeds = [source.feed, *(open_feed(labels, job.config.folder) for labels in settings.join.values())]
    stamps = [feed.stamp(None) for feed in feeds]
    return None if None in stamps else digest(source.settings, settings.start, job.today, stamps)


def is_done(conn: Connection, name: str, listing: str) -> bool:
    return state.get(conn, _key(name)) == _with_stored_days(conn, name, listing)


def mark_done(conn: Connection, name: str, listing: str) -> None:
    state.put(conn, _key(name), _with_stored_days(conn, name, listing))


def _key(name: str) -> str:
    return f"done_{digest(name)}"


def _with_stored_days(conn: Connection, name: str, listing: str) -> str:
    """`forget` or a dated run may have changed them since."""
    return digest(listing, sorted(ledger.stored_days(conn, name).items()))
