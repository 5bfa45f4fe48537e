"""Standard cron expressions as APScheduler triggers.

APScheduler's own reader numbers Monday 0, refuses 7 and `@daily`, and wants both the day of the month
and the weekday to match where cron takes either.
"""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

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


def cron_trigger(expression: str, zone: str) -> BaseTrigger:
    text = expression.strip().lower()
    try:
        minute, hour, day, month, weekday = _SHORTHANDS.get(text, text).split()
        either = not day.startswith("*") and not weekday.startswith("*")
        weekdays = _weekday_names(weekday)
        trigger = OrTrigger(
            [
                CronTrigger(
                    minute=minute,
                    hour=hour,
                    day=days,
                    month=month,
                    day_of_week=names,
                    timezone=ZoneInfo(zone),
                )
                for days, names in ([(day, "*"), ("*", weekdays)] if either else [(day, weekdays)])
            ]
        )
    except ValueError:
        raise ValueError(
            f"{expression!r} is not cron; give minute, hour, day, month and weekday, as in '30 6 * * *'"
        ) from None
    if trigger.get_next_fire_time(None, datetime.now(UTC)) is None:
        raise ValueError(f"{expression!r} names a day that never comes")
    return trigger


def _weekday_names(field: str) -> str:
    for number, name in enumerate(_WEEKDAYS):
        field = field.replace(name, str(number))
    days: set[int] = set()
    for item in field.replace("*", "0-6").split(","):
        if not (match := re.fullmatch(r"([0-7])(?:-([0-7]))?(?:/(\d+))?", item)):
            raise ValueError(item)
        first, last = int(match[1]), int(match[2] or (7 if match[3] else match[1]))
        # A range may run through Sunday, as in fri-mon.
        days.update(day % 7 for day in range(first, last + (8 if last < first else 1), int(match[3] or 1)))
    return ",".join(_WEEKDAYS[day] for day in sorted(days))
