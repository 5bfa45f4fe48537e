"""What is left of an expired day never replaces it, and a correction always does."""

import pandas as pd
import pytest

from tests.store.site import LOG, Site, day, log_rows

JOIN = 'join.conversion = {{ path = "{}", on = "request", time = "paid", window_days = 2 }}'


def by_day(site, column, task):
    return site.read("online", task=task).groupby("day")[column].sum().tolist()


def with_orders(folder, path):
    """Four days, each with 100 orders at its end and 50 more a day later."""
    site, orders = Site(folder, LOG + JOIN.format(path)), []
    for number in range(1, 5):
        rows = log_rows(number).assign(request=range(number * 10_000, number * 10_000 + 1200), click=1)
        site.write(f"logs/{day(number)}.csv", rows.drop(columns="conversion"))
        paid = [f"{day(number)} 23:59:00"] * 100 + [f"{day(number + 1)} 12:00:00"] * 50
        orders.append(pd.DataFrame({"request": rows["request"][:150], "paid": paid}))
    return site, pd.concat(orders, ignore_index=True)


def test_a_removed_part_file_is_expiry_on_the_oldest_day_and_a_correction_on_others(tmp_path, caplog):
    site = Site(tmp_path, LOG.replace("{date}.csv", "{date}/*.csv"))
    parts = {
        (number, part): site.write(f"logs/{day(number)}/{part}.csv", log_rows(number, seed=part))
        for number in (1, 2, 3)
        for part in (0, 1)
    }
    site.run(today=30)
    parts[1, 0].unlink()
    parts[2, 0].unlink()
    for force in (False, True):
        assert site.run(today=30, force=force).failures == []
        assert by_day(site, "trials", "ctr") == [2400, 1200, 2400]
    assert "aucwatch forget --source serving --date 2026-03-01" in caplog.text
    site.write(f"logs/{day(1)}/1.csv", log_rows(1, rows=1000))
    site.run(today=30)
    assert by_day(site, "trials", "ctr") == [1000, 1200, 2400]


def test_conversions_outlive_a_rolling_label_file_but_follow_refunds(tmp_path):
    site, orders = with_orders(tmp_path, "orders.csv")
    site.write("orders.csv", orders)
    site.run(today=30)
    site.write("orders.csv", orders.drop(index=[5, 455]))
    site.run(today=30)
    assert by_day(site, "events", "cvr") == [149, 150, 150, 149]
    site.write("orders.csv", orders[orders["paid"] >= str(day(4))])
    for force in (False, True):
        assert site.run(today=30, force=force).failures == []
        assert by_day(site, "events", "cvr") == [149, 150, 150, 150]


def test_days_before_a_label_file_begins_have_no_conversions_rather_than_zero(tmp_path):
    site, orders = with_orders(tmp_path, "orders.csv")
    site.write("orders.csv", orders[orders["paid"] >= str(day(4))])
    site.run(today=30)
    assert site.read("online", task="cvr")["day"].min().day == 2


def test_conversions_outlive_a_label_file_from_the_middle(tmp_path):
    site, orders = with_orders(tmp_path, "orders/{date}.csv")
    files = [site.write(f"orders/{key}.csv", rows) for key, rows in orders.groupby(orders["paid"].str[:10])]
    site.run(today=30)
    files[2].unlink()
    site.run(today=30)
    assert by_day(site, "events", "cvr") == [150] * 4


@pytest.mark.parametrize("stored_before", [False, True])
def test_keys_that_match_nothing_fail_and_are_no_rate_of_zero(tmp_path, stored_before):
    site, orders = with_orders(tmp_path, "orders.csv")
    if stored_before:
        site.write("orders.csv", orders)
        site.run(today=30)
    site.write("orders.csv", orders.assign(request="R" + orders["request"].astype(str)))
    assert "none of 100 events matches" in site.run(today=30).failures[0]
    assert by_day(site, "events", "cvr") == [150] * 4 * stored_before
    assert by_day(site, "trials", "ctr") == [1200] * 4


def test_a_new_time_zone_is_not_taken_for_lost_hours(tmp_path):
    site = Site(tmp_path, LOG)
    site.log(1, 2, 3)
    site.run(today=30)
    site.configure(f'timezone = "Asia/Shanghai"\n{LOG}naive_timezone = "UTC"')
    site.run(today=30)
    assert sum(by_day(site, "trials", "ctr")) == 3600
