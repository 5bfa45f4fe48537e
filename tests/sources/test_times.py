from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from aucwatch.pipeline.sources.cells import BadValueError
from aucwatch.pipeline.sources.times import Clock
from hypothesis import given, settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
moments = st.lists(st.datetimes(datetime(2001, 1, 1), datetime(2032, 12, 31)), min_size=1, max_size=6)
zones = st.sampled_from(
    ["UTC", "Asia/Shanghai", "America/Los_Angeles", "Asia/Kathmandu", "Australia/Lord_Howe"]
)


def read(values, zone="UTC", naive_zone=None, order=None, near=None):
    clock = Clock(zone, naive_zone or zone, order)
    times = clock.read(values if isinstance(values, pa.Array) else pa.array(values), near)
    indices, days, hours = clock.days_and_hours(times)
    return [
        None
        if times.blank is not None and times.blank[row]
        else (days[index], None if hours is None else hours[row])
        for row, index in enumerate(indices)
    ]


INSTANTS = [
    lambda t: t,
    lambda t: t.isoformat(),
    lambda t: t.strftime("%Y-%m-%dT%H:%M:%SZ"),
    lambda t: t.strftime("%Y-%m-%d %H:%M:%S.%f UTC"),
    lambda t: t.astimezone(ZoneInfo("Asia/Kolkata")).strftime("%Y/%m/%d %H:%M:%S %z"),
    lambda t: t.astimezone(ZoneInfo("America/St_Johns")).isoformat(" "),
    lambda t: int(t.timestamp()),
    lambda t: float(int(t.timestamp())) + 0.25,
    lambda t: str(int(t.timestamp()) * 1000),
    lambda t: int(t.timestamp()) * 10**6,
    lambda t: f" {int(t.timestamp()) * 10**9 + 500}",
]
WALL_TIMES = [
    lambda t: t,
    lambda t: t.isoformat(),
    lambda t: f"{t.year}/{t.month}/{t.day} {t.hour}:{t.minute:02}",
    lambda t: f"{t.day}.{t.month:02}.{t.year} {t:%H:%M:%S}",
    lambda t: f"{t.year}年{t.month}月{t.day}日 {t.hour}时{t.minute}分",
    lambda t: t.strftime("%b %d, %Y %I:%M:%S %p"),
    lambda t: int(t.strftime("%Y%m%d%H%M%S")),
    lambda t: t.strftime("%Y%m%d%H"),
    lambda t: (t.replace(microsecond=0) - datetime(1899, 12, 30)) / timedelta(1),
]
DATES = [
    lambda d: d,
    str,
    lambda d: int(f"{d:%Y%m%d}"),
    lambda d: f"{d:%Y%m%d}.0",
    lambda d: f"{d.year}/{d.month}/{d.day}",
    lambda d: f"{d.day}.{d.month:02}.{d.year}",
    lambda d: f"{d.year}年{d.month}月{d.day}日",
    lambda d: f"{d:%d-%b-%y}",
    lambda d: f"{d:%A, %B} {d.day}, {d.year}",
    lambda d: str(d).translate(str.maketrans("0123456789", "０１２３４５６７８９")),
    lambda d: (d - date(1899, 12, 30)).days,
]


@seeded
@given(moments, zones, st.sampled_from(INSTANTS))
def test_instants_fall_on_the_local_day_and_hour(naive, zone, written):
    instants = [moment.replace(tzinfo=UTC) for moment in naive]
    local = [instant.astimezone(ZoneInfo(zone)) for instant in instants]
    assert read([written(instant) for instant in instants], zone) == [(t.date(), t.hour) for t in local]


@seeded
@given(moments, zones, st.sampled_from(WALL_TIMES))
def test_naive_times_are_already_local(naive, zone, written):
    naive = [*naive, datetime(2026, 3, 1, 12)]
    assert read([written(moment) for moment in naive], zone) == [(t.date(), t.hour) for t in naive]


@seeded
@given(moments, zones, st.sampled_from(DATES))
def test_dates_stay_on_their_day_and_have_no_hour(naive, zone, written):
    assert read([written(t.date()) for t in naive], zone, "UTC") == [(t.date(), None) for t in naive]


@seeded
@given(moments, st.sampled_from(["dmy", "mdy"]))
def test_slashed_dates_are_read_rightly_or_refused(naive, order):
    texts = [
        f"{t.day}/{t.month}/{t.year}" if order == "dmy" else f"{t.month}/{t.day}/{t.year}" for t in naive
    ]
    expected = [(t.date(), None) for t in naive]
    assert read(texts, order=order) == expected
    if any(t.day > 12 for t in naive) or all(t.day == t.month for t in naive):
        assert read(texts) == expected
    else:
        with pytest.raises(BadValueError, match="date_order"):
            read(texts)


def test_every_quarter_hour_around_a_clock_change_is_placed_rightly():
    for zone, day in [("America/Sao_Paulo", "2018-11-03"), ("Europe/Berlin", "2026-10-24")]:
        seconds = np.datetime64(day, "s").astype(int) + np.arange(300) * 900
        local = [datetime.fromtimestamp(second, ZoneInfo(zone)) for second in seconds]
        assert read(seconds, zone) == [(t.date(), t.hour) for t in local]


def test_naive_times_may_be_in_another_zone():
    assert read(["2026-03-01 20:00"], "Asia/Shanghai", "UTC") == [(date(2026, 3, 2), 4)]


@pytest.mark.parametrize("midnight", [datetime(2026, 3, 2), "2026-03-02 00:00:00", "2026/3/2 0:00"])
def test_midnight_is_a_date_unless_it_is_in_another_zone(midnight):
    assert read([midnight], "America/New_York") == [(date(2026, 3, 2), None)]
    assert read([midnight], "America/New_York", "UTC") == [(date(2026, 3, 1), 19)]


def test_the_date_in_the_path_settles_day_and_month():
    assert read(["01/03/2026"], near=date(2026, 3, 1)) == [(date(2026, 3, 1), None)]


def test_a_two_digit_year_is_not_guessed():
    with pytest.raises(BadValueError, match="date_order"):
        read(["26/3/12"])


def test_one_column_may_mix_forms_and_blanks():
    values = ["1772395200", "1772395200000", "2026-03-02 04:00", "2026-03-01T20:00:00Z", "", None, "0"]
    assert read(values, "Asia/Shanghai") == [(date(2026, 3, 2), 4)] * 4 + [None] * 3


@pytest.mark.parametrize(
    "values",
    [
        ["soon"],
        ["2026-02-30"],
        [20261301],
        [17],
        ["2026-03-01 25:00"],
        ["13/1/2026", "1/13/2026"],
        [True],
        [date(9999, 1, 1)],
        pa.array([1.7e9], pa.float32()),
    ],
)
def test_what_is_no_time_is_refused(values):
    with pytest.raises(BadValueError):
        read(values)
