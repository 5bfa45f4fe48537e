"""Times written as numbers: since an epoch, or as the digits of a date."""

from datetime import date

import numpy as np
import pyarrow as pa

from ...config.time_format import EPOCH_SECONDS
from .cells import BadValueError
from .dates import EPOCH, parse_dates, unknown_format
from .time_values import Times, on_wall_clock
from .zones import DAY

_SPREADSHEET_EPOCH = 25_569  # the serial number of 1970-01-01
# What a number means, by its size: (lowest, highest, form, and the number of 1970-01-01, the ticks per
# second or the digits after the date).
_NUMBER_FORMS = (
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
_DAYS_SINCE_1970 = ((10_957, 24_106, "days", 0),)  # as ClickHouse and Kafka Connect write dates, 2000 to 2035
_EPOCH_SECONDS_ONLY = ((1, 7 * 10**9, "epoch", 1),)
# From September 2020 on, epoch seconds that happen to spell yymmddhhmm would be years older if read so.
_RECENT_EPOCH = 16 * 10**8
_TELLING_HOURS = 6  # fewer different hours may all spell it by chance
_NEAR_DAYS = 31  # epoch seconds this close to the date in the path are no coincidence


def parse_numeric(
    numbers: np.ndarray, near: date | None, *, epoch_only: bool, may_count_days: bool
) -> list[tuple[np.ndarray, Times]]:
    """For each form that occurs, its rows and their times. Loggers write 0 for a time that they lack."""
    forms = _EPOCH_SECONDS_ONLY if epoch_only else _DAYS_SINCE_1970 * may_count_days + _NUMBER_FORMS
    if not epoch_only and _may_be_digits_or_epoch(numbers, near):
        raise BadValueError(
            "its numbers could be epoch seconds or the digits of a date and time;"
            f' set time_format = "{EPOCH_SECONDS}" or time_format = "%y%m%d%H%M"',
            numbers.max().item(),
            "time_format",
        )
    low, high = numbers.min(), numbers.max()
    for lowest, highest, form, scale in forms:
        if lowest <= low and high <= highest:
            return [(np.broadcast_to(True, len(numbers)), _from_form(numbers, form, scale))]
    understood, pieces = ~(numbers > 0) & ~(numbers < 0), []
    for lowest, highest, form, scale in forms:
        if (rows := (numbers >= lowest) & (numbers <= highest)).any():
            pieces.append((rows, _from_form(numbers[rows], form, scale)))
            understood |= rows
    if not understood.all():
        raise unknown_format(
            "holds a number that is not a date in any usual form",
            numbers[~understood][0].item(),
        )
    return pieces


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
        return on_wall_clock(np.rint((numbers.astype(np.float64) - scale) * DAY).astype(np.int64), 1)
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
        raise unknown_format("holds a number that is not a date and time", numbers[wrong][0].item())
    return Times(seconds + time // 10_000 * 3600 + time // 100 % 100 * 60 + time % 100, 1, "wall")
