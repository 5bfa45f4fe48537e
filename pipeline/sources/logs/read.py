"""A reading of a log with a row per impression: its parts for the engine, and the checks on their results."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from ....models.results import RESULT_LISTS, DayResults, group_of
from ...common.batches import Part
from ...common.errors import DaysError, InputError
from ...config import OfflineSource
from ..formats.read_spec import ReadSpec
from ..label_join.attribution import Attribution
from ..label_join.label_log import LabelLog
from ..parsing.normalise import time_parser_of
from ..parsing.source_columns import has_model_columns, log_specs, with_models_of
from ..reading import Reading, Wanted
from .converter import Converter, LeftOut, LoggedRows, RowsRead
from .copies import named_copies, repeated_rows

log = logging.getLogger("aucwatch")

Tallies = Counter[Any]  # what the converter counted, added up over all batches

_MOST_HEADERS_READ = 500  # files; with more, models that are named in the config are taken to be there
_MOST_COPIES_NAMED = 4
_COPIES_FIX = 'remove the copy or, if each row is an impression of its own, set repeats = "count"'


class LogInput:
    def __init__(self, reading: Reading, wanted: Wanted, *, joined: bool = True) -> None:
        """`source` is narrowed to the models and tasks that this reading has the columns and labels for."""
        self.reading, self.config, self.source = reading, reading.source.config, reading.source.source
        location, day = reading.source.location, reading.day
        self._wanted = wanted
        if has_model_columns(self.source):
            self._find_models()
        self._attributions: dict[str, Attribution] = {}
        for labels in reading.source.label_logs if joined else ():
            if labels.covers(day):
                self._attributions[labels.event] = labels.attribution(day, location, reading.partitions)
            else:
                self._do_without(labels)
        self.specs = log_specs(self.config, self.source, dated=location.is_dated)
        if reading.days is not None:
            wanted = frozenset(filter(wanted, reading.days)).__contains__
        elif self.source.engine == "spark":  # executors cannot ask which days are due
            wanted = bool
        joins = {event: attribution.label for event, attribution in self._attributions.items()}
        time_parser = time_parser_of(self.config, self.source)
        self.convert = Converter(
            self.source, self.specs, time_parser, day, reading.source.day_offsets, wanted, joins
        )

    def parts(self) -> list[Part]:
        location, partitions = self.reading.source.location, self.reading.partitions
        own = partitions[:1] if partitions and self.reading.day else partitions
        for file, copy in () if self.source.repeats == "count" else named_copies(location.files(own)):
            raise InputError(f"{file.name} and {copy.name} are named like copies; {_COPIES_FIX}")
        read_spec = ReadSpec(self.specs, self.source)
        parts = location.streams(own, read_spec, self.convert)
        if partitions and self.reading.day:
            parts += location.streams(partitions[1:], read_spec, self.convert, self.convert.may_hold)
        return parts

    def widened(self, tallies: Tallies) -> LogInput | None:
        """The same with the neighbouring partitions, if a query's rows turned out to spill into them."""
        offsets = {key.offset for key in tallies if isinstance(key, LeftOut) and key.offset}
        return (
            LogInput(self.reading, self._wanted) if self.reading.source.learn_day_offsets(offsets) else None
        )

    def checked(self, computed: list[DayResults], tallies: Tallies) -> Iterator[DayResults]:
        """The wanted days, with their label logs accounted for. A day that holds copies is refused."""
        self._check_left_out_rows(tallies)
        logged = {key.day: rows for key, rows in tallies.items() if isinstance(key, LoggedRows)}
        # A day whose rows are all excluded is a day without results, not a day without input.
        by_day = {day: DayResults(day, 0) for day in logged} | {each.day: each for each in computed}
        days = [by_day[day] for day in sorted(by_day) if self._is_asked_for(day)]
        for results in days:
            results.logged_rows = logged.get(results.day, results.rows)
        for labels in self.reading.source.label_logs if days else ():
            self._account_for_labels(days, labels)

        copies = repeated_rows(tallies)
        doubled = {
            results.day: copies[results.day].origins
            for results in days
            if results.day in copies and copies[results.day].rows > self.source.max_excluded * results.rows
        }
        yield from (results for results in days if results.day not in doubled)
        if doubled:
            origins = " and ".join(sorted(set().union(*doubled.values()))[:_MOST_COPIES_NAMED])
            raise DaysError(f"the same rows occur twice in {origins}; {_COPIES_FIX}", doubled)

    def _is_asked_for(self, day: date) -> bool:
        is_own = self.reading.days is None or day in self.reading.days
        return is_own and day >= (self.source.start or date.min) and self._wanted(day)

    def _find_models(self) -> None:
        """A model whose column no file has is not measured."""
        location, partitions = self.reading.source.location, self.reading.partitions
        is_pattern = "{model}" in str(getattr(self.source, "scores", ""))
        if is_pattern or (location.is_listed and len(location.files(partitions)) <= _MOST_HEADERS_READ):
            read_spec = ReadSpec(log_specs(self.config, self.source, dated=True), self.source)
            self.source = with_models_of(self.source, location.columns(partitions, read_spec))

    def _do_without(self, labels: LabelLog) -> None:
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

    def _account_for_labels(self, days: list[DayResults], labels: LabelLog) -> None:
        """Records how the events matched, and drops the tasks whose labels cannot be trusted."""
        attribution, tasks = self._attributions.get(labels.event), self.config.tasks_of(labels.event)
        accounts = attribution.account({each.day: each.rows for each in days}) if attribution else {}
        for results in days:
            logged_on = results.day - timedelta(self.source.day_offset)
            matches, problem = accounts.get(results.day, ({"logged": 0, "matched": {}}, None))
            account = matches | labels.window_account(logged_on)
            results.label_matches = (results.label_matches or {}) | {labels.event: account}
            if problem:
                results.problems.append(problem)
                headlines = (*results.offline, *results.online)
                results.failed += [group_of(row) for row in headlines if row["task"] in tasks]
            elif attribution and labels.covers(logged_on) and attribution.reaches(logged_on):
                continue
            for rows in (getattr(results, name) for name in RESULT_LISTS):
                rows[:] = [row for row in rows if row["task"] not in tasks]

    def _check_left_out_rows(self, tallies: Tallies) -> None:
        left_out = Counter({key: rows for key, rows in tallies.items() if isinstance(key, LeftOut)})
        timeless = Counter({key: rows for key, rows in left_out.items() if key.offset is None})
        for kind in filter(None, (timeless, left_out - timeless)):
            ((origin, offset), _), rows = kind.most_common(1)[0], tallies[RowsRead()]
            message = f"{self._left_out_cause(origin, offset)} ({kind.total():,} of {rows:,} rows)"
            if kind.total() > self.source.max_excluded * rows:
                raise InputError(message)
            log.warning("%s; they are left out", message)

    def _left_out_cause(self, origin: str, offset: int | None) -> str:
        if offset is None or self.reading.day is None:
            return f"{origin}: some rows have no time; mend them, or raise max_excluded"
        fix = f"to count them there, set nearby_days = {abs(offset)}"
        if abs(offset) > 1:
            fix = "check `time`, raise nearby_days, or if a file holds many days write * for {date}"
        logged_on = self.reading.day + timedelta(offset)
        return f"{origin} is dated {self.reading.day} but holds rows of {logged_on}; {fix}"
