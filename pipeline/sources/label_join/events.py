"""A label log's rows as events: their keys, times and amounts."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from threading import Lock
from typing import NamedTuple

import numpy as np

from ...common.threads import in_order, thread_count
from ...common.user_keys import user_keys
from ..formats.read_spec import ReadSpec
from ..formats.streams import Chunk
from ..locations.location import Days, Location
from ..parsing.amounts import read_amounts
from ..parsing.columns import ColumnSpecs
from ..parsing.ids import read_ids
from ..parsing.labels import read_labels
from ..parsing.normalise import Rows, dated_rows
from ..parsing.positions import CellError
from ..parsing.source_columns import log_specs
from .event_index import KeyFilter
from .join_spec import JoinSpec
from .keys import LAST_SECOND, day_starts, join_keys
from .label_column import Listing, presume_events

_IMPRESSION_FILTER_BITS = 24  # 128 MB, which passes few strangers at 100M keys
_CLOCK_CHANGE_SECONDS = 3600  # by which whole days can outlast the calendar


class Events(NamedTuple):
    keys: np.ndarray
    seconds: np.ndarray  # since 1970; the start of the day if only that is known, and 0 if nothing is
    amounts: Mapping[str, np.ndarray]  # by outcome, of those whose column the rows have
    order_ids: np.ndarray | None  # hashed, and 0 where blank
    timed: bool
    listing: Listing | None  # unless it is certain which rows are events

    def where(self, keep: np.ndarray) -> Events:
        if keep.all():
            return self
        return self._replace(
            keys=self.keys[keep],
            seconds=self.seconds[keep],
            amounts={outcome: amounts[keep] for outcome, amounts in self.amounts.items()},
            order_ids=None if self.order_ids is None else self.order_ids[keep],
        )

    def around(self, day: date, log: JoinSpec, impressions: KeyFilter | None) -> Events:
        """The day's own events all stay, as its match rate counts them."""
        first, after, last = day_starts(
            log.time_parser, [day + timedelta(n) for n in (0, 1, log.join.window_days + 1)]
        )
        keep = ((self.seconds >= first) & (self.seconds < last + _CLOCK_CHANGE_SECONDS)) | (self.seconds == 0)
        if impressions:
            wanted = self.seconds < after
            wanted[impressions.candidates(self.keys)] = True
            keep &= wanted
        return self.where(keep)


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
        rows = rows.where(rows.read("label", read_labels, log.event, log.positive, True).to_numpy() == 1)
    keys, named = join_keys(rows, log.join.keys.values())
    listing = None
    if "label" not in rows.columns and log.join.label is None and not log.is_outcome and len(rows):
        is_event, listing = presume_events(rows, keys, log)
        named = is_event & named if listing.says_no else named
    if rows.times:
        seconds = log.time_parser.seconds(rows.times).clip(1, LAST_SECOND).astype(np.uint32)
    else:
        seconds = np.full(
            len(rows), day_starts(log.time_parser, [chunk.day])[0] if chunk.day else 0, np.uint32
        )
    amounts = {
        outcome: rows.read(role, read_amounts, log.join.decimal or log.source.decimal).to_numpy()
        for outcome in log.config.outcomes
        if (role := f"amount:{outcome}") in rows.columns
    }
    timed = rows.hours is not None or not len(rows)
    events = Events(keys, seconds, amounts, _order_ids(rows) if amounts else None, timed, listing)
    return events.where(np.asarray(named))


def _order_ids(rows: Rows) -> np.ndarray | None:
    if "order_id" in rows.columns:
        with suppress(CellError):  # the column was taken for its name alone
            ids, given = user_keys(rows.read("order_id", read_ids), len(rows), 0)
            return (ids | np.uint64(1)) * given
    return None


def keys_of_impressions(log: JoinSpec, location: Location, partitions: Days) -> KeyFilter:
    specs = log_specs(log.config, log.source, dated=True).specs
    specs = ColumnSpecs(tuple(spec for spec in specs if spec.role.startswith("key:")))
    found, lock = KeyFilter(_IMPRESSION_FILTER_BITS), Lock()

    def add(chunk: Chunk) -> None:
        rows = dated_rows(chunk.rows, specs, chunk.origin, log.time_parser, day=None, exclude={}, values={})
        keys, _ = join_keys(rows, log.join.keys)
        with lock:
            found.add(keys)

    streams = location.streams(partitions, ReadSpec(specs, log.source), add)
    list(in_order(lambda stream: list(stream()), streams, thread_count()))
    return found
