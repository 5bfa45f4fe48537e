"""A column of times, however it is written -> local days and hours."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pyarrow as pa

from ...config.time_format import EPOCH_SECONDS
from .cells import BadValueError, Column, decoded, flags, is_text, pc, trimmed
from .dates import EPOCH
from .decimals import as_text
from .numeric_times import parse_numeric
from .time_values import Times, from_timestamps, on_wall_clock, spread
from .written_times import WrittenTimes, parse_formatted, parse_usual
from .zone_names import instants_in
from .zones import to_instants, to_wall

_NAMES_NO_DATE = re.compile(r"(?i)(?!.*(?:date|day)).*(?:time|时间|时长).*")
_ZONE_AT_END = re.compile(r".*\d:\d\d(?:\.\d+)?( [A-Za-z][\w/+-]{2,})")


@dataclass(frozen=True)
class TimeParser:
    zone: str  # where days start
    naive_zone: str
    date_order: str | None = None
    time_format: str | None = None
    may_count_days: bool = True  # whether a number such as 20513 is days since 1970

    def for_column(self, header: str) -> "TimeParser":
        """In a column named for a time and not a date, such a number may as well be a duration."""
        return replace(self, may_count_days=not _NAMES_NO_DATE.fullmatch(header))

    def read(self, column: Column, near: date | None = None) -> Times:
        if pa.types.is_dictionary(column.type) and len(column.dictionary) == 1 and not column.null_count:
            return self.read(column.dictionary, near).take(np.zeros(len(column), np.int8))
        column = decoded(column)
        if column.null_count == len(column):
            return Times(np.zeros(len(column), np.int64), 1, "date", np.ones(len(column), bool))
        if column.null_count:
            return spread(self.read(column.drop_null(), near), flags(column.is_valid()))
        if pa.types.is_date(column.type):
            return from_timestamps(column.cast(pa.timestamp("s")))
        if pa.types.is_timestamp(column.type):
            return self._with_times_of_day(from_timestamps(column))
        if pa.types.is_decimal(column.type):
            column = as_text(column)  # the direct cast to a float may fall just short of a whole number
        if not (is_text(column) or pa.types.is_integer(column.type) or column.type == pa.float64()):
            raise BadValueError(f"holds {column.type}, which cannot give a day and time exactly")
        if is_text(column) and self.time_format in (None, EPOCH_SECONDS):
            return self._from_text(column, near)
        if self.time_format in (None, EPOCH_SECONDS):
            return self._from_numbers(column.to_numpy(), near)
        values = column.dictionary_encode()
        return self._from_format(values.dictionary, self.time_format).take(values.indices.to_numpy())

    def local(self, times: Times) -> np.ndarray:
        if times.kind == "date" or (times.kind == "wall" and self.naive_zone == self.zone):
            return times.ticks
        return to_wall(self.zone, self._instants(times), times.per_second)

    def seconds(self, times: Times) -> np.ndarray:
        """Since 1970 in UTC. A date stands for the start of its day."""
        return self._instants(times) // times.per_second

    def days_and_hours(self, times: Times) -> tuple[np.ndarray, list[date], np.ndarray | None]:
        """Each row's index into a list of days, that list, and each row's hour."""
        hours = np.empty(len(times.ticks), np.int32)
        np.floor_divide(self.local(times), 3600 * times.per_second, out=hours, casting="unsafe")
        first, last = (int(hours.min()) // 24, int(hours.max()) // 24) if len(hours) else (0, 0)
        hours -= first * 24
        numbers, indices = range(first, last + 1), np.zeros(len(hours), np.int8)
        if last > first:
            indices = hours // 24
            hours -= indices * 24
        if last - first > 2:  # a few wrong clocks must not make a list of every day since 1970
            present = np.bincount(indices) > 0
            numbers = (first + np.flatnonzero(present)).tolist()
            indices = (np.cumsum(present, dtype=np.int32) - 1)[indices]
        days = [date.fromordinal(EPOCH + number) for number in numbers]
        return indices, days, None if times.kind == "date" else hours.astype(np.int8)

    @property
    def _own_zones(self) -> tuple[str, str]:
        return self.naive_zone, self.zone

    def _with_times_of_day(self, times: Times) -> Times:
        """Midnight in another zone is no date: it may belong to the day before."""
        return replace(times, kind="wall") if times.kind == "date" and self.naive_zone != self.zone else times

    def _instants(self, times: Times) -> np.ndarray:
        if times.kind == "instant":
            return times.ticks
        return to_instants(
            self.zone if times.kind == "date" else self.naive_zone, times.ticks, times.per_second
        )

    def _merged(self, pieces: list[tuple[np.ndarray, Times]]) -> Times:
        """One column from sets of rows that are written in different ways. Other rows are blank."""
        known, seconds = np.zeros(len(pieces[0][0]), bool), np.zeros(len(pieces[0][0]), np.int64)
        kinds = {times.kind for _, times in pieces}
        for rows, times in pieces:
            known[rows] = True if times.blank is None else ~times.blank
            seconds[rows] = self.seconds(times) if len(kinds) > 1 else times.ticks // times.per_second
        if not known.any():
            return Times(seconds, 1, "date", ~known)
        return spread(Times(seconds[known], 1, "instant" if len(kinds) > 1 else pieces[0][1].kind), known)

    def _from_numbers(self, numbers: np.ndarray, near: date | None) -> Times:
        pieces = parse_numeric(
            numbers, near, epoch_only=bool(self.time_format), may_count_days=self.may_count_days
        )
        if len(pieces) == 1 and len(pieces[0][1].ticks) == len(numbers):
            return pieces[0][1]
        return self._merged(pieces) if pieces else self.read(pa.nulls(len(numbers)))

    def _from_text(self, text: Column, near: date | None) -> Times:
        # A failed cast still visits every row, so the first rows choose the cast to try.
        for kind in (pa.int64(), pa.date32(), pa.timestamp("ns"), pa.timestamp("ns", "UTC"), pa.float64()):
            with suppress(pa.ArrowInvalid):
                text[:8].cast(kind)
                return self.read(text.cast(kind), near)
        if re.match(r"\d{4}/\d\d/\d\d", text[0].as_py()):
            return self._from_text(pc.replace_substring(text, "/", "-", max_replacements=2), near)
        if times := self._from_one_zone(text):
            return times
        spellings = text.dictionary_encode()
        return self._from_spellings(trimmed(spellings.dictionary), near).take(spellings.indices.to_numpy())

    def _from_one_zone(self, text: Column) -> Times | None:
        """A short cut for what Trino and BigQuery write: ISO times that all end in the same name."""
        found = _ZONE_AT_END.fullmatch(text[0].as_py())
        if found and not pc.ends_with(text, found[1]).false_count:
            with suppress(pa.ArrowInvalid, BadValueError):
                wall = from_timestamps(
                    pc.utf8_slice_codeunits(text, 0, -len(found[1])).cast(pa.timestamp("ns"))
                )
                ticks = instants_in(found[1].strip(), wall.ticks, wall.per_second, self._own_zones)
                return Times(ticks, wall.per_second, "instant")
        return None

    def _from_spellings(self, text: Column, near: date | None) -> Times:
        numeric = flags(pc.match_substring_regex(text, r"(?i)^\d+(?:[.,]\d+)?(?:e[+-]?\d+)?$"))
        written = flags(text.is_valid()) & ~numeric
        pieces = []
        if numeric.any():
            numbers = pc.replace_substring(text.filter(numeric), ",", ".").cast(pa.float64())
            pieces.append((numeric, self._from_numbers(numbers.to_numpy(), near)))
        if written.any():
            parsed = parse_usual(text.filter(written), self.date_order, near, self._own_zones)
            pieces.append((written, self._from_written(parsed)))
        return self._merged(pieces) if pieces else self.read(pa.nulls(len(text)))

    def _from_format(self, values: Column, time_format: str) -> Times:
        if pa.types.is_floating(values.type):
            values = pa.array(np.nan_to_num(values.to_numpy()).astype(np.int64))
        text = trimmed(values.cast(pa.string()))
        if not (written := flags(pc.invert(pc.is_in(text, pa.array(["0", "0.0", None]))))).any():
            return self.read(pa.nulls(len(text)))
        parsed = parse_formatted(text.filter(written), time_format, self._own_zones)
        if parsed.has_hours and time_format.replace("%", "").isalpha() and not parsed.zoned.any():
            return spread(Times(parsed.seconds, 1, "wall"), written)  # nobody pads a date's digits to 00:00
        return spread(self._from_written(parsed), written)

    def _from_written(self, written: WrittenTimes) -> Times:
        seconds, zoned, has_hours = written
        if zoned.any():
            return Times(np.where(zoned, seconds, to_instants(self.naive_zone, seconds, 1)), 1, "instant")
        return self._with_times_of_day(on_wall_clock(seconds, 1)) if has_hours else on_wall_clock(seconds, 1)
