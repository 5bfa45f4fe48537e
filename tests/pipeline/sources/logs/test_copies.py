import gzip

import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.common.errors import DaysError, InputError
from aucwatch.pipeline.compute import compute, read_input
from aucwatch.pipeline.sources.reading import readings_of

from tests.pipeline.sources.reading import assert_measures, impressions, put, read, scored, source_of

ROWS = impressions(600)
DAY = "logs/2026-03-12"


@pytest.mark.parametrize("name", ["a (1).csv", "a - Copy.csv", "a copy 2.csv", "a - 副本.csv", "a.csv.gz"])
def test_a_file_named_like_a_copy_is_refused_by_name(tmp_path, name):
    put(tmp_path, f"{DAY}/a.csv", ROWS)
    text = ROWS[:5].to_csv(index=False).encode()
    put(tmp_path, f"{DAY}/{name}", gzip.compress(text) if name.endswith(".gz") else text)
    with pytest.raises(InputError, match="named like copies") as refusal:
        read(tmp_path, scored("logs/{date}"))
    assert f"{DAY}/{name}" in str(refusal.value)
    assert f"{DAY}/a.csv " in str(refusal.value)
    assert read(tmp_path, scored("logs/{date}", 'repeats = "count"'))[0].rows == 605


@pytest.mark.parametrize("name", ["a.csv~", "a.csv.bak", "a.csv.orig"])
def test_an_editors_backup_is_no_data(tmp_path, name):
    for each in ("a.csv", name):
        put(tmp_path, f"{DAY}/{each}", ROWS)
    assert_measures(read(tmp_path, scored("logs/{date}")), ROWS)


def test_downloads_of_different_days_are_no_copies(tmp_path):
    rows = impressions(900, days=2)
    for name, (_, part) in zip(["log.csv", "log (1).csv"], rows.groupby(rows["time"].dt.date), strict=True):
        put(tmp_path, f"logs/{name}", part)
    assert_measures(read(tmp_path, scored("logs")), rows)


@pytest.mark.parametrize("without", [[], ["time"], ["user"], ["time", "user"]])
@pytest.mark.parametrize(("rows", "again"), [(30, 30), (600, 100), (200_000, 200_000), (200_000, 10_000)])
def test_rows_that_were_appended_twice_are_refused(tmp_path, rows, again, without):
    log = impressions(rows).drop(columns=without)
    put(tmp_path, f"{DAY}/a.parquet", pd.concat([log, log[-again:]]))
    with pytest.raises(InputError, match=f"the same rows occur twice in {DAY}/a.parquet.*repeats"):
        read(tmp_path, scored("logs/{date}"))


def test_a_copy_under_any_name_is_refused_in_a_raw_log_too(tmp_path):
    for name in ("monday.csv", "rerun.csv"):
        put(tmp_path, f"{DAY}/{name}", ROWS.drop(columns="pctr"))
    with pytest.raises(InputError, match=r"monday\.csv and .*rerun\.csv"):
        read(tmp_path, '[[online]]\npath = "logs/{date}"')


def test_only_the_day_with_the_copy_fails(tmp_path):
    rows = impressions(1800, days=3)
    put(tmp_path, "log.csv", pd.concat([rows, rows[rows["time"].dt.day == 13]]))
    days = compute(read_input(readings_of(source_of(tmp_path, scored("log.csv")))[0], lambda _day: True))
    assert [next(days).day.day, next(days).day.day] == [12, 14]
    with pytest.raises(DaysError) as refusal:
        next(days)
    assert [day.day for day in refusal.value.days] == [13]


@pytest.mark.parametrize("without", [[], ["time"], ["user"], ["time", "user"]])
@pytest.mark.parametrize(("requests", "items"), [(100, 5), (100, 30), (5000, 5), (5000, 30)])
def test_a_list_that_is_served_again_and_again_is_no_copy(tmp_path, requests, items, without):
    """Most requests get one of three cached lists, and a user often asks twice running."""
    random = np.random.default_rng(requests + items)
    users = random.integers(0, 40, requests // 2).repeat(2)
    log = pd.DataFrame(
        {
            "time": ROWS["time"][0].floor("D") + pd.to_timedelta(np.arange(requests).repeat(items), "s"),
            "user": users.repeat(items),
            "pctr": random.random((3, items))[users % 3].ravel(),
            "click": (random.random(requests * items) < 0.02).astype(int),
        }
    )
    put(tmp_path, f"{DAY}/a.parquet", log.assign(business_line="feed", model="a").drop(columns=without))
    assert read(tmp_path, scored("logs/{date}"))[0].rows == len(log)


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": ROWS, "a.parquet": ROWS},
        {"a.csv": ROWS, "b.csv": ROWS.sample(frac=1, random_state=0)},
        {"a.csv": pd.concat([ROWS, ROWS]).sort_index()},
        {"all.csv": ROWS} | {f"part-{part}.csv": ROWS[part::4] for part in range(4)},
        {"a.csv": ROWS[:10], "b.csv": ROWS[:10]},
    ],
    ids=["in another format", "in another order", "row by row", "merged", "tiny"],
)
def test_rows_that_were_loaded_twice_are_refused_in_any_order(tmp_path, files):
    for name, rows in files.items():
        put(tmp_path, f"{DAY}/{name}", rows)
    with pytest.raises(InputError, match="the same rows occur twice"):
        read(tmp_path, scored("logs/{date}"))


def test_times_alone_show_a_copy_in_a_raw_log(tmp_path):
    put(tmp_path, f"{DAY}/a.csv", pd.concat([ROWS, ROWS]).drop(columns=["pctr", "user"]))
    with pytest.raises(InputError, match="the same rows occur twice"):
        read(tmp_path, '[[online]]\npath = "logs/{date}"')


@pytest.mark.parametrize("hours", [1, 24])
@pytest.mark.parametrize(
    ("rows", "cycle", "step"), [(200, 100, 1), (1000, 100, 1), (2000, 997, 37), (240, 10, 1)]
)
def test_scores_that_count_round_and_round_are_no_copy(tmp_path, rows, cycle, step, hours):
    count = np.arange(rows)
    log = pd.DataFrame({"pctr": count * step % cycle / cycle, "click": (count % 2), "user": count % 50})
    log["time"] = ROWS["time"][0].floor("D") + pd.to_timedelta(count % hours, "h")
    put(tmp_path, f"{DAY}/a.csv", log.assign(business_line="feed", model="a"))
    assert read(tmp_path, scored("logs/{date}"))[0].rows == rows


def test_numbered_shards_are_no_copies(tmp_path):
    for number in (1, 2):
        put(tmp_path, f"{DAY}/shard ({number}).csv", ROWS[number - 1 :: 2])
    assert_measures(read(tmp_path, scored("logs/{date}")), ROWS)
