"""A log of labels, such as orders, and the events in it that a day of impressions may take."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from ..config import Config, SourceConfig
from ..errors import InputError
from ..limits import MAX_JOINED_EVENTS
from .columns import label_needs
from .feeds import Days, Feed, FileFeed, open_feed
from .formats import Request
from .reach import Reach, reach_of
from .standard import clock_of

if TYPE_CHECKING:
    from .attribution import Attribution, Events

_MOST_EVENTS_UNSIFTED = 12_000_000  # beyond this, a first pass over the impressions' keys pays
_MOST_EVENTS_KEPT = 5_000_000  # between the days of a backfill, whose windows overlap


class LabelLog:
    def __init__(self, config: Config, source: SourceConfig, event: str) -> None:
        self.config, self.source, self.event = config, source, event
        self.join = source.join[event]
        self.feed = open_feed(self.join, config.folder)
        self.needs, self.clock = label_needs(event, source), clock_of(config, source, self.join)
        self._kept: dict[date | None, tuple[Any, list[Events]]] = {}

    def partitions(self, day: date | None) -> Days:
        """Those that may hold an event in the window of that day's impressions."""
        if day is None or not self.feed.dated or self._reach is None:
            return None
        first, last = -max(self._reach.possible), self.join.window_days - min(self._reach.possible)
        return [day + timedelta(number) for number in range(first, last + 1)]

    def covers(self, day: date | None) -> bool:
        """Whether the log has files in that day's window. Most clicks come at once, so need the day's own."""
        if not self.feed.inputs(None):
            raise InputError(f"join.{self.event}: no file matches {self.feed.description}")
        partitions, held = self.partitions(day), self.feed.held_days
        if not (day and partitions and held and self._reach) or (
            self.event != "click" and self.join.window_days > 1
        ):
            return bool(self.feed.inputs(partitions))
        own = [day - timedelta(offset) for offset in self._reach.seen]
        return bool(self.feed.inputs(own)) and not self._holes(own)

    def attribution(self, day: date | None, impressions: Feed, their_partitions: Days) -> Attribution:
        from .attribution import Attribution

        if day is None and self.feed.dated and not isinstance(self.feed, FileFeed):
            raise InputError(
                f"join.{self.event} uses :date, so the impressions need a dated path or query too"
            )
        if holes := self._holes(self.partitions(day) or []):
            message = "join.%s: there is no file for %s, so %s may lack some of its events"
            logging.getLogger("aucwatch").warning(message, self.event, ", ".join(map(str, holes)), day)
        return Attribution(self, *self._in_window(day, impressions, their_partitions))

    def _holes(self, days: Sequence[date]) -> list[date]:
        held = self.feed.held_days
        return [day for day in days if held and held[0] < day < held[-1] and not self.feed.inputs([day])]

    @cached_property
    def _reach(self) -> Reach | None:
        if isinstance(self.feed, FileFeed) or self.join.nearby_days is not None:
            return reach_of(self.feed, self.needs, self.clock)
        # A table cannot be sampled cheaply, and may be partitioned in UTC.
        shift = datetime.now(ZoneInfo(self.clock.zone)).utcoffset() if self.join.time else None
        return Reach(possible=frozenset({0, (1 if shift > timedelta() else -1) if shift else 0}))

    def _in_window(
        self, day: date | None, impressions: Feed, their_partitions: Days
    ) -> tuple[list[Events], int]:
        """Also the second of the first event read.

        Most of a long window's events belong to later impressions, and need not be held.
        """
        from .attribution import LAST_SECOND, keys_of_impressions

        pieces, held, keys, begins = [], 0, None, LAST_SECOND
        for events in self._events(self.partitions(day)):
            begins = int(events.seconds.min(initial=begins))
            pieces.append(events if day is None else events.around(day, self, keys))
            held += len(pieces[-1].keys)
            if day and keys is None and held > _MOST_EVENTS_UNSIFTED:
                keys = keys_of_impressions(self, impressions, their_partitions)
                pieces = [pieces.pop().around(day, self, keys) for _ in range(len(pieces))]
                held = sum(len(piece.keys) for piece in pieces)
            if held > MAX_JOINED_EVENTS:
                raise InputError(
                    f"join.{self.event}: over {MAX_JOINED_EVENTS:,} events are too many to join at once;"
                    " put {date} in the paths of both logs, or join them upstream"
                )
        return pieces, begins

    def _events(self, partitions: Days) -> Iterator[Events]:
        from ..metrics.local import in_order, thread_count
        from .attribution import read_events

        earlier, self._kept, read = self._kept, {}, 0
        for partition in partitions or [None]:
            days = None if partition is None else [partition]
            stamp, kept = self.feed.stamp(days), []
            if partition in earlier and earlier[partition][0] == stamp:
                shares = [earlier.pop(partition)[1]]
            else:
                streams = self.feed.streams(
                    days, Request(self.needs, self.join), partial(read_events, log=self)
                )
                shares = [stream() for stream in streams]
            for share in in_order(list, shares, thread_count()) if len(shares) > 1 else shares:
                for events in share:
                    if (read := read + len(events.keys)) <= _MOST_EVENTS_KEPT:
                        kept.append(events)
                    yield events
            if read <= _MOST_EVENTS_KEPT:
                self._kept[partition] = (stamp, kept)
