"""The one shuffle: send each row to its user's shard, and profile the rows on the way."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ...common.user_keys import list_keys, shards_of
from .blocks import Block, Piece, Subtotal, bundles, join, records_of
from .buffer_pool import BufferPool
from .cohorts import EVENTS, OTHER_ROWS, Cohort
from .input_stats import InputStats
from .layout import Group, RecordFormat, collected_dtype
from .partition import DISCARD, partition_rows
from .rows import Rows, field_of
from .task_profile import profile_tasks

# By batch and slice: for each of the batch's values, its place among all of the slice's.
SlicePlaces = Mapping[tuple[tuple[int, ...], str], np.ndarray]
Collected = tuple[tuple[Group, RecordFormat], Piece]


class _GroupPiece(NamedTuple):
    record_format: RecordFormat
    group: int  # its place in the cohort
    piece: Piece


def slice_places(stats: InputStats) -> SlicePlaces:
    places = {
        name: {value: place for place, value in enumerate(sorted(values))}
        for name, values in stats.slice_values.items()
    }
    return {
        (order, name): np.array([places[name][value] for value in values], np.int16)
        for (order, name), values in stats.batch_slice_values.items()
    }


def in_shares(pieces: Iterable[Collected], enough_rows: int) -> Iterator[list[Collected]]:
    return bundles(pieces, enough_rows, lambda each: each[1])


def shard_users(
    cohort: Cohort, places: SlicePlaces, pool: BufferPool | None, _key: object, share: Iterable[Collected]
) -> Iterator[Block | Subtotal]:
    """Takes any share of the collected pieces, and passes over those of other cohorts."""
    numbers = {group: number for number, group in enumerate(cohort.groups)}
    own = [_GroupPiece(kind, numbers[group], piece) for (group, kind), piece in share if group in numbers]
    own.sort(key=lambda each: (each.record_format, each.group, each.piece.order))
    for _, alike in groupby(own, lambda each: each.record_format):
        pieces = list(alike)
        rows = _rows_of(pieces, cohort, places)
        shards, is_event = shards_of(rows["user"], cohort.shard_count), _is_event(rows, cohort)
        yield from profile_tasks(rows, cohort)
        events = np.flatnonzero(is_event)
        event_shards, shards[events] = shards[events], DISCARD
        for kind, sent, to in ((EVENTS, rows.take(events), event_shards), (OTHER_ROWS, rows, shards)):
            dtype, order = cohort.dtypes[kind], (kind, pieces[0].group, *pieces[0].piece.order)
            fields = {name: sent[name] for name in dtype.names or ()}
            yield from partition_rows(dtype, fields, to, cohort.shard_count, int, order, pool)


def _rows_of(pieces: list[_GroupPiece], cohort: Cohort, places: SlicePlaces) -> Rows:
    """In the order of their groups, and with every field of the cohort's records."""
    record_format, layout = pieces[0].record_format, cohort.layout
    records = records_of(join([each.piece for each in pieces]), collected_dtype(layout, record_format))
    lengths = [each.piece.rows.shape[0] for each in pieces]
    groups = np.repeat(np.array([each.group for each in pieces], np.int16), lengths)

    def segments(slicing: int) -> np.ndarray:
        if not slicing:
            return groups
        name, count = layout.slices[slicing - 1], len(cohort.slice_values[slicing - 1])
        by_piece = zip(pieces, np.split(records[f"slice:{name}"], np.cumsum(lengths)), strict=False)
        return np.concatenate(
            [(places[each.piece.order, name] + each.group * count).take(codes) for each, codes in by_piece]
        )

    def column(name: str) -> Any:
        kind, _, detail = name.partition(":")
        if kind == "segment":
            return segments(int(detail))
        if kind == "amount" and detail not in record_format.outcomes:
            return np.nan  # which makes every sum of them unknown
        if kind == "request" and not record_format.has_requests:
            return _lone_requests(pieces[0], len(records))
        return field_of(records, record_format, name)

    return Rows(len(records), column)


def _lone_requests(first: _GroupPiece, rows: int) -> np.ndarray:
    return list_keys(np.arange(rows), hash((first.group, *first.piece.order)) & 0xFFFF_FFFF_FFFF)


def _is_event(rows: Rows, cohort: Cohort) -> np.ndarray:
    found = np.zeros(len(rows), bool)
    for event in {event for task in cohort.tasks for event in (task.event, task.over) if event}:
        found |= rows[f"label:{event}"] == 1
    for outcome in cohort.record_format.outcomes:
        found |= rows[f"amount:{outcome}"] != 0
    return found
