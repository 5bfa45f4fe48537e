"""Times written as text, in one of the usual ways or as `time_format` says."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...config.time_format import time_pattern
from .cells import BadValueError, Column, flags, pc
from .dates import EARLIEST, EPOCH, LATEST, parse_dates, unknown_format
from .zone_names import instants_in
from .zones import DAY

_DATE_AND_TIME = (
    r"(?i)^(?P<date>.+?)(?:(?:[\sT_,]+|\s+at\s+)(?P<half>上午|下午)?\s*(?P<hour>\d\d?)[:时](?P<minute>\d\d?)分?"
    r"(?::?(?P<second>\d\d?)秒?(?:[.,:]\d+)?)?\s*(?P<meridiem>[AP]M\b)?"
    r"\s*(?P<utc>(?:Z|UTC|GMT)\b)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"\s*(?P<zone>[a-z][\w/+-]*|[\[(].*[\])])?(?: (?P<year>\d{4}))?)?$"
)
_OFF_FORMAT = "holds a value that does not follow `time_format`"


class WrittenTimes(NamedTuple):
    seconds: np.ndarray  # since 1970: in UTC where a row gives its zone, and elsewhere on the wall clock
    zoned: np.ndarray
    has_hours: bool


def parse_usual(
    text: Column, date_order: str | None, near: date | None, own_zones: Sequence[str]
) -> WrittenTimes:
    parts = _parts(text, _DATE_AND_TIME, partial(unknown_format, "holds a value that is not a date"))
    dates = parts["date"]
    if _says(parts["year"]).any():  # Java and Unix put it last: Sun Mar 01 14:05:00 JST 2026
        dates = _joined([dates, parts["year"]])
    days = _days(dates, lambda distinct: parse_dates(distinct, date_order, near), text)
    return _with_time_of_day(days, parts, text, own_zones)


def parse_formatted(text: Column, time_format: str, own_zones: Sequence[str]) -> WrittenTimes:
    try:
        pattern = time_pattern(time_format)
    except ValueError as error:
        raise BadValueError(str(error)) from None
    padded = text
    if pattern.digits:  # a number has lost its leading zero, and pandas may have added a decimal one
        padded = pc.replace_substring_regex(text, r"\.0+$", "")
        padded = pc.replace_substring_regex(padded, rf"^\d{{{pattern.digits - 1}}}$", r"0\0")
    parts = _parts(padded, pattern.regex, partial(BadValueError, _OFF_FORMAT), text)
    date_format = " ".join(f"%{letter}" for letter in pattern.date_groups)

    def parse(written: str) -> date:
        with suppress(ValueError):
            if EARLIEST <= (day := datetime.strptime(written, date_format).date()) <= LATEST:
                return day
        raise BadValueError(_OFF_FORMAT, example=written)

    dates = _joined([parts[letter] for letter in pattern.date_groups])
    days = _days(dates, lambda distinct: [parse(written) for written in distinct], text)
    return _with_time_of_day(days, parts, text, own_zones)


def _parts(
    text: Column, pattern: str, refusal: Callable[[str], BadValueError], written: Column = None
) -> dict[str, Column]:
    """The text of each of the pattern's groups."""
    found = pc.extract_regex(text, pattern)
    if found.null_count:
        cells = text if written is None else written
        raise refusal(cells.filter(found.is_null())[0].as_py())
    return {field.name: found.field(field.name) for field in found.type}


def _joined(parts: Sequence[Column]) -> Column:
    return pc.binary_join_element_wise(*parts, pa.scalar(" ", parts[0].type))


def _says(part: Column, pattern: str = ".") -> np.ndarray:
    return flags(pc.match_substring_regex(part, pattern, ignore_case=True))


def _days(dates: Column, parse: Callable[[list[str]], list[date]], text: Column) -> np.ndarray:
    """Since 1970. Each distinct date is parsed once."""
    codes = dates.dictionary_encode()
    try:
        days = parse(codes.dictionary.to_pylist())
    except BadValueError as error:
        if error.example is not None:
            error.example = text.filter(pc.equal(dates, error.example))[0].as_py()
        raise
    return np.array([day.toordinal() - EPOCH for day in days])[codes.indices.to_numpy()]


def _with_time_of_day(
    days: np.ndarray, parts: dict[str, Column], text: Column, own_zones: Sequence[str]
) -> WrittenTimes:
    def number(name: str) -> np.ndarray:
        if name not in parts:
            return np.zeros(len(text), np.int64)
        return pc.utf8_lpad(parts[name], 1, "0").cast(pa.int64()).to_numpy()

    def says(name: str, pattern: str = ".") -> np.ndarray:
        return _says(parts[name], pattern) if name in parts else np.zeros(len(text), bool)

    hour, minute, second = number("hour"), number("minute"), number("second")
    if (wrong := (hour > 23) | (minute > 59) | (second > 60)).any():
        raise BadValueError("holds a time of day that does not exist", example=text.filter(wrong)[0].as_py())
    afternoon = says("meridiem", "p|下") | says("half", "下")
    hour = np.where(says("meridiem") | says("half"), hour % 12 + 12 * afternoon, hour)
    seconds = days * DAY + hour * 3600 + minute * 60 + second
    seconds -= (number("hours") * 3600 + number("minutes") * 60) * np.where(says("sign", "-"), -1, 1)
    has_offset = says("utc") | says("sign")
    if (named := says("zone") & ~has_offset).any():
        for name in parts["zone"].filter(named).unique().to_pylist():
            rows = named & flags(pc.equal(parts["zone"], name))
            try:
                seconds[rows] = instants_in(name.strip("[]()"), seconds[rows], 1, own_zones)
            except BadValueError as error:
                raise BadValueError(str(error), example=text.filter(rows)[0].as_py()) from None
    return WrittenTimes(seconds, has_offset | named, bool(says("hour").any()))
