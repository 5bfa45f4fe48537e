"""What `runs` and the terminal say about a stored day that is not simply up to date."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date

from ...models.ledger import StoredDay
from ..common.phrase import Phrase
from ..text import sentence
from .context import Job, days_phrase, describe_days
from .coverage import missing_label_days
from .manifest import Manifest
from .plan import NEEDS_ACCEPTING

log = logging.getLogger("aucwatch")

_UNMARKED = Phrase("runs.unmarked")


def status_of(job: Job, source: str, day: date, stored: StoredDay) -> tuple[str, Phrase | None]:
    """For a day that did not fail."""
    if stored.kept:
        return "kept", _kept(stored.kept, source, [day])
    if lacking := _overdue_labels(job, day, stored):
        return "provisional", _unlabelled(*min(lacking.items()))
    return "ok", _UNMARKED if Manifest.of(stored).unmarked else None


def warn_of_days(job: Job, source: str, stored: Mapping[date, StoredDay]) -> None:
    """Logs expire from their old end, so days that are gone from there are not worth a warning."""

    def warn(days: Collection[date], note: Phrase) -> None:
        log.warning("%s %s: %s", source, describe_days(days), sentence(note))

    oldest_held = min((day for day, record in stored.items() if not record.kept), default=date.min)
    kept: defaultdict[str, list[date]] = defaultdict(list)
    unlabelled: defaultdict[str, dict[date, list[date]]] = defaultdict(dict)
    unmarked = []
    for day in sorted(filter(job.covers, stored)):
        if not (reason := stored[day].kept):
            unmarked += [day] * Manifest.of(stored[day]).unmarked
            for event, lacking in _overdue_labels(job, day, stored[day]).items():
                unlabelled[event][day] = lacking
        elif reason in NEEDS_ACCEPTING or day > oldest_held:
            kept[reason].append(day)
    for reason, days in kept.items():
        warn(days, _kept(reason, source, days))
    if unmarked:
        warn(unmarked, _UNMARKED)
    for event, by_day in unlabelled.items():
        warn(by_day, _unlabelled(event, set().union(*by_day.values())))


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


def _kept(reason: str, source: str, days: list[date]) -> Phrase:
    command = {"source": source, "first": str(days[0]), "last": str(days[-1])}
    return Phrase(f"runs.{reason}", **command if reason in NEEDS_ACCEPTING else {})


def _unlabelled(event: str, days: Collection[date]) -> Phrase:
    return Phrase("runs.unlabelled", event=event, days=days_phrase(days))
