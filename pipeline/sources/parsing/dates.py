"""Calendar dates written as text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from .cells import BadValueError

_MONTHS = ("january february march april may june july august september october november december").split()  # noqa: SIM905
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|\(.*\)|(?:星期|周).")
_NUMBERS = re.compile(r"(\d{1,4}) ?([-/._年년 ]) ?(\d{1,2}) ?[-/._月월 ] ?(\d{1,4})[.日号일]?")
_COMPACT = re.compile(r"(\d{4})()(\d\d)(\d\d)")
_NAMED_MONTH = re.compile(
    r"(?:(\d{1,4})(?:st|nd|rd|th)?\W*)?([a-z]{3,9})\W*(?:(\d\d?)(?:st|nd|rd|th)?\W+)?(\d+)"
)
_ORDERS = ("dmy", "mdy", "ymd")
EPOCH = date(1970, 1, 1).toordinal()
EARLIEST, LATEST = date(1970, 1, 1), date(2199, 12, 31)


def unknown_format(cause: str, example: object) -> BadValueError:
    fix = 'if it is one, say how it is written, as in time_format = "%y%m%d%H"'
    return BadValueError(f"{cause}; {fix}", example, "time_format")


def parse_dates(texts: Sequence[str], order: str | None, near: date | None = None) -> list[date]:
    """One column's dates, all in the same order. `near`, the date in the file's path, may settle which."""
    choices = [_readings(text, order) for text in texts]
    for text, readings in zip(texts, choices, strict=True):
        if not readings:
            in_order = f" in the order {order}" if order else ""
            raise unknown_format(f"holds a value that is not a date{in_order}", text)
    orders = [name for name in _ORDERS if all(name in readings for readings in choices)]
    outcomes = {tuple(readings[name] for readings in choices) for name in orders}
    if len(outcomes) > 1 and near:
        outcomes = {days for days in outcomes if min(abs((day - near).days) for day in days) <= 1} or outcomes
    if len(outcomes) == 1:
        return list(outcomes.pop())
    if not outcomes:
        raise BadValueError("some dates put the day first and others the month; write them all one way")
    for text, *days in zip(texts, *sorted(outcomes), strict=True):
        if len(set(days)) > 1:
            settings = " or ".join(f'"{name}"' for name in orders)
            raise BadValueError(
                f"its dates can be read in more than one order; set date_order = {settings}",
                text,
                "date_order",
            )
    raise AssertionError("outcomes that differ do so on some date")


def _readings(text: str, order: str | None) -> dict[str, date]:
    """The date under each order of day, month and year that gives one."""
    text = _WEEKDAY.sub("", text.lower()).strip(" ,")
    if match := _COMPACT.fullmatch(text) or _NUMBERS.fullmatch(text):
        first, mark, second, third = match.groups()
        if len(first) == 4 or mark in ("年", "년"):
            return dict.fromkeys(_ORDERS, day) if (day := _date(first, second, third)) else {}
        fields = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
        # No country writes the month first with dots.
        allowed = [order] if order else ["dmy"] if mark == "." else _ORDERS
        return {name: day for name in allowed if (day := _date(*fields[name]))}
    if match := _NAMED_MONTH.fullmatch(text):
        before, name, after, last = match.groups()
        months = [number for number, month in enumerate(_MONTHS, 1) if month.startswith(name)]
        year, number = (before, last) if before and len(before) == 4 else (last, before or after)
        if months and number and (day := _date(year, str(months[0]), number)):
            return dict.fromkeys(_ORDERS, day)
    return {}


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) in (2, 4) and len(day) <= 2:
        with suppress(ValueError):
            found = date(int(year) + 2000 * (len(year) == 2), int(month), int(day))
            return found if EARLIEST <= found <= LATEST else None
    return None
