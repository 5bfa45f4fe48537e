"""A joined day is final only when its label log is whole, and it outlives that log."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from tests.site import LOG, Site, day, log_rows

PLACES = {
    "daily files": 'path = "orders/{date}.csv"',
    "one file": 'path = "orders.csv"',
    "daily query": 'url = "sqlite:///orders.db", query = "select * from orders where date(paid) = :date"',
}


def with_orders(folder, place="one file", more=""):
    """Six days, each with 100 orders as its impressions come and 50 more a day later."""
    join = f'join.conversion = {{ {PLACES[place]}, on = "request", time = "paid", window_days = 2{more} }}'
    site, orders = Site(folder, LOG + join), []
    for number in range(1, 7):
        rows = log_rows(number).assign(request=range(number * 10_000, number * 10_000 + 1200), click=1)
        site.write(f"logs/{day(number)}.csv", rows.drop(columns="conversion"))
        paid = rows["time"][:150] + pd.to_timedelta([0] * 100 + [1] * 50, "D")
        orders.append(
            pd.DataFrame({"request": rows["request"][:150], "paid": paid.astype(str), "status": "paid"})
        )
    return site, pd.concat(orders, ignore_index=True)


def deliver(site, place, orders):
    if place == "one file":
        site.write("orders.csv", orders)
    elif place == "daily query":
        with closing(sqlite3.connect(site.folder / "orders.db")) as conn:
            orders.to_sql("orders", conn, index=False, if_exists="replace")
    else:
        for path in site.folder.glob("orders/*.csv"):
            path.unlink()
        for key, rows in orders.groupby(orders["paid"].str[:10]):
            site.write(f"orders/{key}.csv", rows)


def final_days(site):
    rows = site.read("online", task="cvr").query("not provisional")
    assert set(rows.groupby("day")["events"].sum()) <= {150}
    assert not site.read("online", task="ctr")["provisional"].any()
    return sorted({stamp.day for stamp in rows["day"]})


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("lost", "final"),
    [([4], [1, 5]), ([1, 2], [3, 4, 5]), ([5, 6, 7], [1, 2])],
    ids=["hole", "late", "stopped"],
)
def test_days_that_a_gap_in_the_label_log_touches_are_not_final(tmp_path, place, lost, final):
    site, orders = with_orders(tmp_path, place)
    deliver(site, place, orders[~orders["paid"].str[:10].isin([str(day(number)) for number in lost])])
    site.run(today=12)
    assert final_days(site) == final
    assert {number for number, status in site.statuses().items() if status == "ok"} == set(final)
    deliver(site, place, orders)
    site.run(today=12)
    assert final_days(site) == [1, 2, 3, 4, 5]


def test_a_label_file_that_begins_or_ends_within_a_day_leaves_it_provisional(tmp_path):
    site, orders = with_orders(tmp_path)
    deliver(site, "one file", orders[orders["paid"].between("2026-03-01 14:00", "2026-03-06 10:00")])
    site.run(today=30)
    assert final_days(site) == [2, 3]


def test_a_label_log_that_stops_raises_an_alert(tmp_path):
    site, orders = with_orders(tmp_path, "daily files")
    deliver(site, "daily files", orders[orders["paid"] < str(day(5))])
    site.run(today=7)
    (alert,) = site.open_alerts("missing_data")
    assert "from 2026-03-05 to 2026-03-06: the log of join.conversion" in alert["summary"]
    deliver(site, "daily files", orders)
    site.run(today=7)
    assert not site.open_alerts("missing_data")


def test_a_log_that_is_said_to_be_complete_has_no_gaps(tmp_path):
    site, orders = with_orders(tmp_path, more=", complete = true")
    deliver(site, "one file", orders)
    site.run(today=30)
    assert final_days(site) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("place", ["one file", "daily files"])
@pytest.mark.parametrize("first_held", [4, 9])
def test_conversions_outlive_their_label_log(tmp_path, place, first_held):
    site, orders = with_orders(tmp_path, place)
    deliver(site, place, orders)
    site.run(today=30)
    deliver(site, place, orders[orders["paid"] >= str(day(first_held))])
    for force in (False, True):
        assert site.run(today=30, force=force).failures == []
        assert set(site.by_day("events", "cvr").values()) == {150}
        assert final_days(site) == [1, 2, 3, 4, 5]
    assert site.statuses()[3] == "kept"


def test_a_refund_lowers_its_day_and_a_removed_row_has_to_be_accepted(tmp_path):
    site, orders = with_orders(tmp_path, more=', exclude = { status = "refunded" }')
    deliver(site, "one file", orders)
    site.run(today=30)
    orders.loc[5, "status"] = "refunded"
    deliver(site, "one file", orders.drop(index=755))
    site.run(today=30)
    assert site.by_day("events", "cvr") == {1: 149, 2: 150, 3: 150, 4: 150, 5: 150, 6: 150}
    site.run(today=30, accept="serving")
    assert site.by_day("events", "cvr")[6] == 149


def test_days_before_a_label_file_begins_have_no_conversions_rather_than_zero(tmp_path):
    site, orders = with_orders(tmp_path)
    deliver(site, "one file", orders[orders["paid"] >= str(day(4))])
    site.run(today=30)
    assert min(site.by_day("events", "cvr")) == 2


@pytest.mark.parametrize("stored_before", [False, True])
def test_keys_that_match_nothing_fail_and_are_no_rate_of_zero(tmp_path, stored_before):
    site, orders = with_orders(tmp_path)
    if stored_before:
        deliver(site, "one file", orders)
        site.run(today=30)
    deliver(site, "one file", orders.assign(request="R" + orders["request"].astype(str)))
    assert "none of 100 events matches" in site.run(today=30).failures[0]
    assert list(site.by_day("events", "cvr").values()) == [150] * 6 * stored_before
    assert list(site.by_day("trials").values()) == [1200] * 6


def test_a_settled_day_still_follows_its_files_when_its_labels_come_from_a_query(tmp_path):
    site, orders = with_orders(tmp_path, "daily query")
    deliver(site, "daily query", orders)
    site.run(today=40)
    path = tmp_path / f"logs/{day(2)}.csv"
    late = log_rows(2, rows=100, seed=1).assign(request=range(100)).drop(columns="conversion")
    site.write(path.relative_to(tmp_path), pd.concat([pd.read_csv(path), late]))
    site.run(today=40)
    assert site.by_day("trials")[2] == 1300


def test_a_label_file_with_only_a_header_is_a_gap(tmp_path):
    site, orders = with_orders(tmp_path, "daily files")
    deliver(site, "daily files", orders)
    site.write(f"orders/{day(4)}.csv", orders[:0])
    site.run(today=30)
    assert final_days(site) == [1, 5]


def test_a_new_exclude_does_not_hide_that_a_label_file_was_cut(tmp_path):
    site, orders = with_orders(tmp_path, "daily files")
    deliver(site, "daily files", orders)
    site.run(today=30)
    site, orders = with_orders(tmp_path, "daily files", ', exclude = { status = "refunded" }')
    deliver(site, "daily files", orders[40:])
    site.run(today=30)
    assert set(site.by_day("events", "cvr").values()) == {150}
