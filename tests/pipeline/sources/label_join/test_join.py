from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.sources.label_join import label_log
from aucwatch.pipeline.sources.label_join.event_index import EventIndex
from aucwatch.pipeline.sources.label_join.matches import match_rates

from tests.command import aucwatch, show
from tests.pipeline.sources.reading import by_utc_date, cells, impressions, put, read, scored

ROWS = impressions(1200, days=3).assign(business_line="feed", model="a")
JOIN = 'join.conversion = {{ path = "{}", on = "request_id", time = "paid_at", window_days = 2 }}'


def orders():
    """Some early, some late, some repeated, and some of no impression."""
    random = np.random.default_rng(1)
    bought = ROWS[ROWS["click"] == 1].sample(300, replace=True, random_state=1)
    paid = bought["time"] + pd.to_timedelta(random.integers(-3600, 3 * 86400, len(bought)), "s")
    ids = bought["request_id"].where(random.random(len(bought)) > 0.1, bought["request_id"] + 10**6)
    return pd.DataFrame({"request_id": ids, "paid_at": paid}).reset_index(drop=True)


def conversions(days):
    return {day: events for (day, *_), (events,) in cells(days, "online", "events", task="ctcvr").items()}


@pytest.mark.parametrize("zone", ["UTC", "Asia/Shanghai", "America/Los_Angeles"])
@pytest.mark.parametrize("dated", [(True, True), (True, False), (False, True), (False, False)])
def test_events_in_the_window_are_credited_once_to_the_impressions_day(tmp_path, monkeypatch, zone, dated):
    if zone != "UTC":
        monkeypatch.setattr(label_log, "_MOST_EVENTS_UNSIFTED", 60)
    events = orders()
    paths = [
        "log/{date}.parquet" if dated[0] else "log.parquet",
        "orders/{date}.csv" if dated[1] else "orders.csv",
    ]
    for path, rows, column in zip(paths, [ROWS, events], ["time", "paid_at"], strict=True):
        by_utc_date(tmp_path, path, rows, column) if "{" in path else put(tmp_path, path, rows)
    days = read(tmp_path, scored(paths[0], JOIN.format(paths[1]), f'timezone = "{zone}"'))

    pairs = events.merge(ROWS, how="left")
    pairs["matched"] = (pairs["paid_at"] - pairs["time"]).between(timedelta(0), timedelta(2))
    credited = pairs[pairs["matched"]].drop_duplicates("request_id")
    assert (
        conversions(days) == credited["time"].dt.tz_convert(zone).dt.date.astype(str).value_counts().to_dict()
    )
    pairs["day"] = pairs["paid_at"].dt.tz_convert(zone).dt.date
    expected = pairs.groupby(["day", "request_id"])["matched"].any().groupby("day").mean()
    rates = match_rates({day.day: day.label_matches for day in days})
    assert {day: rate["conversion"] for day, rate in rates.items()} == pytest.approx(
        {day.day: expected[day.day] for day in days}
    )


def test_clicks_join_on_several_columns_without_times(tmp_path):
    rows = ROWS.assign(request_id=ROWS["request_id"] // 4, item=ROWS["request_id"] % 4)
    put(tmp_path, "log.parquet", rows.drop(columns="click"))
    clicks = rows[rows["click"] == 1][["request_id", "item"]].set_axis(["rid", "sku"], axis=1).assign(bot=0)
    put(
        tmp_path,
        "clicks.csv",
        pd.concat([clicks, rows[["request_id", "item"]].set_axis(["rid", "sku"], axis=1).assign(bot=1)]),
    )
    setting = (
        'join.click = { path = "clicks.csv", on = { request_id = "rid", item = "sku" }, exclude.bot = 1 }'
    )
    joined = read(tmp_path, scored("log.parquet", setting))
    put(tmp_path, "log.parquet", rows)
    assert cells(joined, "offline", "auc") == cells(read(tmp_path, scored("log.parquet")), "offline", "auc")
    assert {
        rate["click"] for rate in match_rates({day.day: day.label_matches for day in joined}).values()
    } == {1}


def test_blank_keys_match_nothing_and_dates_alone_count_whole_days(tmp_path):
    put(
        tmp_path,
        "log.csv",
        "time,business_line,model,click,pctr,request_id\n"
        + "".join(f"2026-03-12 23:00,feed,a,1,0.5,{key}\n" for key in ["a", "b", "c", "d", ""]),
    )
    put(
        tmp_path,
        "orders.csv",
        "request_id,paid_at\na,2026-03-12\nb,2026-03-14\nc,2026-03-15\nd,\n,2026-03-12\n",
    )
    assert conversions(read(tmp_path, scored("log.csv", JOIN.format("orders.csv")))) == {"2026-03-12": 2}


def test_a_key_that_names_many_impressions_does_not_inflate_the_rate(tmp_path):
    put(tmp_path, "log.parquet", ROWS[:300].assign(request_id=ROWS["request_id"] // 10))
    put(tmp_path, "orders.csv", "request_id,paid_at\n100,2026-03-13 00:00:01\n")
    (day,) = read(tmp_path, scored("log.parquet", JOIN.format("orders.csv")))
    assert {row["task"] for row in day.online} == {"ctr"}
    assert "does not name one impression" in day.problems[0]


def test_days_before_the_label_log_have_no_conversions_rather_than_zero(tmp_path):
    by_utc_date(tmp_path, "log/{date}.parquet", ROWS)
    put(tmp_path, "orders/2026-03-16.csv", "request_id,paid_at\n1,2026-03-16 01:00\n")
    toml = scored("log/{date}.parquet", JOIN.format("orders/{date}.csv")).replace(
        'ctr = "pctr"', 'ctr = "pctr", cvr = "pctr"'
    )
    found = conversions(read(tmp_path, toml))
    assert [found.get(f"2026-03-{day}") for day in (12, 13, 14)] == [None, None, 0]
    with pytest.raises(InputError, match="no file matches"):
        read(tmp_path, scored("log/{date}.parquet", JOIN.format("typo/{date}.csv")))


def test_a_run_takes_in_late_events_and_keeps_them_when_their_log_expires(tmp_path):
    put(tmp_path, "log/2026-03-12.parquet", ROWS[:300].assign(click=1))
    first = put(
        tmp_path, "orders/2026-03-12.csv", "request_id,paid_at\n1000,2026-03-12 23:00\n7,2026-03-12 23:00\n"
    )
    config = put(tmp_path, "aucwatch.toml", scored("log/{date}.parquet", JOIN.format("orders/{date}.csv")))

    def after_a_run():
        aucwatch("run", config=config)
        return show("online", config=config)[0]["conversions"]

    assert after_a_run() == 1
    assert show("runs", config=config)[0]["match_rate"] == 0.5
    put(tmp_path, "orders/2026-03-13.csv", "request_id,paid_at\n1001,2026-03-13 08:00\n")
    assert after_a_run() == 2
    first.unlink()
    assert after_a_run() == 2


def test_too_many_events_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(label_log, "MAX_JOINED_EVENTS", 10)
    put(tmp_path, "log.parquet", ROWS)
    put(tmp_path, "orders.csv", orders())
    with pytest.raises(InputError, match="too many to join"):
        read(tmp_path, scored("log.parquet", JOIN.format("orders.csv")))


@pytest.mark.parametrize("distinct", [1, 7, 2000])
def test_the_index_agrees_with_a_search_of_every_event(distinct):
    random = np.random.default_rng(distinct)
    pool = random.integers(0, 2**64, distinct * 2, np.uint64)
    keys, seconds = random.choice(pool[:distinct], 3000), random.integers(1, 10**5, 3000).astype(np.uint32)
    wanted, first = random.choice(pool, 2000), random.integers(0, 10**5, 2000)
    last = first + 20 * distinct
    index = EventIndex([(keys[:1000], seconds[:1000]), (keys[1000:], seconds[1000:])])
    rows = index.filter.candidates(wanted)
    starts, ends = index.find(wanted[rows], first[rows], last[rows])
    expected = (wanted[:, None] == keys) & (first[:, None] <= seconds) & (seconds <= last[:, None])
    assert np.bincount(rows, ends - starts, len(wanted)).tolist() == expected.sum(axis=1).tolist()


def test_a_table_of_labels_may_list_the_negatives_too(tmp_path):
    put(tmp_path, "log.parquet", ROWS[:100])
    put(tmp_path, "labels.csv", "request_id,conversion\n1000,1\n1001,0\n1002,\n")
    days = read(
        tmp_path, scored("log.parquet", 'join.conversion = { path = "labels.csv", on = "request_id" }')
    )
    assert conversions(days) == {"2026-03-12": 1}


def test_a_missing_day_of_clicks_is_not_a_day_without_clicks(tmp_path):
    by_utc_date(tmp_path, "log/{date}.parquet", ROWS.drop(columns="click"))
    by_utc_date(tmp_path, "clicks/{date}.csv", ROWS[ROWS["click"] == 1][["request_id", "time"]])
    (tmp_path / "clicks/2026-03-13.csv").unlink()
    with pytest.raises(InputError, match="lacks the file for 2026-03-13"):
        read(
            tmp_path,
            scored("log/{date}.parquet", 'join.click = { path = "clicks/{date}.csv", on = "request_id" }'),
        )
