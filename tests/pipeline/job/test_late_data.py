import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from tests.site import REPORT, Site, day, report_rows

DAILY = '[[online]]\nname = "report"\npath = "{date}/report.csv"\n'
QUERY = """
[[online]]
url = "sqlite:///%s"
query = "select * from report where time = :date"
reread_days = 2
start = 2026-03-01
"""


def deliver(site, *numbers):
    for number in numbers:
        site.write(f"{day(number)}/report.csv", report_rows([number]))


def fill(warehouse, *parts):
    with closing(sqlite3.connect(warehouse)) as conn:
        pd.concat(parts).astype({"time": str}).to_sql("report", conn, index=False, if_exists="replace")


def test_a_late_day_is_awaited_then_missing_then_stored(tmp_path):
    site = Site(tmp_path, "deadline_hours = 30\n" + DAILY)
    deliver(site, 1, 2)
    assert not site.run(today=3).awaited

    result = site.run(today=4)
    assert (result.awaited, result.missing, result.failures) == (True, False, [])
    assert not site.open_alerts("missing_data")

    deliver(site, 4)
    assert site.run(today=5).missing
    site.run(today=5, first=day(1), last=day(1))
    assert len(site.open_alerts("missing_data")) == 1

    deliver(site, 3)
    assert site.run(today=5).stored == {"report": [day(3)]}
    assert not site.open_alerts("missing_data")


def test_a_day_is_not_read_before_its_marker(tmp_path):
    site = Site(tmp_path, DAILY + 'marker = "_SUCCESS"')
    deliver(site, 1)
    assert site.run(today=2).stored == {"report": []}
    assert "_SUCCESS" in site.open_alerts("missing_data")[0]["summary"]
    (tmp_path / str(day(1)) / "_SUCCESS").touch()
    assert site.run(today=2).stored == {"report": [day(1)]}
    assert not site.open_alerts("missing_data")


def test_a_source_that_stays_silent_stays_missing(tmp_path):
    site = Site(tmp_path, DAILY)
    deliver(site, 1, 2)
    for today in (3, 4, 40, 41):
        assert site.run(today=today, force=True).missing == (today > 3)


def test_a_source_that_stopped_during_a_long_downtime_is_missing(tmp_path):
    site = Site(tmp_path, DAILY)
    deliver(site, 1)
    site.run(today=2)
    deliver(site, 2)
    assert site.run(today=20).missing


def test_old_logs_loaded_once_are_missing_only_what_other_sources_have(tmp_path):
    site = Site(tmp_path, DAILY)
    deliver(site, 1, 2)
    assert not site.run(today=90).missing
    site.configure(DAILY + '[[online]]\nname = "other"\npath = "other.csv"')
    site.write("other.csv", report_rows([1, 2, 3], model="din"))
    assert site.run(today=90).missing


def test_a_backfill_by_date_does_not_miss_the_days_after_it(tmp_path):
    site = Site(tmp_path, DAILY)
    deliver(site, 1, 2, 3)
    assert not site.run(today=4, first=day(1), last=day(1)).missing


@pytest.mark.parametrize(
    ("held", "quiet", "missing"), [([1, 8, 15], 22, 23), ([n for n in range(2, 21) if n % 7 > 1], 23, 24)]
)
def test_a_source_that_skips_days_as_a_rule_is_late_only_when_it_breaks_the_rule(
    tmp_path, held, quiet, missing
):
    site = Site(tmp_path, REPORT)
    site.write("report.csv", report_rows(held))
    assert not site.run(today=quiet).missing
    assert site.run(today=missing).missing


def test_a_source_can_do_without_a_deadline(tmp_path):
    site = Site(tmp_path, DAILY + "deadline_hours = inf")
    deliver(site, 1)
    result = site.run(today=5)
    assert (result.awaited, result.missing) == (False, False)


def test_a_query_is_asked_again_until_its_days_settle_or_its_settings_change(tmp_path):
    warehouse = tmp_path / "warehouse.db"
    site = Site(tmp_path, "conversion_days = 0\n" + QUERY % warehouse)

    fill(warehouse, report_rows(range(1, 6)))
    site.run(today=6)
    fill(warehouse, report_rows(range(1, 6), clicks=600), report_rows(range(6, 23)))
    assert site.run(today=23).stored == {"online": [day(number) for number in range(4, 23)]}
    assert site.run(today=23).stored == {"online": []}

    site.configure("conversion_days = 0\n" + QUERY % warehouse + 'rename = { model = { dnn = "wide" } }')
    site.run(today=23)
    assert set(site.read("online")["model"]) == {"wide"}


def test_a_querys_day_is_final_only_once_it_was_read_mature(store_url, tmp_path):
    warehouse = tmp_path / "warehouse.db"
    site = Site(tmp_path, QUERY % warehouse, store_url)
    fill(warehouse, report_rows([1]))
    site.run(today=2)
    site.run(today=6, first=day(5), last=day(5))
    assert set(site.read("online").query("provisional")["task"]) == {"cvr", "ctcvr"}
    site.run(today=6)
    assert not site.read("online")["provisional"].any()


def test_old_days_that_a_query_lacked_are_asked_for_again_by_date_or_in_another_database(tmp_path):
    staging, warehouse = tmp_path / "staging.db", tmp_path / "warehouse.db"
    site = Site(tmp_path, QUERY % staging)
    fill(staging, report_rows([17]))
    site.run(today=18)
    fill(staging, report_rows([1, 17]))
    assert site.run(today=18, first=day(1), last=day(1)).stored == {"online": [day(1)]}
    fill(warehouse, report_rows([1, 2, 17]))
    site.configure(QUERY % warehouse)
    assert site.run(today=18).stored == {"online": [day(2)]}
