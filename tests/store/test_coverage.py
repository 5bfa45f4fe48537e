from datetime import date, timedelta

import numpy as np
import pytest
from aucwatch.models.ledger import StoredDay
from aucwatch.pipeline.coverage import has_expired_in_part, is_partial

START = date(2026, 3, 2)  # a Monday
EVENING_PEAK = [2, 1, 0.5, 0.2, 0.2, 0.3, 1, 3, 4, 5, 5, 5, 6, 5, 5, 5, 5, 6, 7, 8, 10, 10, 7, 4]


def only(hours, rows=1000):
    return [rows if hour in hours else 0 for hour in range(24)]


def judge(days):
    stored = {}
    for number, hours in enumerate(days):
        day = START + timedelta(number)
        stored[day] = StoredDay(hours, is_partial(day, hours, stored), None, None, day)
    return [each.partial for each in stored.values()]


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
    ("hours", "partial", "expired"),
    [
        (only(range(1, 24)), False, True),
        (only(range(8, 24), rows=900), True, True),
        (only(range(1, 24), rows=900), False, False),
        (only(range(12)), True, False),
        (only(range(24)), False, False),
    ],
)
def test_expiry_is_told_from_a_correction(hours, partial, expired):
    before = StoredDay(only(range(24)), False, None, None, START)
    assert has_expired_in_part(before._replace(hours=hours, partial=partial), before) == expired
