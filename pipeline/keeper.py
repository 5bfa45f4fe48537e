"""Put a source's freshly read days into the store, each in one transaction with its record."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from pydantic_core import to_json
from sqlalchemy import Connection

from ..models import ledger, state, writes
from ..models.errors import LeaseLostError, StoreError, StoreUnavailableError
from ..models.figures import DayFigures, group_of
from ..models.ledger import StoredDay
from ..models.store import Store
from .config import SourceConfig
from .coverage import has_expired_in_part, is_partial
from .digests import digest
from .job import Job, SourceOutcome, describe_days
from .sources.fingerprints import clock_changed
from .sources.matches import expired_events

log = logging.getLogger("aucwatch")

_MAX_INPUTS = 20  # recorded by name
_MAX_PROBLEMS = 3  # spelt out for one day


@dataclass(frozen=True)
class Attempt:
    inputs: list[str] = field(default_factory=list)
    is_one_day: bool = False
    started: datetime = field(default_factory=ledger.utc_now)


class Keeper:
    def __init__(self, store: Store, job: Job, source: SourceConfig) -> None:
        self.store, self.job, self.name = store, job, source.name
        self.stored = store.reading(lambda conn: ledger.stored_days(conn, source.name))
        self.outcome = SourceOutcome()
        self._provisional_from = job.config.first_provisional_days(job.today)

    def keep(self, attempt: Attempt, figures: DayFigures, fingerprint: str | None) -> None:
        day, before = figures.day, self.stored.get(figures.day)
        in_progress = day >= self.job.today
        partial = in_progress or is_partial(day, figures.hours, self.stored)
        now = StoredDay(
            figures.hours,
            partial,
            None if in_progress else fingerprint,
            digest(to_json(figures, bytes_mode="hex", fallback=repr), partial),
            self.job.today,
            figures.label_matches,
        )
        if before and (loss := _loss(now, before)):
            self._leave(attempt, figures, now, "kept", self.warn_of_loss(day, loss))
        elif before and before.digest == now.digest and not self.job.force:
            if before.fingerprint and now.fingerprint:  # keep the sign of how promptly the day came
                now = now._replace(read_on=before.read_on)
            # A file that gains a day would otherwise add a record for each of its old days.
            self._leave(attempt, figures, now, "ok" if attempt.is_one_day else None)
        else:
            self._store(attempt, figures, now)

    def fail(self, attempt: Attempt, days: Sequence[date | None], error: str) -> None:
        def record(conn: Connection) -> None:
            for day in days:
                self._record(conn, attempt, day, "failed", None, error)

        self.store.writing(record)
        self.outcome.failed.update(dict.fromkeys(days, error))

    def warn_of_loss(self, day: date, loss: str) -> str:
        note = (
            f"{loss}, so the stored day stays; to replace it, first run "
            f"`aucwatch forget --source {self.name} --date {day}`"
        )
        log.warning("%s %s: %s", self.name, day, note)
        return note

    def warn_of_leftovers(self, settings: str) -> None:
        """Of stored days that the files no longer hold, unless they expired. Only `forget` deletes."""
        key, held = f"settings_{digest(self.name)}", self.outcome.held
        is_new = self.store.reading(lambda conn: state.get(conn, key)) != settings
        oldest = date.min if is_new else min(held, default=date.max)
        if gone := sorted(day for day in self.stored.keys() - held if oldest < day <= self.job.last_day):
            log.warning(
                "%s %s: stored, but no longer in its files%s; if that is wrong, run "
                "`aucwatch forget --source %s --from %s --to %s`",
                *(self.name, describe_days(gone), " under the new settings" if is_new else ""),
                *(self.name, gone[0], gone[-1]),
            )
        if is_new:
            self.store.writing(lambda conn: state.put(conn, key, settings))

    def _leave(
        self,
        attempt: Attempt,
        figures: DayFigures,
        read: StoredDay,
        status: str | None,
        note: str | None = None,
    ) -> None:
        def record(conn: Connection) -> None:
            ledger.note_read(conn, self.name, figures.day, read.fingerprint, read.read_on)
            if status:
                self._record(conn, attempt, figures.day, status, figures.rows, note)

        self.store.writing(record)

    def _store(self, attempt: Attempt, figures: DayFigures, read: StoredDay) -> None:
        day = figures.day
        try:
            self.stored[day], error = self.store.writing(
                lambda conn: self._replace(conn, attempt, figures, read)
            )
        except (StoreUnavailableError, LeaseLostError):
            raise
        except (
            StoreError
        ) as refusal:  # of something in this day, such as a name that the database cannot hold
            self.fail(attempt, [day], str(refusal))
            return
        self.outcome.stored[day] = figures.rows
        if error:
            self.outcome.failed[day] = error

    def _replace(
        self, conn: Connection, attempt: Attempt, figures: DayFigures, day: StoredDay
    ) -> tuple[StoredDay, str | None]:
        figures = self._without_rival_claims(conn, figures)
        error = "\n".join(_abridged(figures.problems, _MAX_PROBLEMS)) or None
        if error:  # to be read, and to fail, at every run until it is mended
            day = day._replace(digest=None)
        writes.replace_day(
            conn,
            self.name,
            figures,
            partial=day.partial,
            provisional={task for task, first in self._provisional_from.items() if figures.day >= first},
            fingerprint=day.fingerprint,
            digest=day.digest,
            read_on=day.read_on,
        )
        self._record(conn, attempt, figures.day, "failed" if error else "ok", figures.rows, error)
        return day, error

    def _without_rival_claims(self, conn: Connection, figures: DayFigures) -> DayFigures:
        if not (claims := writes.rival_claims(conn, self.name, figures)):
            return figures
        (line, model, task), rival = min(claims.items())
        in_config = any(source.name == rival for source in self.job.config.sources)
        fix = "keep it in only one of them, then" if in_config else f"if {rival!r} is its old name,"
        problem = (
            f"sources {self.name!r} and {rival!r} both give the online {task} of {model!r} in {line!r}; "
            f"{fix} run `aucwatch forget --source {rival}`"
        )
        online = [row for row in figures.online if group_of(row) not in claims]
        return replace(figures, online=online, problems=[*figures.problems, problem])

    def _record(
        self,
        conn: Connection,
        attempt: Attempt,
        day: date | None,
        status: str,
        rows: int | None,
        error: str | None,
    ) -> None:
        times = {"started": attempt.started, "finished": ledger.utc_now()}
        what = {"source": self.name, "day": day, "inputs": _abridged(attempt.inputs, _MAX_INPUTS)}
        ledger.record_run(conn, what | times | {"status": status, "rows": rows, "error": error})


def _loss(now: StoredDay, before: StoredDay) -> str | None:
    """What has expired from a day since it was stored."""
    if has_expired_in_part(now, before) and not clock_changed(now.fingerprint, before.fingerprint):
        return "the log has lost the day's first hours"
    if events := expired_events(now.label_matches, before.label_matches):
        return f"the log of join.{events[0]} has lost its oldest events"
    return None


def _abridged(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else [*items[:most], f"and {len(items) - most:,} more"]
