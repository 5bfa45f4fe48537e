"""Standard cron expressions as APScheduler triggers.

cronsim reads them as Debian's cron does. APScheduler's own reader differs in weekdays, names and steps.
"""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim, CronSimError

_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class _CronTrigger(BaseTrigger):
    def __init__(self, fields: str, zone: ZoneInfo) -> None:
        self._fields, self._zone = fields, zone

    def get_next_fire_time(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, previous_fire_time: datetime | None, now: datetime
    ) -> datetime | None:
        # In an hour that the clocks repeat, cronsim offers its first pass, which may be over.
        times = CronSim(self._fields, now.astimezone(self._zone))
        return next((time for time in times if time.timestamp() > now.timestamp()), None)


def cron_trigger(expression: str, zone: str) -> _CronTrigger:
    text = expression.strip().lower()
    try:
        minute, hour, day, month, weekdays = _SHORTHANDS.get(text, text).split()
        weekdays = ",".join(map(_unwrapped, weekdays.split(",")))
        trigger = _CronTrigger(f"{minute} {hour} {day} {month} {weekdays}", ZoneInfo(zone))
        first = trigger.get_next_fire_time(None, datetime.now(UTC))
    except (ValueError, CronSimError) as error:
        fault = f" ({str(error).lower()})" if isinstance(error, CronSimError) else ""
        raise ValueError(
            f"{expression!r} is not cron{fault}; "
            "give minute, hour, day, month and weekday, as in '30 6 * * *'"
        ) from None
    if first is None:
        raise ValueError(f"{expression!r} names a day that never comes")
    return trigger


def _unwrapped(weekdays: str) -> str:
    """A range that runs through Sunday, as fri-sun or sat-mon, becomes a list. cronsim refuses those."""
    for number, name in enumerate(_WEEKDAYS):
        weekdays = weekdays.replace(name, str(number))
    match = re.fullmatch(r"([0-7])-([0-7])(?:/(\d+))?", weekdays)
    if not match or match[1] <= match[2]:
        return weekdays
    return ",".join(str(day % 7) for day in range(int(match[1]), int(match[2]) + 8, int(match[3] or 1)))
