"""What `runs` and the terminal say about a stored day that is not simply up to date."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date
from shlex import quote

from ...models.ledger import StoredDay
from .context import Job, describe_days
from .coverage import missing_label_days
from .manifest import Manifest
from .plan import NEEDS_ACCEPTING, Reason

log = logging.getLogger("aucwatch")

_KEPT = {
    Reason.INPUT_GONE: "its input is gone, so the stored figures stay",
    Reason.LABELS_GONE: "its label files are gone, so the stored figures stay",
    Reason.SHRUNK: "its input has shrunk, so the stored figures stay",
    Reason.LABELS_SHRUNK: "its label log has lost events, so the stored figures stay",
}
_UNMARKED = "partial, as other days have _SUCCESS and this has none; if it is whole, set marker = false"


def status_of(job: Job, source: str, day: date, stored: StoredDay) -> tuple[str, str | None]:
    """For a day that did not fail."""
    if stored.kept:
        return "kept", _kept(Reason(stored.kept), source, [day])
    if lacking := _overdue_labels(job, day, stored):
        return "provisional", _unlabelled(*min(lacking.items()))
    return "ok", _UNMARKED if Manifest.of(stored).unmarked else None


def warn_of_days(job: Job, source: str, stored: Mapping[date, StoredDay]) -> None:
    """Logs expire from their old end, so days that are gone from there are not worth a warning."""
    oldest_held = min((day for day, record in stored.items() if not record.kept), default=date.min)
    kept: defaultdict[Reason, list[date]] = defaultdict(list)
    waiting: defaultdict[str, list[date]] = defaultdict(list)
    lacking: defaultdict[str, set[date]] = defaultdict(set)
    for day in sorted(filter(job.covers, stored)):
        record = stored[day]
        if record.kept in NEEDS_ACCEPTING or (record.kept and day > oldest_held):
            kept[Reason(record.kept)].append(day)
        elif not record.kept:
            for event, days in _overdue_labels(job, day, record).items():
                waiting[event].append(day)
                lacking[event].update(days)
    for reason, days in kept.items():
        log.warning("%s %s: %s", source, describe_days(days), _kept(reason, source, days))
    if unmarked := [
        day for day, record in stored.items() if not record.kept and Manifest.of(record).unmarked
    ]:
        log.warning("%s %s: %s", source, describe_days(unmarked), _UNMARKED)
    for event, days in waiting.items():
        log.warning("%s %s: %s", source, describe_days(days), _unlabelled(event, lacking[event]))


def _overdue_labels(job: Job, day: date, stored: StoredDay) -> dict[str, list[date]]:
    """By event, where nothing else keeps a task provisional."""
    if not stored.unlabelled:
        return {}
    first_immature = job.config.first_provisional_days(job.today)
    return {
        event: days
        for (event, task), days in missing_label_days(day, stored, job.config).items()
        if day < first_immature[task]
    }


def _kept(reason: Reason, source: str, days: list[date]) -> str:
    if reason not in NEEDS_ACCEPTING:
        return _KEPT[reason]
    span = f"--date {days[0]}" if len(days) == 1 else f"--from {days[0]} --to {days[-1]}"
    return f"{_KEPT[reason]}; if that was done on purpose, run `aucwatch run --accept {quote(source)} {span}`"


def _unlabelled(event: str, days: Collection[date]) -> str:
    return (
        f"the log of join.{event} does not cover {describe_days(days)}, so its tasks are not final;"
        f" if no event is missing, set join.{event}.complete = true"
    )
