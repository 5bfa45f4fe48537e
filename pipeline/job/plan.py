"""What to do with each day of a source, and why. Nothing here reads a file or the store.

`plan` decides from a listing whether to read a day. `review` then decides whether what was read replaces the
stored day, and `review_absent` what becomes of a stored day that has no rows any more. Nothing can tell an
expired log from a corrected one, so under the same settings a day that would shrink is kept until a person
accepts it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import StrEnum, auto
from typing import Any, NamedTuple

from ...models.ledger import StoredDay
from .manifest import ALL_FILES, CLOCK, PLACE, Manifest, Partitions, among

_ROUNDING = 1e-9  # of a sum of fractional counts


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


NEEDS_ACCEPTING = (Reason.SHRUNK, Reason.LABELS_SHRUNK)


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


@dataclass(frozen=True)
class FreshDay:
    """What reading found."""

    manifest: Manifest
    hours: list[int] | None = None
    label_matches: Mapping[str, Any] = field(default_factory=dict)
    failed_lines: Collection[str] = ()
    partitions_read: Collection[str] = ()  # with those that were looked for in vain


@dataclass(frozen=True)
class SourceState:
    """The rest of the source."""

    settings: Mapping[str, str]
    stored: Mapping[date, StoredDay]
    listed: Partitions
    held: Collection[date]  # the days that are known to have rows now; it is complete up to the day in hand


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
    if stored.fingerprint != listing.fingerprint or stored.kept in (Reason.INPUT_GONE, Reason.LABELS_GONE):
        return Reason.CHANGED
    return Reason.FAILED_BEFORE if stored.had_problems and not stored.kept else Reason.UNCHANGED


def review(day: date, fresh: FreshDay, source: SourceState, options: Options) -> Decision:
    if (stored := source.stored.get(day)) is None:
        return Decision(Action.SAVE, Reason.NEW)
    if options.accept:
        return Decision(Action.SAVE, Reason.ASKED)
    before = Manifest.of(stored)
    if _is_smaller(fresh, before, options.max_shrink):
        if before.settings is None:
            is_loss = before.files is None or before.files != fresh.manifest.files
        else:
            is_loss = not before.counts_other_rows(source.settings) or _has_lost_input(day, fresh, source)
        if is_loss:
            return Decision(Action.KEEP, Reason.SHRUNK)
    if any(_has_lost_labels(event, stored, fresh, source, options) for event in fresh.label_matches):
        return Decision(Action.KEEP, Reason.LABELS_SHRUNK)
    return Decision(Action.SAVE, Reason.CHANGED)


def review_absent(day: date, source: SourceState) -> Decision:
    """A day is deleted only where its input is still there, so that it would otherwise count twice."""
    stored = source.stored[day]
    before = Manifest.of(stored)
    if before.counts_other_rows(source.settings) and before.is_intact(source.listed):
        return Decision(Action.DELETE, Reason.MOVED)
    # A query or a growing file cannot show that. A few hours at its end have then joined the day beside them.
    if stored.partial and not stored.kept and among(before.changed(source.settings), CLOCK):
        beside = [day - timedelta(1), *([] if before.partitions else [day + timedelta(1)])]
        if not before.is_dated and any(each in source.held for each in beside):
            return Decision(Action.DELETE, Reason.MOVED)
    return Decision(Action.KEEP, Reason.INPUT_GONE)


def _is_smaller(fresh: FreshDay, before: Manifest, max_shrink: float) -> bool:
    """A group that failed keeps its stored figures anyway, so its line says nothing of a report's size."""
    then, now = (
        each.rows
        if each.rows is not None and None not in (before.rows, fresh.manifest.rows)
        else sum(count for line, count in each.traffic.items() if line not in fresh.failed_lines)
        for each in (before, fresh.manifest)
    )
    return now < then * (1 - max_shrink - _ROUNDING)


def _has_lost_input(day: date, fresh: FreshDay, source: SourceState) -> bool:
    """For a day that new settings may have made smaller: whether its input has shrunk as well."""
    stored = source.stored[day]
    before = Manifest.of(stored)
    changed = before.changed(source.settings)
    if among(changed, PLACE) and not stored.kept:
        return False
    if before.is_dated and fresh.manifest.is_dated:
        return _has_lost_files(day, fresh, source)

    is_new_clock = bool(among(changed, CLOCK))
    if before.is_intact(source.listed) and not is_new_clock:
        return False
    return bool(stored.kept) or _has_lost_an_end(day, fresh, source, is_new_clock)


def _has_lost_an_end(day: date, fresh: FreshDay, source: SourceState, is_new_clock: bool) -> bool:
    """Input that is not filed by day loses its oldest rows as it rolls, and its newest to a cut."""
    stored, oldest, newest = source.stored[day], min(source.held, default=day), max(source.held, default=day)
    if stored.hours and fresh.hours and not is_new_clock:
        was, now = (
            [hour for hour, rows in enumerate(hours) if rows] for hours in (stored.hours, fresh.hours)
        )
        return (day == oldest and now[:1] > was[:1]) or (day == newest and now[-1:] < was[-1:])
    # A few hours before the oldest day may merely have joined it under the new clock.
    previous = source.stored.get(oldest - timedelta(1))
    if previous and (previous.kept or not previous.partial):
        return day == oldest
    before = Manifest.of(stored)
    return day in (oldest, newest) and _bytes(source.listed, ALL_FILES) < _bytes(before.partitions, ALL_FILES)


def _has_lost_files(day: date, fresh: FreshDay, source: SourceState) -> bool:
    """Under a new time zone, a day also needs partitions that only its neighbours were read from."""
    needed = dict(Manifest.of(source.stored[day]).partitions)
    for beside in (day - timedelta(1), day + timedelta(1)):
        if beside in source.stored:
            theirs = Manifest.of(source.stored[beside]).partitions
            needed = {name: theirs[name] for name in fresh.partitions_read if name in theirs} | needed
    return any(_bytes(source.listed, name) < _bytes(needed, name) for name in needed)


def _has_lost_labels(
    event: str, stored: StoredDay, fresh: FreshDay, source: SourceState, options: Options
) -> bool:
    """Whether events went because the label log lost rows, and not through a refund or a setting."""
    then, now = (stored.label_matches or {}).get(event), fresh.label_matches[event]
    if not then:
        return False
    lost = sum(max(count - now["matched"].get(day, 0), 0) for day, count in then["matched"].items())
    if lost <= options.max_shrink * sum(then["matched"].values()):
        return False
    before = Manifest.of(stored)
    changed = before.changed(source.settings)
    is_comparable = bool(stored.kept) or not among(changed, [*CLOCK, f"join.{event}"])
    if not any(then.get("rows", ())):  # stored by schema 0001, or the log has no times
        return is_comparable and (bool(stored.kept) or not before.counts_other_rows(source.settings))
    by_day = enumerate(zip(then["rows"], now["rows"], strict=False))
    shrunk = {later for later, (was, rows) in by_day if rows < was}
    if is_comparable:
        return bool(shrunk)
    # A new clock moves rows between the log's days, but does not empty the first of a window.
    emptied = shrunk & set(now["missing"]) - set(then["missing"])
    return (0 in emptied and not now["rows"][0]) if among(changed, CLOCK) else bool(emptied)


def _bytes(partitions: Partitions, name: str) -> int:
    return partitions[name][0] if name in partitions else 0
