"""Which column holds each row's time, whatever it is called, and how it is written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import pyarrow as pa

from ..sources.parsing.cells import Column, decoded, is_text
from ..sources.parsing.times import TimeParser
from .guess import Guess, names_of
from .sampled_column import UNREADABLE, SampledColumn
from .vocabulary import TIME, WORDS

_VALUES_TRIED = 200
_OLDEST_LOG = date(2000, 1, 1)
# Ids and amounts can be as large as epoch times or spreadsheet dates, but seldom all read as recent days.
_OLDEST_UNNAMED, _LONGEST_UNNAMED_SPAN = date(2020, 1, 1), timedelta(400)
_SLACK = timedelta(2)  # as far as time zones and late rows move a log's days
_FEWEST_DIGITS = 5  # in a date: ddmmyy, less the zero that a number loses
_ORDERS = ("dmy", "mdy", "ymd")
# Those that a run reads only with `time_format`.
_DIGIT_FORMATS = (
    *(f"{day}{time}" for day in ("%y%m%d", "%d%m%y", "%m%d%y") for time in ("", "%H", "%H%M", "%H%M%S")),
    *("%d%m%Y", "%m%d%Y", "%s"),
)
_TEXT_FORMATS = (
    *("%d%b%Y", "%d%b%Y:%H:%M:%S", "%d/%b/%Y:%H:%M:%S %z", "%d/%b/%Y:%H:%M:%S"),
    *(
        f"{day}{mark}{time}"
        for day in ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d")
        for mark in " T_-/"
        for time in ("%H", "%H%M%S", "%H-%M-%S", "%H.%M.%S")
    ),
)
_YEAR_LAST = re.compile(r"\d\d?[-/]\d\d?[-/]\d")
# A year beside a day of the month, with a month's name in any language.
_LOOKS_LIKE_DATE = re.compile(
    r"(?=.*(?<![\da-zA-Z_])(?:19|20)\d\d(?!\d))(?=.*(?<![\da-zA-Z_])\d\d?(?!\d)).{8,50}"
)
_PLAINLY_A_DATE = re.compile("^(?:date|datetime|datum|fecha|дата|日期|日付|날짜)$")
_ABOUT_SOMETHING_ELSE = re.compile(
    r"birth|regist|sign_?up|publish|expir|export|updat|(?:^|_)(?:ends?|stop|last)(?:_|$)"
)


@dataclass
class _Candidate:
    column: SampledColumn
    setting: str | None = None  # the one that says how it is written
    readings: dict[str, list[date]] = field(default_factory=dict)  # its days, by that setting's value

    @property
    def days(self) -> list[date]:
        return max(self.readings.values(), default=[])


def take_time(guess: Guess, path_day: date | None, *, row_level: bool) -> None:
    """Call it once the other roles have their columns."""
    candidates = sorted(filter(None, map(_candidate, guess.free())), key=_preference)
    if path_day and row_level:  # in a report's path, the date may be that of the export
        near = [each for each in candidates if _is_near(each, path_day)]
        if candidates and not near:
            far = names_of(each.column for each in candidates)
            guess.doubt("path", f"the day is taken from the path, as the dates in {far} are far from it")
        candidates = near
    if not candidates:
        if not path_day:
            _point_out_split_dates(guess)
        return
    chosen, *others = candidates
    rivals = [each.column for each in others if each.days != chosen.days]
    guess.has_dates, guess.zone = True, getattr(chosen.column.values.type, "tz", None)
    if not chosen.column.is_named("time"):
        guess.take_by_values("time", chosen.column, *rivals)
    else:
        guess.columns["time"] = chosen.column.name
        if rivals and chosen.column.name != "time":
            guess.doubt("columns", f"time could also be {names_of(rivals)}")
    if chosen.setting:
        _settle(guess, chosen.setting, chosen)


def _candidate(column: SampledColumn) -> _Candidate | None:
    written = [text for text in column.distinct if re.search(r"\d", text)]  # a total's row has no digit
    if not written or len(written) * 2 < len(column.distinct):
        return _Candidate(column) if column.is_named("time") and not len(column.values) else None
    written = written[:: len(written) // _VALUES_TRIED + 1]
    numeric = not column.numbers.empty or all(map(str.isdigit, written))
    if numeric and column.is_id:
        return None

    def could_be_days(days: list[date]) -> bool:
        named = column.is_named("time") or column.matches(TIME)
        return not numeric or (days[-1] >= _OLDEST_LOG if named else _are_recent(days))

    values = pa.array(written) if is_text(decoded(column.values)) else column.values
    attempts: list[tuple[str | None, Sequence[str]]] = []
    attempts += [("date_order", _ORDERS) if _YEAR_LAST.match(written[0]) else (None, [""])]
    if len(re.findall(r"\d", written[0])) >= _FEWEST_DIGITS and not column.has_fractions:
        attempts.append(("time_format", _DIGIT_FORMATS if numeric else _TEXT_FORMATS))
    for setting, choices in attempts:
        parser = TimeParser("UTC", "UTC").for_column(column.name)
        readings = {
            choice: _days(replace(parser, **{setting: choice}) if setting else parser, values)
            for choice in choices
        }
        if readings := {choice: days for choice, days in readings.items() if days and could_be_days(days)}:
            return _Candidate(column, setting, readings)
    dated = sum(bool(_LOOKS_LIKE_DATE.fullmatch(text)) for text in written) * 2 > len(written)
    # A run refuses such a column, and says why.
    return _Candidate(column) if (dated and not numeric) or column.matches(_PLAINLY_A_DATE) else None


def _days(time_parser: TimeParser, values: Column) -> list[date]:
    with suppress(*UNREADABLE):
        times = time_parser.read(values)
        if times.blank is None or not times.blank.all():
            indices, days, _ = time_parser.days_and_hours(times)
            return sorted(days[index] for index in set(indices.tolist()))
    return []


def _are_recent(days: list[date]) -> bool:
    in_range = days[0] >= _OLDEST_UNNAMED and days[-1] <= date.today() + _SLACK
    return in_range and days[-1] - days[0] <= _LONGEST_UNNAMED_SPAN


def _is_near(candidate: _Candidate, day: date) -> bool:
    days = [found for days in candidate.readings.values() for found in days]
    return candidate.column.words[-1] in ("time", "timestamp") or any(
        abs(found - day) <= _SLACK for found in days
    )


def _preference(candidate: _Candidate) -> tuple[object, ...]:
    """The least comes first. A time that most rows lack, such as a click's, is not the row's own."""
    column, days, known = candidate.column, candidate.days, WORDS["time"]
    return (
        len(column.text) * 2 < len(column.values),
        column.matches(_ABOUT_SOMETHING_ELSE),
        bool(days) and days[0] < _OLDEST_LOG,
        bool(days) and _are_scattered(days),
        min((known.index(word) for word in column.words if word in known), default=len(known)),
        not column.matches(TIME) and not column.numbers.empty,
        not days,
        len(column.distinct) == 1,  # the day of the export, or the start of its range
        -days[0].toordinal() if days else 0,
    )


def _are_scattered(days: list[date]) -> bool:
    """As the days on which users signed up are, and those of a long history are not."""
    span = days[-1] - days[0]
    return span > _LONGEST_UNNAMED_SPAN and len(days) < min(span.days, _VALUES_TRIED) / 2


def _settle(guess: Guess, setting: str, candidate: _Candidate) -> None:
    """Even where this file shows the order of day and month, the next may not."""
    readings, name = candidate.readings, candidate.column.name
    past = {key: days for key, days in readings.items() if days[-1] <= date.today() + _SLACK} or readings
    daily = {key: days for key, days in past.items() if _are_consecutive(days)}
    key, days = max((daily or past).items(), key=lambda reading: reading[1][-1])
    if all(other == days for other in (daily or past).values()) and (len(past) == 1 or len(days) > 1):
        guess.settings[setting] = key
        guess.doubt(setting, f"with this, {name} runs from {days[0]} to {days[-1]}")
    else:
        meanings = "; ".join(f'with "{key}" it starts on {days[0]}' for key, days in past.items())
        guess.leave_open(setting, key, f"{name} can be read in several ways: {meanings}")


def _are_consecutive(days: list[date]) -> bool:
    """Not in January, where they may be the first days of some months with day and month swapped."""
    in_january = days[-1].month == 1 and days[-1].day <= 12
    return 1 < len(days) == (days[-1] - days[0]).days + 1 and not in_january


def _point_out_split_dates(guess: Guess) -> None:
    ranges = (
        (_OLDEST_LOG.year, date.today().year, "year|yr|jahr|año|ano|ann|год|年|년"),
        (1, 12, ""),
        (1, 31, ""),
    )
    free = guess.free()
    for parts in zip(free, free[1:], free[2:], strict=False):
        for ordered in (parts, parts[::-1]):
            if all(
                len(part.counts) and part.counts.between(low, high).all() and re.search(name, part.words[-1])
                for part, (low, high, name) in zip(ordered, ranges, strict=True)
            ):
                guess.has_dates = True
                advice = "a run needs it in one column, or in the path"
                guess.doubt("columns", f"the date seems to be split over {names_of(parts)}; {advice}")
                return
