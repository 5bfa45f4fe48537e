"""A reading of a log with a row per impression: its parts for the engine, and an account of stray rows."""

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING

from ....models.results import DayResults, group_of
from ...common.batches import Part
from ...common.errors import DaysError, InputError
from ...config import OfflineSource
from ..day_offsets import DayOffsets
from ..formats.files import ReadSpec
from ..locations.feeds import FileLocation, SqlLocation
from ..parsing.normalise import time_parser_of
from ..parsing.source_columns import has_model_columns, log_specs, with_models_of
from ..reading import Progress, Reading, Wanted
from .converter import OUTSIDE_PARTITION, ROWS, TIMELESS, Converter
from .copies import named_copies, repeated_rows

if TYPE_CHECKING:
    from ..label_join.attribution import Attribution
    from ..label_join.label_log import LabelLog

log = logging.getLogger("aucwatch")

_MOST_HEADERS_READ = 500
_COPIES_FIX = 'remove the copy or, if each row is an impression of its own, set repeats = "count"'


class LogRead:
    def __init__(self, reading: Reading, wanted: Wanted, *, joined: bool = True) -> None:
        self.reading, self.config, self.source = reading, reading.source.config, reading.source.source
        location, day = reading.source.location, reading.day
        self._wanted = wanted
        if has_model_columns(self.source):
            self._find_models()
        self.joins = {}
        for labels in reading.source.label_logs if joined else ():
            if labels.covers(day):
                self.joins[labels.event] = labels.attribution(day, location, reading.partitions)
            else:
                self._do_without(labels)
        self.specs = log_specs(self.config, self.source, dated=location.dated)
        if reading.days is not None:
            wanted = frozenset(filter(wanted, reading.days)).__contains__
        elif self.source.engine == "spark":  # executors cannot ask which days are due
            wanted = bool
        joins = {event: events.label for event, events in self.joins.items()}
        time_parser = time_parser_of(self.config, self.source)
        self.normalise = Converter(
            self.source, self.specs, time_parser, day, reading.source.day_offsets, wanted, joins
        )
        self._tallies = Counter()

    def parts(self) -> list[Part]:
        location, partitions = self.reading.source.location, self.reading.partitions
        read_spec = ReadSpec(self.specs, self.source)
        if partitions is None or self.reading.day is None:
            return location.streams(partitions, read_spec, self.normalise)
        own = location.streams(partitions[:1], read_spec, self.normalise)
        return own + location.streams(partitions[1:], read_spec, self.normalise, self.normalise.may_hold)

    def summarise(self, progress: Progress | None) -> Iterator[DayResults]:
        from ...metrics.from_logs import results_from_logs

        self._refuse_named_copies()
        days, self._tallies = results_from_logs(self.parts(), self.config, self.source, progress=progress)
        days = [figures for figures in days if self._wanted(figures.day)]
        if self._widen_query():
            yield from LogRead(self.reading, self._wanted).summarise(progress)
            return
        self._account_for_left_out_rows()
        for labels in self.reading.source.label_logs if days else ():
            for figures in days:
                logged = figures.day - timedelta(self.source.day_offset)
                account = {"logged": 0, "matched": {}} | labels.window_account(logged)
                figures.label_matches = (figures.label_matches or {}) | {labels.event: account}
            if labels.event in self.joins:
                self._note_matches(days, self.joins[labels.event])
        copies = repeated_rows(self._tallies)
        doubled = {
            figures.day: copies[figures.day]
            for figures in days
            if figures.day in copies and copies[figures.day][0] > self.source.max_excluded * figures.rows
        }
        yield from (figures for figures in days if figures.day not in doubled)
        if doubled:
            origins = sorted({origin for _, origins in doubled.values() for origin in origins})
            raise DaysError(
                f"the same rows occur twice in {' and '.join(origins[:4])}; {_COPIES_FIX}", doubled
            )

    def _refuse_named_copies(self) -> None:
        location = self.reading.source.location
        if isinstance(location, FileLocation) and self.source.repeats != "count":
            own = [self.reading.day] if self.reading.day else self.reading.partitions
            for file, copy in named_copies(location.files(own)):
                raise InputError(f"{file.name} and {copy.name} are named like copies; {_COPIES_FIX}")

    def _do_without(self, labels: "LabelLog") -> None:
        """With no label file in the window, the event's tasks are unknown, not 0."""
        if not labels.location.inputs(None):
            raise InputError(f"join.{labels.event}: no file matches {labels.location.description}")
        tasks = self.config.tasks_of(labels.event)
        scores = {
            task: given for task, given in getattr(self.source, "scores", {}).items() if task not in tasks
        }
        if not scores and (labels.event == "click" or isinstance(self.source, OfflineSource)):
            raise InputError(
                f"join.{labels.event}: {labels.location.description} lacks the file for"
                f" {self.reading.day}; if that log starts later, set `start`"
            )
        if scores:
            self.source = self.source.model_copy(update={"scores": scores})

    def _note_matches(self, days: list[DayResults], attribution: "Attribution") -> None:
        event = attribution.log.event
        accounts = attribution.account({figures.day: figures.rows for figures in days})
        tasks = self.config.tasks_of(event)
        for figures in days:
            counts, problem = accounts[figures.day]
            (figures.label_matches or {})[event] |= counts
            if problem:
                figures.problems.append(problem)
                headlines = (*figures.offline, *figures.online)
                figures.failed += [group_of(row) for row in headlines if row["task"] in tasks]
            elif attribution.covers(figures.day - timedelta(self.source.day_offset)):
                continue
            for rows in (figures.offline, figures.slices, figures.pairs, figures.curves, figures.online):
                rows[:] = [row for row in rows if row["task"] not in tasks]

    def _find_models(self) -> None:
        """A model whose column no file has is not measured."""
        location, partitions = self.reading.source.location, self.reading.partitions
        spelled_out = "{model}" not in str(getattr(self.source, "scores", ""))
        if spelled_out and (
            isinstance(location, SqlLocation) or len(location.files(partitions)) > _MOST_HEADERS_READ
        ):
            return
        read_spec = ReadSpec(log_specs(self.config, self.source, dated=True), self.source)
        self.source = with_models_of(self.source, location.columns(partitions, read_spec))

    def _tally(self, kind: str) -> Counter[tuple[str, int]]:
        return Counter({key[1:]: count for key, count in self._tallies.items() if key[0] == kind})

    def _widen_query(self) -> bool:
        """A table partitioned by UTC date shows it only once read. The day is then asked for again, whole."""
        source = self.reading.source
        near = {offset for _, offset in self._tally(OUTSIDE_PARTITION) if abs(offset) == 1}
        if (
            not (near and source.day_offsets and isinstance(source.location, SqlLocation))
            or self.source.nearby_days is not None
        ):
            return False
        source.day_offsets = DayOffsets(possible=source.day_offsets.possible | near)
        return True

    def _account_for_left_out_rows(self) -> None:
        rows, timeless, rows_outside_partition = (
            self._tally(ROWS).total(),
            self._tally(TIMELESS),
            self._tally(OUTSIDE_PARTITION),
        )

        def account(count: int, message: str) -> None:
            message = f"{message} ({count:,} of {rows:,} rows)"
            if count > self.source.max_excluded * rows:
                raise InputError(message)
            log.warning("%s; they are left out", message)

        for (origin, _), _ in timeless.most_common(1):
            account(timeless.total(), f"{origin}: some rows have no time; mend them, or raise max_excluded")
        for (origin, offset), _ in rows_outside_partition.most_common(1):
            logged = (self.reading.day or date.min) + timedelta(offset)
            fix = f"to count them there, set nearby_days = {abs(offset)}"
            if abs(offset) > 1:
                fix = "check `time`, raise nearby_days, or if a file holds many days write * for {date}"
            account(
                rows_outside_partition.total(),
                f"{origin} is dated {self.reading.day} but holds rows of {logged}; {fix}",
            )
