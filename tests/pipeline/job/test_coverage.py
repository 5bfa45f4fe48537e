from datetime import date, timedelta

import numpy as np
import pytest
from aucwatch.models.ledger import StoredDay
from aucwatch.pipeline.job.coverage import is_partial

START = date(2026, 3, 2)  # a Monday
EVENING_PEAK = [2, 1, 0.5, 0.2, 0.2, 0.3, 1, 3, 4, 5, 5, 5, 6, 5, 5, 5, 5, 6, 7, 8, 10, 10, 7, 4]


def only(hours, rows=1000):
    return [rows if hour in hours else 0 for hour in range(24)]


def judge(days):
    stored = {}
    for number, hours in enumerate(days):
        day = START + timedelta(number)
        this = StoredDay(day + timedelta(1), hours)
        stored[day] = this._replace(partial=is_partial(day, this, stored))
    return [each.partial for each in stored.values()]


def judge_sizes(days):
    """Each day is its traffic by line, with dates and no times."""
    stored = {
        START + timedelta(number): StoredDay(START, fingerprint="read", manifest={"traffic": traffic})
        for number, traffic in enumerate(days)
    }
    return [number for number, (day, this) in enumerate(stored.items()) if is_partial(day, this, stored)]


@pytest.mark.parametrize(
    ("hours", "partial"),
    [
        (only(range(24)), False),
        (only(range(8, 24)), True),
        (only(range(22)), True),
        (only(set(range(24)) - {2}), False),  # the clocks went forward
        (only([0]), False),  # dates without times
        (only([3, 15], rows=4), False),
        (None, False),
    ],
)
def test_a_first_day_is_judged_against_even_hours(hours, partial):
    assert judge([hours]) == [partial]


def test_a_gap_counts_by_the_traffic_that_its_hours_usually_have():
    usual = [round(share * 1000) for share in EVENING_PEAK]
    night_gap, peak_gap = [*usual[:2], 0, 0, 0, 0, *usual[6:]], [*usual[:20], 0, *usual[21:]]
    assert judge([usual, night_gap, peak_gap]) == [False, False, True]


def test_a_few_stragglers_do_not_make_a_day_whole():
    cut_short = [*only(range(24))[:12], *[3] * 12]
    assert judge([only(range(24)), cut_short, only([0], rows=3)]) == [False, True, True]


def test_a_business_that_shuts_at_night_has_whole_days_from_its_second():
    open_hours = only(range(9, 18))
    assert judge([open_hours] * 3 + [only(range(9, 13))]) == [True, False, False, True]


def test_short_sundays_are_learnt():
    week = [only(range(24))] * 6 + [only(range(14))]
    assert judge(week * 4)[6::7] == [True, True, False, False]


@pytest.mark.parametrize("rows", [10, 100, 1000, 10_000])
def test_chance_gaps_in_small_bursty_logs_are_not_partial(rows):
    rng = np.random.default_rng(rows)
    shares = np.array(EVENING_PEAK) / sum(EVENING_PEAK)
    days = [(5 * rng.multinomial(rows // 5, shares)).tolist() for _ in range(200)]
    assert sum(judge(days)[1:]) == 0


@pytest.mark.parametrize(
    ("sizes", "thin"),
    [
        ([1000, 1050, 980, 250, 1000], [3]),
        ([250, 1050, 980, 1000], [0]),
        ([1000, 1000, 1000, 600], []),
        ([1000, 250], []),  # one day does not show what is usual
        ([12, 9, 11, 3], []),  # by chance
        ([1000] * 5 + [300] * 2 + [1000] * 5 + [300] * 2, [5, 6]),  # weekends are learnt
        ([1000] * 10 + [200] * 6, [10, 11, 12]),  # and so is a lasting fall
    ],
)
def test_a_day_far_below_the_usual_size_is_partial(sizes, thin):
    assert judge_sizes([{"feed": size} for size in sizes]) == thin


def test_a_line_that_is_absent_does_not_make_the_others_partial():
    assert judge_sizes([{"feed": 9000, "ads": 1000}] * 4 + [{"ads": 1000}, {"ads": 250, "feed": 2250}]) == [5]


@pytest.mark.parametrize("seed", range(3))
def test_ordinary_swings_in_traffic_are_not_partial(seed):
    rng = np.random.default_rng(seed)
    weekly = np.resize([1, 1, 1, 1, 0.9, 0.65, 0.7], 365)
    level = np.exp(np.cumsum(rng.normal(0, 0.03, 365)) + rng.normal(0, 0.1, 365))
    assert judge_sizes([{"feed": int(size)} for size in rng.poisson(5000 * weekly * level)]) == []
