"""Find a source's days that are new or changed, and read them."""

import logging
from dataclasses import dataclass
from datetime import date, timedelta

from ..models import ledger
from ..models.errors import StoreError
from ..models.figures import DayFigures
from ..models.store import Store
from . import idle
from .config import SourceConfig
from .digests import digest
from .errors import InputError
from .job import Job, Progress, SourceOutcome, describe_failure
from .keeper import Attempt, Keeper
from .sources import Reading, Source, open_source
from .sources.feeds import FileFeed
from .sources.source import QUERY_LOOKBACK_DAYS

log = logging.getLogger("aucwatch")


@dataclass(frozen=True)
class _Due:
    reading: Reading
    fingerprint: str | None
    days: frozenset[date] | None  # those to read, where that is known beforehand


def ingest(store: Store, job: Job, source: SourceConfig) -> SourceOutcome:
    """A failure is recorded, and stops neither the source's other days nor other sources."""
    return _Ingest(store, job, source).run()


class _Ingest:
    def __init__(self, store: Store, job: Job, source: SourceConfig) -> None:
        self.store, self.job, self.source = store, job, source
        self.keeper = Keeper(store, job, source)
        self.outcome = self.keeper.outcome
        self.held = store.reading(lambda conn: ledger.days_held(conn, source.name))
        self.outdated = set(self.held)
        self.settings = ""

    def run(self) -> SourceOutcome:
        attempt, name = Attempt(), self.source.name
        try:
            source = open_source(self.job.config, self.source)
            listing = idle.listing_of(source, self.job)
            if listing and self.store.reading(lambda conn: idle.is_done(conn, name, listing)):
                self.outcome.held.update(self.keeper.stored)
                return self.outcome
            work = [due for reading in self._readings(source) if (due := self._due(reading))]
        except StoreError:
            raise
        except Exception as error:
            self.keeper.fail(attempt, [None], describe_failure(error))
            return self.outcome
        work.sort(key=lambda due: min(due.days or [date.min]))  # a day is judged whole by those before it
        for number, due in enumerate(work):
            progress = self._progress(due, number, len(work))
            progress("reading", 0)
            if not self._read(due, progress):
                self._read_again(due, progress)
        is_complete = not (self.job.is_dated or self.outcome.failed or self.outcome.waiting)
        if is_complete and isinstance(source.feed, FileFeed):
            self.keeper.warn_of_leftovers(self.settings)
        if self.outdated and not self.job.is_dated:
            self.store.writing(lambda conn: ledger.forget_inputs(conn, name, self.outdated))
        if listing and is_complete:
            self.store.writing(lambda conn: idle.mark_done(conn, name, listing))
        return self.outcome

    def _readings(self, source: Source) -> list[Reading]:
        self.settings = source.settings
        first, last, today = self.job.first, self.job.last_day, self.job.today
        if isinstance(source.feed, FileFeed):
            if not source.feed.by_day and not self.keeper.stored:  # with days stored, the logs have expired
                folder = self.job.config.folder
                raise InputError(f"no file matches {source.description!r} (paths start at {folder})")
            return source.readings(first, last)
        if first is None and self.keeper.stored:
            # A query cannot list its days, so it is asked for all since the first, however long the downtime.
            first = self.source.start or min(*self.keeper.stored, today - timedelta(QUERY_LOOKBACK_DAYS))
        return source.readings(first, min(last, today + timedelta(max(self.source.day_offset, 0))))

    def _due(self, reading: Reading) -> _Due | None:
        fingerprint = reading.fingerprint()
        key = self._key(reading, fingerprint)
        self.outdated.discard(key)
        asks_again = self.job.force or (fingerprint is None and self.job.is_dated)
        known = reading.days if asks_again else self.held.get(key, reading.days)
        days = None
        if known is not None:
            self.outcome.held.update(filter(self.job.covers, known & self.keeper.stored.keys()))
            days = frozenset(day for day in known if self._is_due(reading, fingerprint, day))
            for day in days & self.keeper.stored.keys():
                if reading.has_lost_files(self.keeper.stored[day].fingerprint, fingerprint):
                    self.keeper.warn_of_loss(day, "some of the day's files are gone")
                    days -= {day}
            if not days:
                return None
        if not reading.ready:
            self._wait(days, f"its marker {self.source.marker} is not there")
            return None
        return _Due(reading, fingerprint, days)

    def _is_due(self, reading: Reading, fingerprint: str | None, day: date) -> bool:
        if not self.job.covers(day):
            return False
        if (stored := self.keeper.stored.get(day)) is None:
            return True
        if fingerprint is None:
            if self.job.force or reading.days is None:  # such a query returns all its rows anyway
                return True
            just_read = self.job.follows_another and stored.read_on == self.job.today
            return stored.had_problems or (stored.fingerprint != self.settings and not just_read)
        if stored.fingerprint == fingerprint:
            return self.job.force or stored.had_problems
        return not (stored.fingerprint and reading.has_expired_since(stored.fingerprint, day))

    def _read(self, due: _Due, progress: Progress) -> bool:
        """False if the input changed meanwhile, in which case nothing is stored."""
        reading, passed_over = due.reading, set[date]()

        def wanted(day: date) -> bool:
            if not (is_due := self._is_due(reading, due.fingerprint, day)):
                passed_over.add(day)
            return is_due

        attempt = Attempt(inputs=list(reading.inputs), is_one_day=len(reading.days or ()) == 1)
        found: dict[date, DayFigures] = {}
        failure = None
        try:
            try:
                for figures in reading.summarise(wanted, progress):
                    found[figures.day] = figures
            except Exception as error:
                failure = describe_failure(error)
            if reading.fingerprint() != due.fingerprint:
                return False
        except Exception as error:
            found, failure = {}, describe_failure(error)

        for day in sorted(found):
            progress("storing", 1)
            self.keeper.keep(attempt, found[day], due.fingerprint or self._query_fingerprint(found[day]))
        self.outcome.held.update(filter(self.job.covers, found.keys() | passed_over))
        if failure:
            self.keeper.fail(attempt, sorted((due.days or set()) - found.keys()) or [None], failure)
        else:
            self._remember(due, set(found), passed_over)
        return True

    def _read_again(self, changed: _Due, progress: Progress) -> None:
        try:
            due = self._due(changed.reading)
        except Exception as error:
            self.keeper.fail(Attempt(), sorted(changed.days or ()) or [None], describe_failure(error))
            return
        if due and not self._read(due, progress):
            self._wait(due.days, "its files kept changing while they were read")

    def _query_fingerprint(self, figures: DayFigures) -> str | None:
        """Nothing tells whether a query's rows have changed, so its days are read until they settle."""
        tasks = {row["task"] for row in (*figures.offline, *figures.online)}
        days = max([self.source.reread_days, *map(self.job.config.maturity_days, tasks)])
        return self.settings if (self.job.today - figures.day).days > days else None

    def _remember(self, due: _Due, found: set[date], passed_over: set[date]) -> None:
        """Notes the days that an input holds, so that it is not searched for others at every run."""
        claimed = due.reading.days
        if claimed is None:
            if due.fingerprint is None or self.job.is_dated:  # a dated read may skip other days unseen
                return
            held = found | passed_over
        else:
            empty = (due.days or set()) - found
            if due.fingerprint is None:  # a query's rows may yet arrive
                empty = {day for day in empty if (self.job.today - day).days > QUERY_LOOKBACK_DAYS}
            else:
                for day in sorted(empty & self.keeper.stored.keys()):
                    log.warning(
                        "%s %s: its files now have no rows; the stored day stays", self.source.name, day
                    )
            before = self.held.get(self._key(due.reading, due.fingerprint), claimed)
            if (held := set(before - empty) | found) == before:
                return
        key = self._key(due.reading, due.fingerprint)
        self.store.writing(lambda conn: ledger.remember_input(conn, self.source.name, key, held))

    def _key(self, reading: Reading, fingerprint: str | None) -> str:
        database = self.source.url and self.source.url.get_secret_value().rpartition("@")[2].partition("?")[0]
        return digest(fingerprint or (self.settings, database), sorted(reading.days or ()))

    def _wait(self, days: frozenset[date] | None, why: str) -> None:
        self.outcome.waiting.update(dict.fromkeys(days or [None], why))

    def _progress(self, due: _Due, number: int, total: int) -> Progress:
        label = f"{self.source.name} {min(due.days)}" if due.days and len(due.days) == 1 else self.source.name
        return lambda stage, done: self.job.progress(f"{label}: {stage}", (number + done) / total)
