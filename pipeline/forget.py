"""Undo a wrong ingest."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection

from ..models import ledger, writes
from .alerts.delivery import deliver
from .analyse import analyse
from .config import Config
from .config.base import suggest
from .errors import ConfigError
from .problems import load_problems, save_problems
from .stores import open_store


@dataclass(frozen=True)
class Forgotten:
    days: list[date]
    failures: list[str]


def forget(
    config: Config, source: str, *, first: date | None = None, last: date | None = None, dry_run: bool = False
) -> Forgotten:
    """Deletes a source's figures, also of one no longer in the config, and redoes what rested on them."""
    first, last = first or date.min, last or date.max

    def find(conn: Connection) -> list[date]:
        known = ledger.stored_sources(conn) | {each.name for each in config.sources}
        if source not in known:
            hint = suggest(source, sorted(known)) if known else "the store is empty"
            raise ConfigError(f"there is no source {source!r}; {hint}")
        return sorted(day for day in ledger.stored_days(conn, source) if first <= day <= last)

    def delete(conn: Connection) -> Forgotten:
        days = find(conn)
        if days:
            writes.delete_days(conn, source, days[0], days[-1])
        ledger.forget_inputs(conn, source, list(ledger.days_held(conn, source)))
        ledger.record_forgetting(conn, source, days)
        problems = [
            each
            for each in load_problems(conn)
            if each.source != source or not first <= (each.day or date.min) <= last
        ]
        save_problems(conn, problems)
        return Forgotten(days, analyse(conn, config, config.today(), problems))

    with open_store(config) as store:
        if dry_run:
            return Forgotten(store.reading(find), [])
        with store.lease():
            forgotten = store.writing(delete)
            deliver(store, config)
        return forgotten
