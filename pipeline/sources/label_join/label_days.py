"""Which days a label log covers, judged by its rows in each hour. An absent event looks like a negative."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from statistics import median

import numpy as np

from ...common.errors import InputError
from ..formats.streams import Chunk
from ..parsing.columns import ColumnSpecs
from ..parsing.normalise import dated_rows
from ..parsing.times import TimeParser

RowsByHour = Counter[tuple[date, int]]  # by local day and hour; a row with a date alone is in hour 0

_TELLING_ROWS = 10  # a stretch that usually has this many rows is not empty by chance
_TELLING_SHARE = 0.05  # of a day's rows; a shorter gap at the log's start or end is let pass


def rows_by_hour(chunk: Chunk, specs: ColumnSpecs, time_parser: TimeParser) -> RowsByHour:
    """Excluded rows and negatives count too: an order that turns to refunded has not left the log."""
    times = replace(specs, specs=tuple(spec for spec in specs.specs if spec.role == "time"))
    with suppress(InputError):  # only excluded rows can have got this far with an unreadable time
        rows = dated_rows(
            chunk.rows,
            times,
            chunk.origin,
            time_parser,
            day=chunk.day,
            exclude={},
            values={},
            on_timeless=lambda _rows: None,
        )
        slots = rows.day_indices.astype(np.int64) * 24 + (0 if rows.hours is None else rows.hours)
        counts = np.bincount(slots)
        return Counter(
            {
                (rows.days[slot // 24], slot % 24): int(counts[slot])
                for slot in np.flatnonzero(counts).tolist()
            }
        )
    return Counter()


class LabelDays:
    def __init__(self, rows: RowsByHour, *, is_whole_log: bool) -> None:
        """`rows` are those of the whole log, or else of one window."""
        self._hours: dict[date, list[int]] = defaultdict(lambda: [0] * 24)
        for (day, hour), count in rows.items():
            self._hours[day][hour] += count
        self.rows = {day: sum(hours) for day, hours in self._hours.items()}
        self._usual = median(self.rows.values()) if rows else 0
        self._first, self._last = min(self.rows, default=date.max), max(self.rows, default=date.min)
        self._is_whole_log = is_whole_log

    def lacks(self, day: date) -> bool:
        if date.min in self.rows:  # the log has no times
            return False
        if day not in self.rows:
            is_outside = self._is_whole_log and not self._first < day < self._last
            return is_outside or not self.rows or self.is_oddly_empty(day)
        filled = [hour for hour, rows in enumerate(self._hours[day]) if rows]
        before = range(filled[0] if day == self._first else 0)
        after = range(filled[-1] + 1 if day == self._last else 24, 24)
        return self._usually_has_rows([*before, *after], day)

    def is_oddly_empty(self, day: date) -> bool:
        return day not in self.rows and self._usual >= _TELLING_ROWS

    def _usually_has_rows(self, hours: Sequence[int], day: date) -> bool:
        if not hours or not (elsewhere := sum(self.rows.values()) - self.rows[day]):
            return False
        share = sum(counts[hour] for counts in self._hours.values() for hour in hours) / elsewhere
        return share >= _TELLING_SHARE and share * self._usual >= _TELLING_ROWS
