"""The days that an input turned out to hold, so that it is not searched for others at every run."""

from collections.abc import Set
from datetime import date

from ...models import ledger
from ...models.store import Store
from ..common.digests import digest
from ..sources.reading import QUERY_LOOKBACK_DAYS, Reading
from .context import Job


class InputDays:
    def __init__(self, store: Store, job: Job, source: str) -> None:
        self._store, self._job, self._source = store, job, source
        self._known = store.reading(lambda conn: ledger.days_held(conn, source))
        self._unused = set(self._known)

    def of(self, reading: Reading, fingerprint: str) -> Set[date] | None:
        """None where only reading can tell."""
        self._unused.discard(key := _key(reading, fingerprint))
        asks_again = self._job.force or (reading.has_query and self._job.is_dated)
        return reading.days if asks_again else self._known.get(key, reading.days)

    def note(
        self,
        reading: Reading,
        fingerprint: str,
        sought: Set[date] | None,
        found: set[date],
        unread: set[date],
    ) -> None:
        """`unread` are the days that it was seen to hold, and that were not sought."""
        key = _key(reading, fingerprint)
        if reading.days is None:
            if reading.has_query or self._job.is_dated:  # a dated read may skip other days unseen
                return
            held = found | unread
        else:
            empty = (sought or set()) - found
            if reading.has_query:  # its rows may yet arrive
                empty = {day for day in empty if (self._job.today - day).days > QUERY_LOOKBACK_DAYS}
            before = self._known.get(key, reading.days)
            if (held := set(before - empty) | found) == before:
                return
        self._store.writing(lambda conn: ledger.remember_input(conn, self._source, key, held))

    def forget_the_rest(self) -> None:
        """Inputs that have changed since."""
        if self._unused and not self._job.is_dated:
            self._store.writing(lambda conn: ledger.forget_inputs(conn, self._source, self._unused))


def _key(reading: Reading, fingerprint: str) -> str:
    return digest(fingerprint, sorted(reading.days or ()))
