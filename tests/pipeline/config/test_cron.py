from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from aucwatch.pipeline.config.cron import cron_trigger


def times(expression, after, count, pattern, zone="UTC"):
    trigger, now, found = cron_trigger(expression, zone), datetime.fromisoformat(after), []
    for _ in range(count):
        now = trigger.get_next_fire_time(None, now)
        found.append(now.astimezone(ZoneInfo(zone)).strftime(pattern))
    return " ".join(found)


@pytest.mark.parametrize(
    ("expression", "pattern", "expected"),
    [
        ("0 6 1 jan-dec/3 *", "%b", "Apr Jul Oct Jan"),
        ("0 6 1 FEB-nov/4,dec *", "%b", "Jun Oct Dec Feb"),
        ("0 6 1 feb-6/2 *", "%b", "Apr Jun Feb Apr"),
        ("0 6 1 sep/2 *", "%b", "Sep Nov Sep Nov"),
        ("0 6 * * mon-fri/2", "%a", "Wed Fri Mon Wed"),
        ("0 6 * * fri-tue/2", "%a", "Tue Fri Sun Tue"),
        ("0 6 * * wed,sat-sun", "%a", "Wed Sat Sun Wed"),
        ("0 6 * * 7-1", "%a", "Sun Mon Sun Mon"),
        ("0 6 */10 * sat", "%d%b", "21Mar 11Apr 11Jul 01Aug"),
        ("0 6 29 feb *", "%Y", "2028 2032 2036 2040"),
        ("0 1-23/9 * * *", "%H", "01 10 19 01"),
    ],
)
def test_names_ranges_and_steps_combine(expression, pattern, expected):
    assert times(expression, "2026-03-03T00:00Z", 4, pattern) == expected


@pytest.mark.parametrize(
    "expression",
    ["0 6 30 feb *", "0 6 * * fri-mon/0", "0 6 * * monday", "0 0 6 * * *", "0 6 * dec-jan *", "@reboot", ""],
)
def test_what_cron_cannot_run_is_refused(expression):
    with pytest.raises(ValueError, match="is not cron"):
        cron_trigger(expression, "UTC")


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("0 0 * * *", "2026-03-07T12:00Z", "08T00:00-0500 09T00:00-0400 10T00:00-0400"),
        ("30 2 * * *", "2026-03-07T12:00Z", "08T03:00-0400 09T02:30-0400 10T02:30-0400"),
        ("30 1 * * *", "2026-10-31T12:00Z", "01T01:30-0400 02T01:30-0500 03T01:30-0500"),
        ("30 1 * * *", "2026-11-01T01:10-05:00", "02T01:30-0500 03T01:30-0500 04T01:30-0500"),
    ],
)
def test_each_day_has_one_run_when_the_clocks_change(expression, after, expected):
    assert times(expression, after, 3, "%dT%H:%M%z", "America/New_York") == expected
