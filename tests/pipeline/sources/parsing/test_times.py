from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.sources.parsing.cells import BadValueError
from aucwatch.pipeline.sources.parsing.times import TimeParser
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pipeline.sources.reading import assert_measures, impressions, put, scored
from tests.pipeline.sources.reading import read as read_source

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
moments = st.lists(st.datetimes(datetime(2001, 1, 1), datetime(2032, 12, 31)), min_size=1, max_size=6)
zones = st.sampled_from(
    ["UTC", "Asia/Shanghai", "America/Los_Angeles", "Asia/Kathmandu", "Australia/Lord_Howe"]
)


def read(values, zone="UTC", naive_zone=None, order=None, near=None, time_format=None):
    clock = TimeParser(zone, naive_zone or zone, order, time_format)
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


@seeded
@given(
    st.lists(st.datetimes(datetime(2020, 1, 1), datetime(2032, 12, 31)), min_size=1, max_size=6),
    st.sampled_from(["Asia/Tokyo", "America/Los_Angeles", "Etc/GMT+8", "Europe/London", "Australia/Sydney"]),
    st.sampled_from(
        ["%F %T.000 {zone}", "%FT%T[{zone}]", "%b %d, %Y %I:%M %p {zone}", "%F %T %Z", "%a %b %d %T %Z %Y"]
    ),
)
def test_a_time_may_end_in_the_name_of_its_zone(naive, zone, form):
    local = [moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)) for moment in naive]
    texts = [moment.strftime(form.format(zone=zone)) for moment in local]
    assert read(texts) == [(t.date(), t.hour) for t in naive]


def test_one_column_may_name_several_zones_and_an_offset_wins():
    texts = [
        "2026-03-02 05:00:00 Asia/Tokyo",
        "2026-03-01 15:00:00 EST",
        "2026-03-02 04:00:00 +0800 CST",
        "Sun Mar 01 2026 21:00:00 GMT+0100 (Central European Standard Time)",
        "2026-03-01 20:00:00",
    ]
    assert read(texts) == [(date(2026, 3, 1), 20)] * 5


def test_an_ambiguous_abbreviation_is_settled_only_by_the_sources_own_zone():
    texts = ["2026-03-01 20:00:00 CST"]
    assert read(texts, "UTC", "Asia/Shanghai") == [(date(2026, 3, 1), 12)]
    assert read(texts, "UTC", "America/Chicago") == [(date(2026, 3, 2), 2)]
    assert read(texts, "Asia/Shanghai") == [(date(2026, 3, 1), 20)]
    assert read(["2026-03-01 20:00:00 PST"], "Asia/Manila") == [(date(2026, 3, 1), 20)]
    for text in (*texts, "2026-03-01 20:00:00 IST", "2026-03-01 20:00:00 Mars/Olympus"):
        with pytest.raises(BadValueError, match="naive_timezone"):
            read([text], "America/New_York")


@pytest.mark.parametrize("kind", [pa.uint16(), pa.int16(), pa.int32(), pa.float64(), pa.string()])
def test_a_small_number_counts_days_since_1970(kind):
    assert read(pa.array([20513, 0]).cast(kind), "America/New_York") == [(date(2026, 3, 1), None), None]


def test_a_decimal_time_keeps_its_digits():
    for scale in (0, 10, 18):
        column = pa.array([Decimal(20260301), Decimal(0)], pa.decimal128(38, scale))
        assert read(column) == [(date(2026, 3, 1), None), None]


@seeded
@given(
    moments,
    st.sampled_from(
        [
            "%y%m%d%H",
            "%d%m%Y%H%M",
            "%Y%j%H",
            "%m/%d/%y %I:%M %p",
            "%d/%b/%Y:%T",
            "%A %-d. %B %Y, %Hh",
            "%F_%H.%f",
        ]
    ),
)
def test_time_format_agrees_with_strftime(naive, time_format):
    naive = [*naive, datetime(2026, 3, 1, 12)]
    texts = [moment.strftime(time_format) for moment in naive]
    expected = [(t.date(), t.hour) for t in naive]
    assert read([*texts, " ", None], time_format=time_format) == [*expected, None, None]
    if texts[0].isdigit():
        for number in (int, float, lambda text: f"{int(text)}.0"):
            assert read([*map(number, texts), number("0")], time_format=time_format) == [*expected, None]


def test_time_format_may_give_a_date_a_zone_or_epoch_seconds():
    assert read([260301], time_format="%y%m%d") == [(date(2026, 3, 1), None)]
    assert read([26030100], time_format="%y%m%d%H") == [(date(2026, 3, 1), 0)]
    assert read(["1/3/26 5 +0900"], time_format="%d/%m/%y %H %z") == [(date(2026, 2, 28), 20)]
    assert read(["JST 260301 05"], time_format="%Z %y%m%d %H") == [(date(2026, 2, 28), 20)]
    assert read(["1403010000"], time_format="%s") == [(date(2014, 6, 17), 13)]
    assert read([date(2026, 3, 1)], time_format="%y%m%d") == [(date(2026, 3, 1), None)]


@pytest.mark.parametrize(
    "numbers",
    [
        [26030100],
        [260301],
        [1403010000],
        ["1403010000", "1403012300"],
        [1903010000 + 100 * n for n in range(24)],
    ],
)
def test_digits_with_two_readings_are_not_guessed(numbers):
    with pytest.raises(BadValueError, match="time_format"):
        read(numbers)


def test_epoch_seconds_that_spell_a_time_by_chance_are_still_read():
    assert read([1803081600]) == [(date(2027, 2, 20), 0)]
    assert read([1403010000, 1403010099])[0] == (date(2014, 6, 17), 13)
    assert read([1403010000], near=date(2014, 6, 17)) == [(date(2014, 6, 17), 13)]


@pytest.mark.parametrize(
    ("time_format", "cause"),
    [
        ("yyyyMMdd", "needs a year"),
        ("%Y%M%d", "needs a year, a month"),
        ("%Y%m%d%H%m", "%m twice"),
        ("%Y%m%d%Q", "cannot use %Q"),
        ("%Y%m%d%", "cannot use %"),
        ("%F %I", "%I and %p"),
        ("%y%m%d%H", "does not follow"),
        ("%y%d%m", "does not follow"),
    ],
)
def test_a_wrong_time_format_is_explained(time_format, cause):
    with pytest.raises(BadValueError, match=cause):
        read(["260331"], time_format=time_format)


@pytest.mark.parametrize(
    "cell", ["u-7734", "7734", 7734, 20267734, "7/7/2034 25:34", "7/3/2034", "2034-07-07 07:34 U7734"]
)
def test_a_refused_time_is_the_example_and_not_in_the_message(cell):
    with pytest.raises(BadValueError) as refusal:
        read([cell])
    assert "34" not in str(refusal.value)
    assert str(refusal.value.example) == str(cell)


def test_row_groups_are_not_skipped_by_digits_that_start_with_the_day(tmp_path):
    rows = impressions(days=3).assign(time=lambda rows: rows["time"] + timedelta(18))
    written = rows.assign(time=rows["time"].dt.strftime("%d%m%Y%H").astype(int))
    first = rows["time"] < "2026-03-30 12:00Z"
    put(tmp_path, "2026-03-30.parquet", written[first])
    put(tmp_path, "2026-03-31.parquet", written[~first & (rows.index % 2 == 0)])
    put(tmp_path, "2026-04-01.parquet", written[~first & (rows.index % 2 == 1)])
    toml = scored("{date}.parquet", 'time_format = "%d%m%Y%H"\nnearby_days = 2')
    assert_measures(read_source(tmp_path, toml), rows)


def test_a_duration_named_time_is_not_days_since_1970(tmp_path):
    rows = impressions(50).assign(time=range(20000, 20050))
    put(tmp_path, "log.csv", rows)
    with pytest.raises(InputError, match="column 'time': holds a number that is not a date"):
        read_source(tmp_path, scored("log.csv"))
    put(tmp_path, "log.csv", rows.rename(columns={"time": "day"}))
    assert len(read_source(tmp_path, scored("log.csv"))) == 50
