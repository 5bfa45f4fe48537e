"""A source's days, each in turn: plan, read, review, save."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta

from pydantic_core import to_json
from sqlalchemy import Connection

from ...models import ledger
from ...models.errors import StoreError
from ...models.ledger import StoredDay
from ...models.results import DayResults
from ...models.store import Store
from ..common.digests import digest
from ..common.errors import DaysError, InputError
from ..config import SourceConfig
from ..sources import Reading, Source, open_source
from ..sources.locations.feeds import FileLocation
from ..sources.source import QUERY_LOOKBACK_DAYS
from . import idle
from .context import Job, Progress, SourceOutcome, describe_failure
from .fresh import fresh_days, listed_partitions
from .manifest import Manifest
from .notes import warn_of_days
from .plan import (
    Action,
    Decision,
    FreshDay,
    Listing,
    Options,
    Reason,
    SourceState,
    plan,
    review,
    review_absent,
)
from .saving import Attempt, DayWriter
from .upkeep import update_days, update_runs

_OUTSIDE = Decision(Action.SKIP, Reason.UNCHANGED)  # of the days that the run was asked for


def ingest(store: Store, job: Job, config: SourceConfig) -> SourceOutcome:
    """A failure is recorded, and stops neither the source's other days nor other sources."""
    writer = DayWriter(store, job, config)
    outcome = writer.outcome
    last_naming = Manifest.of(writer.stored[max(writer.stored)]).naming if writer.stored else None
    source, listing = open_source(job.config, config), None
    try:
        listing = idle.listing_of(source, job)
        if listing and store.reading(lambda conn: idle.is_done(conn, config.name, listing, writer.stored)):
            outcome.held.update(day for day, stored in writer.stored.items() if not stored.kept)
            warn_of_days(job, config.name, writer.stored)
            return outcome
        _Ingest(writer, source).run()
    except StoreError:
        raise
    except Exception as error:
        writer.fail(Attempt(), [None], describe_failure(error))

    def conclude(conn: Connection) -> dict[date, StoredDay]:
        days = update_days(conn, source, writer, last_naming)
        update_runs(conn, writer, days)
        idle.mark_done(conn, config.name, None if outcome.failed or outcome.waiting else listing, days)
        return days

    warn_of_days(job, config.name, store.writing(conclude))
    return outcome


@dataclass(frozen=True)
class _Work:
    reading: Reading
    listing: Listing
    days: frozenset[date] | None  # those to read, where that is known beforehand


class _Ingest:
    def __init__(self, writer: DayWriter, source: Source) -> None:
        self.writer, self.source = writer, source
        self.store, self.job, self.outcome, self.stored = (
            writer.store,
            writer.job,
            writer.outcome,
            writer.stored,
        )
        self.options = Options(
            force=self.job.force,
            accept=self.job.accept == writer.name,
            max_shrink=source.source.max_shrink,
            just_read_on=self.job.today if self.job.follows_another else None,
        )
        self.remembered = self.store.reading(lambda conn: ledger.days_held(conn, writer.name))
        self.outdated = set(self.remembered)
        self.held: set[date] = set()  # also outside the job's days
        self.listed = listed_partitions(source)

    def run(self) -> None:
        todo = [work for reading in self._readings() if (work := self._plan(reading))]
        for number, work in enumerate(todo):  # oldest first, as a day is judged whole by those before it
            progress = self._progress(work, number, len(todo))
            progress("reading", 0)
            if not self._read(work, progress):
                self._read_again(work, progress)
        self.outcome.held.update(filter(self.job.covers, self.held))
        self._review_absent_days()
        if self.outdated and not self.job.is_dated:
            self.store.writing(lambda conn: ledger.forget_inputs(conn, self.writer.name, self.outdated))

    def _readings(self) -> list[Reading]:
        source, config = self.source, self.source.source
        first, last, today = self.job.first, self.job.last_day, self.job.today
        if isinstance(source.location, FileLocation):
            if not source.location.by_day and not self.stored:  # with days stored, the logs have expired
                folder = self.job.config.folder
                raise InputError(f"no file matches {source.description!r} (paths start at {folder})")
            return source.readings(first, last)
        if first is None and self.stored:
            # A query cannot list its days, so it is asked for all since the first, however long the downtime.
            first = config.start or min(*self.stored, today - timedelta(QUERY_LOOKBACK_DAYS))
        return source.readings(first, min(last, today + timedelta(max(config.day_offset, 0))))

    def _plan(self, reading: Reading) -> _Work | None:
        listing = Listing(
            reading.fingerprint(),
            is_written=reading.ready,
            is_watched=not (reading.has_query and reading.days is None),
            events_without_files=reading.events_without_files,
        )
        key = _key(reading, listing)
        self.outdated.discard(key)
        asks_again = self.job.force or (reading.has_query and self.job.is_dated)
        known = reading.days if asks_again else self.remembered.get(key, reading.days)
        for day, marker in reading.unwritten_days.items():
            self._wait(filter(self.job.covers, [day]), marker)
        if known is None:
            if not listing.is_written:
                self._wait([None], reading.awaited_marker)
            return _Work(reading, listing, None) if listing.is_written else None
        actions = {day: self._decide(day, listing) for day in known}
        self.writer.keep({day: reason for day, (action, reason) in actions.items() if action is Action.KEEP})
        self._wait(
            [day for day, (action, _) in actions.items() if action is Action.WAIT], reading.awaited_marker
        )
        days = frozenset(day for day, (action, _) in actions.items() if action is Action.READ)
        self.held.update(known - days)
        return _Work(reading, listing, days) if days else None

    def _decide(self, day: date, listing: Listing) -> Decision:
        stored = self.stored.get(day)
        return plan(stored, listing, self.options) if self.job.covers(day) else _OUTSIDE

    def _read(self, work: _Work, progress: Progress) -> bool:
        """False if the input changed meanwhile, in which case nothing is stored."""
        reading, passed_over = work.reading, dict[date, Decision]()

        def wanted(day: date) -> bool:
            if (decision := self._decide(day, work.listing)).action is not Action.READ:
                passed_over[day] = decision
            return day not in passed_over

        attempt = Attempt(inputs=list(reading.inputs), is_one_day=len(reading.days or ()) == 1)
        found: dict[date, DayResults] = {}
        failure, at_fault = None, work.days or frozenset()
        try:
            try:
                for figures in reading.summarise(wanted, progress):
                    found[figures.day] = figures
            except Exception as error:
                failure = describe_failure(error)
                at_fault = error.days if isinstance(error, DaysError) else at_fault
            if reading.fingerprint() != work.listing.fingerprint:
                return False
        except Exception as error:
            found, failure = {}, describe_failure(error)

        self.held.update(found, passed_over)
        self.writer.keep(
            {day: reason for day, (action, reason) in passed_over.items() if action is Action.KEEP}
        )
        for figures, fresh in fresh_days(reading, [found[day] for day in sorted(found)]):
            progress("storing", 1)
            self._review(attempt, work, figures, fresh)
        if failure:
            self.writer.fail(attempt, sorted(at_fault - found.keys()) or [None], failure)
        else:
            self._remember(work, set(found), set(passed_over))
        return True

    def _review(self, attempt: Attempt, work: _Work, figures: DayResults, fresh: FreshDay) -> None:
        fingerprint = work.listing.fingerprint if self._is_settled(work.reading, figures) else None
        action, reason = review(figures.day, fresh, self._state(), self.options)
        if action is Action.KEEP:
            self.writer.keep({figures.day: reason}, fingerprint=fingerprint)
            return
        manifest, stored = fresh.manifest, self.stored.get(figures.day)
        if stored and (before := Manifest.of(stored)).is_intact(manifest.partitions):
            # A clean-up may take the marker first.
            manifest = replace(manifest, unmarked=manifest.unmarked and before.unmarked)
        read = StoredDay(
            read_on=self.job.today,
            hours=figures.hours,
            fingerprint=fingerprint,
            digest=digest(to_json(figures, bytes_mode="hex", fallback=repr)),
            label_matches=figures.label_matches,
            manifest=asdict(manifest),
        )
        self.writer.save(attempt, figures, read)

    def _review_absent_days(self) -> None:
        unknown = self.outcome.failed.keys() | self.outcome.waiting.keys()
        start, state = self.source.source.start or date.min, self._state()
        absent = [
            day for day in self.stored.keys() - self.held - unknown if start <= day and self.job.covers(day)
        ]
        decisions = {day: review_absent(day, state) for day in ([] if None in unknown else sorted(absent))}
        self.writer.keep(
            {day: reason for day, (action, reason) in decisions.items() if action is Action.KEEP}
        )
        for day, (action, _) in decisions.items():
            # Its rows must first be stored where they now belong.
            is_blocked = self.job.is_dated or unknown & {day - timedelta(1), day + timedelta(1)}
            if action is Action.DELETE and not is_blocked:
                self.writer.delete(day)

    def _state(self) -> SourceState:
        return SourceState(self.source.settings, self.stored, self.listed, self.held)

    def _read_again(self, changed: _Work, progress: Progress) -> None:
        try:
            work = self._plan(changed.reading)
            self.listed = listed_partitions(self.source)
        except StoreError:
            raise
        except Exception as error:
            self.writer.fail(Attempt(), sorted(changed.days or ()) or [None], describe_failure(error))
            return
        if work and not self._read(work, progress):
            why = "its files kept changing while they were read"
            self.outcome.waiting.update(dict.fromkeys(work.days or [None], why))

    def _is_settled(self, reading: Reading, figures: DayResults) -> bool:
        """Nothing tells whether a query's rows have changed, so its days are read until they are mature."""
        age = (self.job.today - figures.day).days
        if not reading.has_query:
            return age > 0
        tasks = {row["task"] for row in (*figures.offline, *figures.online)}
        days = max([self.source.source.reread_days, *map(self.job.config.maturity_days, tasks)])
        lacks_labels = any(account["missing"] for account in (figures.label_matches or {}).values())
        return age > days + QUERY_LOOKBACK_DAYS * lacks_labels

    def _remember(self, work: _Work, found: set[date], passed_over: set[date]) -> None:
        """Notes the days that an input holds, so that it is not searched for others at every run."""
        reading, key = work.reading, _key(work.reading, work.listing)
        if reading.days is None:
            if reading.has_query or self.job.is_dated:  # a dated read may skip other days unseen
                return
            held = found | passed_over
        else:
            empty = (work.days or set()) - found
            if reading.has_query:  # its rows may yet arrive
                empty = {day for day in empty if (self.job.today - day).days > QUERY_LOOKBACK_DAYS}
            before = self.remembered.get(key, reading.days)
            if (held := set(before - empty) | found) == before:
                return
        self.store.writing(lambda conn: ledger.remember_input(conn, self.writer.name, key, held))

    def _wait(self, days: Iterable[date | None], marker: str | None) -> None:
        why = f"its marker {marker} is not there"
        if not self.source.source.marker:
            why += ", and a _temporary folder is; if no job is writing, remove that or set marker = false"
        self.outcome.waiting.update(dict.fromkeys(days, why))

    def _progress(self, work: _Work, number: int, total: int) -> Progress:
        name = self.writer.name
        label = f"{name} {min(work.days)}" if work.days and len(work.days) == 1 else name
        return lambda stage, done: self.job.progress(f"{label}: {stage}", (number + done) / total)


def _key(reading: Reading, listing: Listing) -> str:
    return digest(listing.fingerprint, sorted(reading.days or ()))
