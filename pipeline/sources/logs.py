"""A reading of a log with a row per impression: its parts for the engine, and an account of stray rows."""

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from ...models.figures import DayFigures
from ..batches import Batch, Part
from ..errors import InputError
from .columnar import Parquet
from .columns import has_model_columns, log_needs, with_models_of
from .feeds import QueryFeed
from .formats import Request
from .reach import Reach
from .reading import Progress, Reading, Wanted
from .standard import Rows, Standardiser, clock_of
from .streams import Chunk

log = logging.getLogger("aucwatch")

_MOST_HEADERS_READ = 500


class LogRead:
    def __init__(self, reading: Reading, wanted: Wanted) -> None:
        self.reading, self.config, self.source = reading, reading.source.config, reading.source.source
        feed, day = reading.source.feed, reading.day
        self._wanted = (
            wanted if reading.days is None else lambda day: day in (reading.days or ()) and wanted(day)
        )
        if has_model_columns(self.source):
            self._find_models()
        self.needs = log_needs(self.config, self.source, dated=feed.dated)
        self.clock = clock_of(self.config, self.source)
        labels = {label_log.event: label_log.attribution(day) for label_log in reading.source.label_logs}
        self.joins = {event: events for event, events in labels.items() if events is not None}
        self._lock = Lock()
        self._rows = 0
        self._timeless: Counter[str] = Counter()
        self._strays: Counter[tuple[str, int]] = Counter()  # by origin, and days from the partition's date

    def parts(self) -> list[Part]:
        feed, partitions = self.reading.source.feed, self.reading.partitions
        request = Request(self.needs, self.source)
        if partitions is None:
            return feed.streams(None, request, self.standardised)
        own, *others = partitions
        return feed.streams([own], request, self.standardised) + feed.streams(
            others, request, self.standardised, self._may_hold
        )

    def summarise(self, progress: Progress | None) -> Iterator[DayFigures]:
        from ..metrics.engine import summarise

        days = summarise(self.parts(), self.config, self.source, progress=progress)
        if self._widen_query():
            yield from LogRead(self.reading, self._wanted).summarise(progress)
            return
        self._account_for_left_out_rows()
        for event, attribution in self.joins.items() if days else ():
            accounts = attribution.account([figures.day for figures in days])
            for figures in days:
                self._note_matches(figures, event, *accounts[figures.day])
        yield from days

    def standardised(self, chunk: Chunk) -> Batch:
        own = chunk.day == self.reading.day or self.reading.day is None
        return Standardiser(
            self.source,
            self.needs,
            self.clock,
            chunk.origin,
            chunk.day,
            self._wanted,
            {event: events.label for event, events in self.joins.items()},
            self._watch if own else None,
            partial(self._count_timeless, chunk.origin) if own else lambda _rows: None,
        )(chunk.rows)

    def _note_matches(
        self, figures: DayFigures, event: str, counts: dict[str, Any], problem: str | None
    ) -> None:
        figures.label_matches = (figures.label_matches or {}) | {event: counts}
        # A replay may hold an impression once for each model, but live traffic cannot.
        if problem and getattr(self.source, "served", True):
            figures.problems.append(problem)
            tasks = {name for name, task in self.config.all_tasks.items() if event in (task.event, task.over)}
            for rows in (figures.offline, figures.slices, figures.pairs, figures.curves, figures.online):
                rows[:] = [row for row in rows if row["task"] not in tasks]

    def _find_models(self) -> None:
        """A model whose column no file has is not measured."""
        feed, partitions = self.reading.source.feed, self.reading.partitions
        spelled_out = "{model}" not in str(getattr(self.source, "scores", ""))
        if spelled_out and (isinstance(feed, QueryFeed) or len(feed.files(partitions)) > _MOST_HEADERS_READ):
            return
        request = Request(log_needs(self.config, self.source, dated=True), self.source)
        self.source = with_models_of(self.source, feed.columns(partitions, request))

    def _may_hold(self, parquet: Parquet, row_group: int) -> bool:
        column = self.needs.lenient().find(list(parquet.kinds), "").get("time")
        if (ends := parquet.extremes(column or "", [row_group])) is None or self.reading.day is None:
            return True
        try:
            times = self.clock.read(ends)
        except ValueError:
            return True
        days = self.clock.days_and_hours(times)[1]
        return times.blank is not None or days[0] <= self.reading.day <= days[-1]

    def _count_timeless(self, origin: str, rows: int) -> None:
        with self._lock:
            self._timeless[origin] += rows
            self._rows += rows

    def _watch(self, rows: Rows) -> None:
        reach, day = self.reading.source.reach, self.reading.day
        offsets = [(logged - day).days for logged in rows.days] if day and reach else []
        with self._lock:
            self._rows += len(rows)
            if reach and not reach.possible.issuperset(offsets):
                for offset, count in zip(offsets, np.bincount(rows.day_indices).tolist(), strict=False):
                    if count and offset not in reach.possible:
                        self._strays[rows.origin, offset] += count

    def _widen_query(self) -> bool:
        """A table partitioned by UTC date shows it only once read. The day is then asked for again, whole."""
        source = self.reading.source
        near = {offset for _, offset in self._strays if abs(offset) == 1}
        if (
            not (near and source.reach and isinstance(source.feed, QueryFeed))
            or self.source.nearby_days is not None
        ):
            return False
        source.reach = Reach(possible=source.reach.possible | near)
        return True

    def _account_for_left_out_rows(self) -> None:
        def account(count: int, message: str) -> None:
            message = f"{message} ({count:,} of {self._rows:,} rows)"
            if count > self.source.max_excluded * self._rows:
                raise InputError(message)
            log.warning("%s; they are left out", message)

        for origin, _ in self._timeless.most_common(1):
            account(
                self._timeless.total(), f"{origin}: some rows have no time; mend them, or raise max_excluded"
            )
        for (origin, offset), _ in self._strays.most_common(1):
            logged = (self.reading.day or date.min) + timedelta(offset)
            fix = (
                f"to count them there, set nearby_days = {abs(offset)}"
                if abs(offset) <= 31
                else "check the `time` column"
            )
            account(
                self._strays.total(),
                f"{origin} is dated {self.reading.day} but holds rows of {logged}; {fix}",
            )
