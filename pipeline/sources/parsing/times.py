"""A column of times, however it is written -> local days and hours."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import numpy as np
import pyarrow as pa

from ...config.time_format import EPOCH_SECONDS
from .cells import BadValueError, Column, decoded, flags, is_text, pc, trimmed
from .dates import EARLIEST, EPOCH, LATEST, SET_FORMAT, parse_dates
from .decimals import as_text
from .written_times import WrittenTimes, parse_formatted, parse_usual
from .zone_names import instants_in
from .zones import DAY, to_instants, to_wall

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SPREADSHEET_EPOCH = 25_569  # the serial number of 1970-01-01
_ZONE_AT_END = re.compile(r".*\d:\d\d(?:\.\d+)?( [A-Za-z][\w/+-]{2,})")
# What a number means, by its size: (lowest, highest, form, and the number of 1970-01-01, the ticks per
# second or the digits after the date).
_NUMBER_FORMS = (
    (10_957, 24_106, "days", 0),  # as ClickHouse and Kafka Connect write dates, 2000 to 2035
    (32_874, 73_050, "days", _SPREADSHEET_EPOCH),  # spreadsheet dates, 1990 to 2099
    (19_900_101, 20_991_231, "compact", 0),
    (10**8, 2_000_010_099, "epoch", 1),
    (2_000_010_100, 2_099_123_123, "compact", 2),  # as epoch seconds these would be after 2033
    (2000_0101_0000, 2099_1231_2359, "compact", 4),
    (3 * 10**11, 7 * 10**12, "epoch", 10**3),
    (2000_0101_000000, 2099_1231_235959, "compact", 6),
    (3 * 10**14, 7 * 10**15, "epoch", 10**6),
    (3 * 10**17, 7 * 10**18, "epoch", 10**9),
)
_EPOCH_SECONDS_ONLY = ((1, 7 * 10**9, "epoch", 1),)
# From September 2020 on, epoch seconds that happen to spell yymmddhhmm would be years older if read so.
_RECENT_EPOCH = 16 * 10**8
_TELLING_HOURS = 6  # fewer different hours may all spell it by chance
_NEAR_DAYS = 31  # epoch seconds this close to the date in the path are no coincidence


@dataclass(frozen=True)
class Times:
    ticks: np.ndarray  # since 1970
    per_second: int
    kind: Literal["instant", "wall", "date"]
    blank: np.ndarray | None = None  # these rows hold another row's time

    def take(self, rows: np.ndarray) -> "Times":
        return replace(self, ticks=self.ticks[rows], blank=None if self.blank is None else self.blank[rows])


@dataclass(frozen=True)
class TimeParser:
    zone: str  # where days start
    naive_zone: str
    date_order: str | None = None
    time_format: str | None = None

    def read(self, column: Column, near: date | None = None) -> Times:
        if pa.types.is_dictionary(column.type) and len(column.dictionary) == 1 and not column.null_count:
            return self.read(column.dictionary, near).take(np.zeros(len(column), np.int8))
        column = decoded(column)
        if column.null_count == len(column):
            return Times(np.zeros(len(column), np.int64), 1, "date", np.ones(len(column), bool))
        if column.null_count:
            return _spread(self.read(column.drop_null(), near), flags(column.is_valid()))
        if pa.types.is_date(column.type):
            return _from_timestamps(column.cast(pa.timestamp("s")))
        if pa.types.is_timestamp(column.type):
            return self._with_times_of_day(_from_timestamps(column))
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
        return _spread(Times(seconds[known], 1, "instant" if len(kinds) > 1 else pieces[0][1].kind), known)

    def _from_numbers(self, numbers: np.ndarray, near: date | None) -> Times:
        forms = _EPOCH_SECONDS_ONLY if self.time_format else _NUMBER_FORMS
        if not self.time_format and _may_be_digits_or_epoch(numbers, near):
            raise BadValueError(
                "its numbers could be epoch seconds or the digits of a date and time;"
                f' set time_format = "{EPOCH_SECONDS}" or time_format = "%y%m%d%H%M"',
                example=numbers.max().item(),
            )
        low, high = numbers.min(), numbers.max()
        for lowest, highest, form, scale in forms:
            if lowest <= low and high <= highest:
                return _from_form(numbers, form, scale)
        understood = ~(numbers > 0) & ~(numbers < 0)  # loggers write 0 for a time they lack
        pieces = []
        for lowest, highest, form, scale in forms:
            if (rows := (numbers >= lowest) & (numbers <= highest)).any():
                pieces.append((rows, _from_form(numbers[rows], form, scale)))
                understood |= rows
        if not understood.all():
            raise BadValueError(
                f"holds a number that is not a date in any usual form; {SET_FORMAT}",
                example=numbers[~understood][0].item(),
            )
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
                wall = _from_timestamps(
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
            return _spread(Times(parsed.seconds, 1, "wall"), written)  # nobody pads a date's digits to 00:00
        return _spread(self._from_written(parsed), written)

    def _from_written(self, written: WrittenTimes) -> Times:
        seconds, zoned, has_hours = written
        if zoned.any():
            return Times(np.where(zoned, seconds, to_instants(self.naive_zone, seconds, 1)), 1, "instant")
        return self._with_times_of_day(_wall(seconds, 1)) if has_hours else _wall(seconds, 1)


def _spread(times: Times, known: np.ndarray) -> Times:
    """From the known rows to all rows."""
    if known.all():
        return times
    ticks, blank = np.full(len(known), times.ticks[0]), ~known
    ticks[known] = times.ticks
    if times.blank is not None:
        blank[known] = times.blank
    return replace(times, ticks=ticks, blank=blank)


def _wall(ticks: np.ndarray, per_second: int) -> Times:
    """pandas and spreadsheets store a date as its midnight."""
    day = DAY * per_second
    dates_only = not (ticks[:16] % day).any() and not (ticks % day).any()
    return Times(ticks, per_second, "date" if dates_only else "wall")


def _from_timestamps(column: Column) -> Times:
    ticks, per_second = column.view(pa.int64()).to_numpy(), _PER_SECOND[column.type.unit]
    for tick in (int(ticks.min()), int(ticks.max())):
        if not EARLIEST.toordinal() - 1 <= EPOCH + tick // (DAY * per_second) <= LATEST.toordinal():
            raise BadValueError(
                "holds a time that is not between 1970 and 2199",
                example=str(np.datetime64(tick, column.type.unit)),
            )
    return Times(ticks, per_second, "instant") if column.type.tz else _wall(ticks, per_second)


def _may_be_digits_or_epoch(numbers: np.ndarray, near: date | None) -> bool:
    """1403010000 is June 2014 as epoch seconds, and 1 March 2014 as yymmddhhmm."""

    def spell_times(some: np.ndarray) -> bool:
        if not ((some >= 10**8) & (some < 2 * 10**9)).all():
            return False
        month, day, hour, minute = (some // 100**place % 100 for place in (3, 2, 1, 0))
        dated = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
        return bool((dated & (hour < 24) & (minute < 60) & (some % 1 == 0)).all())

    first = numbers[:64]
    if not spell_times(first[first > 0]) or not len(known := numbers[numbers > 0]) or not spell_times(known):
        return False
    if near and abs(EPOCH + int(known[0]) // DAY - near.toordinal()) <= _NEAR_DAYS:
        return False
    return known[0] < _RECENT_EPOCH or len(np.unique(known // 100)) >= _TELLING_HOURS


def _from_form(numbers: np.ndarray, form: str, scale: int) -> Times:
    if form == "days":
        return _wall(np.rint((numbers.astype(np.float64) - scale) * DAY).astype(np.int64), 1)
    numbers = numbers.astype(np.int64, copy=False)
    if form == "epoch":
        return Times(numbers, scale, "instant")
    digits = pa.array(numbers // 10**scale).dictionary_encode()
    days = [
        day.toordinal() - EPOCH for day in parse_dates([str(n) for n in digits.dictionary.to_pylist()], None)
    ]
    seconds = np.array(days)[digits.indices.to_numpy()] * DAY
    if not scale:
        return Times(seconds, 1, "date")
    time = numbers % 10**scale * 10 ** (6 - scale)
    if (wrong := time >= 240_000).any():
        raise BadValueError(
            f"holds a number that is not a date and time; {SET_FORMAT}", example=numbers[wrong][0].item()
        )
    return Times(seconds + time // 10_000 * 3600 + time // 100 % 100 * 60 + time % 100, 1, "wall")
