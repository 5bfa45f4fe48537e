"""Which days' rows a dated partition holds: one that is cut in UTC holds parts of two local days."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ..errors import InputError
from .columnar import Parquet
from .columns import Needs
from .feeds import Feed, FileFeed
from .formats import Request, format_of, loads, reading
from .paths import File
from .times import EPOCH, Clock
from .zones import DAY

_FILES_SAMPLED = 48
_REMOTE_OR_LARGE_FILES_SAMPLED = 8
_ROWS_SAMPLED = 4096
_WIDEST = 7


@dataclass(frozen=True)
class Reach:
    """In days from the partition's date to its rows'."""

    seen: frozenset[int] = frozenset({0})
    possible: frozenset[int] = frozenset({0})


def reach_of(feed: Feed, needs: Needs, clock: Clock) -> Reach | None:
    """Learnt from a sample of the files, unless `nearby_days` says. None if paths say nothing useful."""
    nearby = feed.place.nearby_days
    sampled = _sampled(feed, needs, clock) if isinstance(feed, FileFeed) and nearby != 0 else Reach()
    if nearby is None:
        return None if any(abs(offset) > _WIDEST for offset in sampled.seen) else sampled
    possible = frozenset(range(-nearby, nearby + 1))
    return Reach(sampled.seen & possible | {0}, possible)


def _sampled(feed: FileFeed, needs: Needs, clock: Clock) -> Reach:
    files = sorted(feed.files(None), key=lambda file: file.day or date.min, reverse=True)
    cheap = all(
        file.filesystem is None and (file.size < 1 << 18 or file.path.endswith("parquet")) for file in files
    )
    step = len(files) / (_FILES_SAMPLED if cheap else _REMOTE_OR_LARGE_FILES_SAMPLED)
    seen, possible = set[int](), {0}
    cut_locally = False
    for index in sorted({int(number * step) for number in range(round(len(files) / step))} if files else ()):
        with suppress(InputError, ValueError):  # a bad file fails its own day, later
            offsets, utc_offsets, hidden = _sample(files[index], feed, needs, clock)
            seen |= offsets
            possible |= hidden
            cut_locally |= offsets == {0} != utc_offsets
    return Reach(frozenset(seen or {0}), frozenset(seen | ({0} if cut_locally else possible)))


def _sample(file: File, feed: FileFeed, needs: Needs, clock: Clock) -> tuple[set[int], set[int], set[int]]:
    """The days on which rows were seen, locally and in UTC, and the further day that UTC would imply."""
    lenient = needs.lenient()
    times = replace(lenient, needs=tuple(need for need in lenient.needs if need.role == "time"))
    request = Request(needs.lenient(), feed.place, batch_rows=_ROWS_SAMPLED)
    extremes = None
    if format_of(file) == "parquet":
        with reading(file):
            parquet = Parquet(file, replace(request, needs=times))
            if not parquet.kinds:
                return {0}, {0}, set()
            extremes = parquet.extremes(next(iter(parquet.kinds)), parquet.row_groups())
        request = replace(request, needs=times)
    load = next(loads(file, request), None)
    rows = load() if load else None
    if rows is None or not rows.num_rows:
        return set(), set(), set()
    if not (column := times.find(rows.schema.names, file.name).get("time")):
        return {0}, {0}, set()
    head = clock.read(rows[column], file.day)
    origin = (file.day or date.min).toordinal() - EPOCH
    local, utc = clock.local(head) // (DAY * head.per_second) - origin, clock.seconds(head) // DAY - origin
    values, counts = np.unique(local if head.blank is None else local[~head.blank], return_counts=True)
    # Far-off days count only if they are common: some clocks are always wrong.
    offsets, utc_offsets = (
        set(values[(abs(values) <= 1) | (counts * 20 > len(local))].tolist()),
        set(utc.tolist()),
    )
    if extremes is not None:
        with suppress(ValueError):
            ends = clock.read(extremes)
            offsets |= set((clock.local(ends) // (DAY * ends.per_second) - origin).tolist()) & {-1, 0, 1}
            utc_offsets |= set((clock.seconds(ends) // DAY - origin).tolist())
    shift = int(clock.local(head)[0] // head.per_second - clock.seconds(head)[0])
    converted = head.kind == "instant" or (head.kind == "wall" and clock.naive_zone != clock.zone)
    return offsets, utc_offsets, {int(np.sign(shift))} if converted else set()
