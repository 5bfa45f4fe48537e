"""Whether a stored day is whole: by its marker, its hours, its size against the usual, and its label logs."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import groupby, repeat
from math import log1p, sqrt
from statistics import median

from ...models.ledger import StoredDay
from ..config import Config
from .manifest import Manifest

_RECENT_DAYS = 14  # two of each weekday
_REAL_SHARE = 0.05  # of a usual day's rows; above an even hour's, so the hour that DST skips is no gap
_STRAGGLERS = 0.02  # an hour with less than this share of its usual rows is as good as empty
_ROWS_PER_BURST = 5  # rows come in bursts, so a quiet hour is less surprising than their number suggests
_PRIOR_ROWS = 30  # spread evenly over the hours, before any day has been seen
_SURPRISE = 10  # a gap counts when the chance of its being luck is below exp(-this)
_THIN_SHARE = 0.4  # of the usual traffic; a first weekend can have half
_THIN_DEVIATIONS = 4  # below the usual count, so that a small log is not thin by chance
_DAYS_FOR_USUAL = 3  # the fewest whose median one odd day cannot move


def is_partial(day: date, this: StoredDay, stored: Mapping[date, StoredDay]) -> bool:
    """`stored` has the days before it already judged."""
    was_in_progress = this.fingerprint is None and this.read_on <= day
    recent = [stored.get(day - timedelta(back)) for back in range(1, _RECENT_DAYS + 1)]
    if was_in_progress or Manifest.of(this).unmarked or _lacks_hours(this, recent):
        return True
    if not any(recent):  # a log's oldest day is the one that a clean-up may have reached
        recent = [stored.get(day + timedelta(ahead)) for ahead in range(1, _RECENT_DAYS + 1)]
    return _is_thin(this, recent)


def _lacks_hours(this: StoredDay, recent: Sequence[StoredDay | None]) -> bool:
    """Whether the day lacks hours that hold a real share of the source's usual traffic.

    If n bursts fall on the hours as usual, a stretch with the share p stays empty with chance (1 - p)^n.
    """
    if not (hours := _traffic_by_hour(this)):
        return False
    rows = sum(hours)
    timed = [(counts, each.partial) for each in recent if each and (counts := _traffic_by_hour(each))]
    # Where all days look partial, the business keeps short hours.
    usual = [counts for counts, partial in timed if not partial] or [counts for counts, _ in timed]
    if not usual and hours[0] == rows:  # dates written as midnight
        return False
    shares = _usual_shares(usual, len(hours))
    weeks_before = [each.hours for each in recent[6::7] if each and each.hours]
    if len(weeks_before) == 2:  # shorter hours on Sundays, say
        shares = [share if any(then) else 0 for share, *then in zip(shares, *weeks_before, strict=True)]

    bursts = max(rows, median(map(sum, usual)) if usual else 0) / _ROWS_PER_BURST
    hourly = zip(hours, shares, strict=True)
    stretches = groupby(hourly, key=lambda hour: hour[0] <= _STRAGGLERS * hour[1] * rows)
    gaps = [sum(share for _, share in stretch) for empty, stretch in stretches if empty]
    return sum(gap for gap in gaps if -bursts * log1p(-min(gap, 0.999)) > _SURPRISE) >= _REAL_SHARE


def _traffic_by_hour(day: StoredDay) -> list[float]:
    """One row of a report stands for many impressions."""
    if not day.hours or not (rows := sum(day.hours)):
        return []
    scale = max(Manifest.of(day).size / rows, 1)
    return day.hours if scale == 1 else [count * scale for count in day.hours]


def _usual_shares(days: Sequence[Sequence[float]], length: int) -> list[float]:
    """Even to begin with, until there are enough rows to say otherwise."""
    totals = [sum(hour) for hour in zip([_PRIOR_ROWS / length] * length, *days, strict=True)]
    return [total / sum(totals) for total in totals]


def _is_thin(this: StoredDay, recent: Sequence[StoredDay | None]) -> bool:
    """Only the day's own business lines count: a line that is absent leaves the others' results whole."""
    own = Manifest.of(this)

    def traffic(other: StoredDay | None) -> float | None:
        if other is None or (theirs := Manifest.of(other)).selects_other_rows(own.settings):
            return None
        return sum(map(theirs.traffic.get, own.traffic, repeat(0)))

    sizes = [traffic(other) for other in recent]
    if len(known := [size for size in sizes if size is not None]) < _DAYS_FOR_USUAL:
        return False
    # A quiet weekday was as quiet a week ago, and a lasting fall is usual after a few days.
    usual = min(median(known), median(known[: 2 * _DAYS_FOR_USUAL - 1]), sizes[6] or float("inf"))
    size = sum(own.traffic.values())
    return size < min(_THIN_SHARE * usual, usual - _THIN_DEVIATIONS * sqrt(usual))


def missing_label_days(day: date, this: StoredDay, config: Config) -> dict[tuple[str, str], list[date]]:
    """By label log, and task or outcome: the days that the log lacks, and that are needed to be final."""
    found = {}
    for event, account in (this.label_matches or {}).items():
        missing = account.get("missing", [])
        last_logged = max(set(range(len(account.get("rows", ())))) - set(missing), default=-1)
        for task in sorted({*config.tasks_of(event), *account.get("outcomes", ())}):
            needed = max(config.maturity_days(task), last_logged)
            if days := [day + timedelta(later) for later in missing if later <= needed]:
                found[event, task] = days
    return found


def unlabelled_tasks(day: date, this: StoredDay, config: Config) -> list[str] | None:
    return sorted({task for _, task in missing_label_days(day, this, config)}) or None
