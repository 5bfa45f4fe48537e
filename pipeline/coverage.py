"""Whether a log covers the whole of a day, judged by its rows in each hour."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import groupby
from math import log1p
from statistics import median

from ..models.ledger import StoredDay

_RECENT_DAYS = 14
_REAL_SHARE = 0.05  # of a usual day's rows; above an even hour's, so the hour that DST skips is no gap
_STRAGGLERS = 0.02  # an hour with less than this share of its usual rows is as good as empty
_ROWS_PER_VISIT = 5  # rows come in bursts, so a quiet hour is less surprising than their number suggests
_PRIOR_ROWS = 30
_SURPRISE = 10  # a gap counts when the chance of its being luck is below exp(-this)


def is_partial(day: date, hours: Sequence[int] | None, stored: Mapping[date, StoredDay]) -> bool:
    """Whether the day lacks hours that hold a real share of the source's usual traffic."""
    if not hours or not (rows := sum(hours)):
        return False
    recent = [stored.get(day - timedelta(back)) for back in range(1, _RECENT_DAYS + 1)]
    timed = [(each.hours, each.partial) for each in recent if each and each.hours and any(each.hours)]
    # Where all days look partial, the business keeps short hours.
    usual = [counts for counts, partial in timed if not partial] or [counts for counts, _ in timed]
    if not usual and hours[0] == rows:  # dates written as midnight
        return False
    shares = _usual_shares(usual, len(hours))
    weeks_before = [each.hours for each in recent[6::7] if each and each.hours]
    if len(weeks_before) == 2:  # shorter hours on Sundays, say
        shares = [share if any(then) else 0 for share, *then in zip(shares, *weeks_before, strict=True)]

    visits = max(rows, median(map(sum, usual)) if usual else 0) / _ROWS_PER_VISIT
    hourly = zip(hours, shares, strict=True)
    stretches = groupby(hourly, key=lambda hour: hour[0] <= _STRAGGLERS * hour[1] * rows)
    gaps = [sum(share for _, share in stretch) for empty, stretch in stretches if empty]
    return sum(gap for gap in gaps if -visits * log1p(-min(gap, 0.999)) > _SURPRISE) >= _REAL_SHARE


def has_expired_in_part(now: StoredDay, before: StoredDay) -> bool:
    """Whether the day has lost its first hours, as when old logs expire. Other changes are corrections."""
    if not now.hours or not before.hours or not any(now.hours) or not any(before.hours):
        return False
    if now.partial and not before.partial:
        first = _first_hour(before.hours)
        return now.hours[first] <= _STRAGGLERS * before.hours[first]
    # Too few hours to make it partial, or it was already: the rest must be just as it was.
    first = _first_hour(now.hours)
    lost = sum(before.hours[:first])
    return now.hours[first + 1 :] == before.hours[first + 1 :] and lost > _SURPRISE * _ROWS_PER_VISIT


def _first_hour(hours: Sequence[int]) -> int:
    return next(hour for hour, rows in enumerate(hours) if rows)


def _usual_shares(days: Sequence[Sequence[int]], length: int) -> list[float]:
    """Even to begin with, until there are enough rows to say otherwise."""
    totals = [sum(hour) for hour in zip([_PRIOR_ROWS / length] * length, *days, strict=True)]
    return [total / sum(totals) for total in totals]
