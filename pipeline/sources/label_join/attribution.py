"""Give each impression its label: whether an event with its key came within the window."""

from __future__ import annotations

from collections import Counter
from datetime import date, timedelta
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...common.threads import in_order, thread_count
from ...common.user_keys import user_keys
from ..formats.read_spec import ReadSpec
from ..formats.streams import Chunk
from ..locations.location import Days, Location
from ..parsing.cells import Column
from ..parsing.columns import ColumnSpecs
from ..parsing.ids import read_ids
from ..parsing.labels import read_labels
from ..parsing.normalise import Rows, dated_rows
from ..parsing.source_columns import log_specs
from ..parsing.times import EPOCH, TimeParser
from ..parsing.zones import DAY, to_instants
from .event_index import EventIndex, KeyFilter
from .join_spec import JoinSpec
from .label_column import LabelColumnCheck, Listing, presume_events
from .matches import UNDATED

_ODD = np.uint64(0x9E3779B97F4A7C15)
_IMPRESSION_FILTER_BITS = 24  # 128 MB, which passes few strangers at 100M keys
LAST_SECOND = (1 << 32) - 1
_CLOCK_CHANGE_SECONDS = 3600  # by which whole days can outlast the calendar
_TELLING_EVENTS = 20  # fewer may all miss by chance


class Events(NamedTuple):
    keys: np.ndarray
    seconds: np.ndarray  # since 1970; the start of the day if only that is known, and 0 if nothing is
    timed: bool
    listing: Listing | None = None  # unless it is certain which rows are events

    def around(self, day: date, log: JoinSpec, impressions: KeyFilter | None) -> Events:
        """The day's own events all stay, as its match rate counts them."""
        first, after, last = _day_starts(
            log.time_parser, [day + timedelta(n) for n in (0, 1, log.join.window_days + 1)]
        )
        keep = ((self.seconds >= first) & (self.seconds < last + _CLOCK_CHANGE_SECONDS)) | (self.seconds == 0)
        if impressions:
            wanted = self.seconds < after
            wanted[impressions.candidates(self.keys)] = True
            keep &= wanted
        return self if keep.all() else self._replace(keys=self.keys[keep], seconds=self.seconds[keep])


def read_events(chunk: Chunk, log: JoinSpec) -> Events:
    # An order with no time of payment is not an event.
    rows = dated_rows(
        chunk.rows,
        log.specs,
        chunk.origin,
        log.time_parser,
        day=chunk.day,
        exclude=log.join.exclude,
        values={},
        on_timeless=lambda _rows: None,
    )
    if "label" in rows.columns:  # a table of labels also lists the impressions that had none
        positive = log.source.positive.get(log.event)
        rows = rows.where(rows.read("label", read_labels, log.event, positive, True).to_numpy() == 1)
    keys, named = _keys(rows, list(log.join.keys.values()))
    listing = None
    if "label" not in rows.columns and log.join.label is None and len(rows):
        is_event, listing = presume_events(rows, keys, log)
        named = is_event & named if listing.says_no else named
    if rows.times:
        seconds = log.time_parser.seconds(rows.times).clip(1, LAST_SECOND).astype(np.uint32)
    else:
        seconds = np.full(
            len(rows), _day_starts(log.time_parser, [chunk.day])[0] if chunk.day else 0, np.uint32
        )
    timed = rows.hours is not None or not len(rows)
    if named is not True:
        keys, seconds = keys[named], seconds[named]
    return Events(keys, seconds, timed, listing)


def keys_of_impressions(log: JoinSpec, location: Location, partitions: Days) -> KeyFilter:
    specs = log_specs(log.config, log.source, dated=True).specs
    specs = ColumnSpecs(tuple(spec for spec in specs if spec.role.startswith("key:")))
    found, lock = KeyFilter(_IMPRESSION_FILTER_BITS), Lock()

    def add(chunk: Chunk) -> None:
        rows = dated_rows(chunk.rows, specs, chunk.origin, log.time_parser, day=None, exclude={}, values={})
        keys, _ = _keys(rows, list(log.join.keys))
        with lock:
            found.add(keys)

    streams = location.streams(partitions, ReadSpec(specs, log.source), add)
    list(in_order(lambda stream: list(stream()), streams, thread_count()))
    return found


class Attribution:
    def __init__(self, log: JoinSpec, pieces: list[Events], begins: int) -> None:
        self.log = log
        self._begins = 0 if log.location.is_dated else begins  # dated files tell this themselves
        self._timed = all(piece.timed for piece in pieces)
        self._undated = any(len(piece.seconds) and not piece.seconds[0] for piece in pieces)
        listings = [piece.listing for piece in pieces if piece.listing]
        self._label_column = LabelColumnCheck(log, listings) if listings else None
        columns = [(piece.keys, piece.seconds) for piece in pieces]
        pieces.clear()  # the index frees each piece as it takes it in
        self._index = EventIndex(columns)
        self._credited: Counter[date] = Counter()
        self._lock = Lock()

    def label(self, rows: Rows) -> Column:
        log, labels = self.log, np.zeros(len(rows), np.int8)
        keys, named = _keys(rows, list(log.join.keys))
        if self._label_column:
            self._label_column.count(rows, keys)
        candidates = self._index.filter.candidates(keys)
        if named is not True:
            candidates = candidates[np.asarray(named)[candidates]]
        day_indices, window = rows.day_indices[candidates], log.join.window_days
        first = _day_starts(log.time_parser, rows.days)[day_indices]
        last = (
            _day_starts(log.time_parser, [day + timedelta(window + 1) for day in rows.days])[day_indices] - 1
        )
        if self._undated:
            first[:], last[:] = 0, LAST_SECOND
        elif self._timed and rows.times and rows.hours is not None:
            first = log.time_parser.seconds(rows.times.take(candidates))
            last = first + window * DAY if window else last
        day_numbers = np.array([day.toordinal() - EPOCH for day in rows.days], np.uint16)[day_indices]
        found = self._index.claim(keys[candidates], first, last, day_numbers)
        labels[candidates[found]] = 1
        with self._lock:
            self._credited.update(
                dict(zip(rows.days, np.bincount(day_indices[found]).tolist(), strict=False))
            )
        return pa.array(labels)

    def reaches(self, day: date) -> bool:
        """Whether the log reaches into that day's window."""
        after = day + timedelta(self.log.join.window_days + 1)
        return self._begins < _day_starts(self.log.time_parser, [after])[0]

    def account(self, rows: dict[date, int]) -> dict[date, tuple[dict[str, Any], str | None]]:
        """From each day's number of rows: what `label_matches` stores, and why if it cannot be trusted."""
        stored_days = list(rows)
        log, shift = self.log, timedelta(self.log.source.day_offset)
        first = min(stored_days) - shift
        span = [
            first + timedelta(number)
            for number in range((max(stored_days) - min(stored_days)).days + log.join.window_days + 3)
        ]
        starts = np.array([0, LAST_SECOND] if self._undated else _day_starts(log.time_parser, span))
        logged, matched, claimed = self._index.counts(starts, first.toordinal() - EPOCH, len(span))
        accounts = {}
        for day in stored_days:
            index = (day - shift - first).days
            if self._undated:
                counts = {"logged": int(logged[0]), "matched": {UNDATED: int(matched[index, 0])}}
            else:
                taken = {
                    str(span[later] + shift): int(matched[index, later])
                    for later in np.flatnonzero(matched[index])
                }
                counts = {"logged": int(logged[index]), "matched": taken}
            problem = self._problem(day, rows[day], counts["logged"], int(claimed[index]))
            accounts[day] = (counts, problem)
        return accounts

    def _problem(self, day: date, rows: int, logged: int, claimed: int) -> str | None:
        log = self.log
        if self._label_column and (
            doubt := self._label_column.problem(day - timedelta(log.source.day_offset))
        ):
            return doubt
        credited, keys = self._credited[day - timedelta(log.source.day_offset)], ", ".join(log.join.keys)
        # A replay may hold an impression once for each model, but live traffic cannot.
        if getattr(log.source, "served", True) and credited > claimed * (1 + log.source.max_excluded):
            return (
                f"join.{log.event} on {day}: {claimed:,} events match {credited:,} impressions, so"
                f" {keys} does not name one impression; add the item to `on`"
            )
        # With more events than impressions, the log is mostly about other traffic.
        if not credited and _TELLING_EVENTS <= logged <= rows:
            return (
                f"join.{log.event} on {day}: none of {logged:,} events matches an impression; check that both"
                f" logs write {keys} alike and agree on the time zone, or `exclude` other traffic's events"
            )
        return None


def _keys(rows: Rows, columns: list[str]) -> tuple[np.ndarray, np.ndarray | bool]:
    """A 64-bit key for each row, alike for 123 and "123", and which rows have all of its parts."""
    keys, named = None, True
    for column in columns:
        part, given = user_keys(rows.read(f"key:{column}", read_ids), len(rows), 0)
        keys, named = part if keys is None else keys * _ODD + part, named & given
    return np.asarray(keys), named


def _day_starts(time_parser: TimeParser, days: list[date]) -> np.ndarray:
    return to_instants(time_parser.zone, np.array([(day.toordinal() - EPOCH) * DAY for day in days]), 1)
