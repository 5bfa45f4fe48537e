"""What to do with each day of a source, and why. Nothing here reads a file or the store.

`plan` decides from a listing whether to read a day. `review` then decides whether what was read replaces the
stored day, and `review_absent` what becomes of a stored day that has no rows any more. Nothing can tell an
expired log from a corrected one, so a day whose input has shrunk is kept until a person accepts it.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum, auto
from typing import NamedTuple

from ...models.ledger import StoredDay
from .losses import FreshDay, SourceState, has_lost_files, has_lost_labels, has_lost_measures, has_shrunk
from .manifest import CLOCK, Manifest


class Action(StrEnum):
    READ = auto()
    SKIP = auto()
    WAIT = auto()
    KEEP = auto()
    SAVE = auto()
    DELETE = auto()


class Reason(StrEnum):
    NEW = auto()
    CHANGED = auto()
    UNCHANGED = auto()
    ASKED = auto()
    FAILED_BEFORE = auto()
    UNSETTLED = auto()
    NO_MARKER = auto()
    MOVED = auto()  # under new settings, the day's rows belong to other days or to none
    # These are stored in `source_days.kept`.
    INPUT_GONE = auto()
    LABELS_GONE = auto()
    SHRUNK = auto()
    LABELS_SHRUNK = auto()
    MEASURES_GONE = auto()
    GONE_OR_MOVED = auto()


NEEDS_ACCEPTING = (Reason.SHRUNK, Reason.LABELS_SHRUNK, Reason.MEASURES_GONE, Reason.GONE_OR_MOVED)
_WITHOUT_INPUT = (Reason.INPUT_GONE, Reason.LABELS_GONE, Reason.GONE_OR_MOVED)


class Decision(NamedTuple):
    action: Action
    reason: Reason


@dataclass(frozen=True)
class Options:
    force: bool = False
    accept: bool = False  # a person says that the input has shrunk on purpose
    max_shrink: float = 0
    just_read_on: date | None = None  # today, if this run waited for another that read the same sources


@dataclass(frozen=True)
class Listing:
    """What is known of a day's input without reading it."""

    fingerprint: str
    is_written: bool = True
    is_watched: bool = True  # False where the rows may change while the fingerprint does not
    events_without_files: Collection[str] = ()


def plan(stored: StoredDay | None, listing: Listing, options: Options) -> Decision:
    reason = _reason_to_read(stored, listing, options)
    if reason is Reason.UNCHANGED:
        return Decision(Action.SKIP, reason)
    if not listing.is_written:
        return Decision(Action.WAIT, Reason.NO_MARKER)
    joined = (stored and stored.label_matches) or {}
    if any(joined[event]["matched"] for event in listing.events_without_files if event in joined):
        return Decision(Action.KEEP, Reason.LABELS_GONE)
    return Decision(Action.READ, reason)


def _reason_to_read(stored: StoredDay | None, listing: Listing, options: Options) -> Reason:
    if stored is None:
        return Reason.NEW
    if options.force or (options.accept and stored.kept):
        return Reason.ASKED
    if not listing.is_watched:
        return Reason.UNSETTLED
    if stored.fingerprint is None:
        is_fresh = stored.read_on == options.just_read_on and not stored.had_problems
        return Reason.UNCHANGED if is_fresh else Reason.UNSETTLED
    if stored.fingerprint != listing.fingerprint or stored.kept in _WITHOUT_INPUT:
        return Reason.CHANGED
    return Reason.FAILED_BEFORE if stored.had_problems and not stored.kept else Reason.UNCHANGED


def review(day: date, fresh: FreshDay, source: SourceState, options: Options) -> Decision:
    is_all_excluded = fresh.manifest.rows == 0
    if day not in source.stored:
        return Decision(Action.SKIP if is_all_excluded else Action.SAVE, Reason.NEW)
    if not options.accept:
        if has_shrunk(day, fresh, source, options.max_shrink):
            return Decision(Action.KEEP, Reason.SHRUNK)
        if not is_all_excluded and has_lost_labels(day, fresh, source, options.max_shrink):
            return Decision(Action.KEEP, Reason.LABELS_SHRUNK)
        if not is_all_excluded and has_lost_measures(day, fresh, source):
            return Decision(Action.KEEP, Reason.MEASURES_GONE)
    return Decision(Action.DELETE, Reason.MOVED) if is_all_excluded else Decision(Action.SAVE, Reason.CHANGED)


def review_absent(day: date, source: SourceState, options: Options) -> Decision:
    """A day is deleted only where new settings have taken its rows, so that they would count twice."""
    stored = source.stored[day]
    before = Manifest.of(stored)
    moved, gone = Decision(Action.DELETE, Reason.MOVED), Decision(Action.KEEP, Reason.INPUT_GONE)
    if stored.kept == Reason.GONE_OR_MOVED:
        return moved if options.accept else Decision(Action.KEEP, Reason.GONE_OR_MOVED)
    # A log's excluded rows are still counted, so only a new clock can leave it without a day.
    is_new_clock = bool(before.changed(source.settings, CLOCK))
    may_have_moved = is_new_clock or (
        before.logged_rows is None and before.selects_other_rows(source.settings)
    )
    if not may_have_moved or before.has_moved(source.settings):
        return gone
    if before.is_dated:
        return gone if has_lost_files(before.partitions, source.listed) else moved
    if before.is_intact(source.listed):
        return moved
    if stored.kept:
        return gone
    # A query or a growing file cannot show that it is intact, but it does not expire from its new end.
    is_newest = day > max(source.held, default=date.max)
    is_stub = stored.partial and day + timedelta(1) in source.held
    if is_new_clock and (is_newest or is_stub):
        return moved
    is_doubtful = is_new_clock or day > min(source.held, default=date.max)
    return Decision(Action.KEEP, Reason.GONE_OR_MOVED) if is_doubtful else gone
