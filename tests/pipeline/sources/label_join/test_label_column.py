import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.common.errors import InputError

from tests.pipeline.sources.reading import assert_measures, by_utc_date, cells, impressions, put, read, scored

ROWS = impressions(3000, days=2).assign(business_line="feed", model="a")
FLAG = np.arange(len(ROWS)) % 3 == 0
TABLE = ROWS[["request_id", "click"]]
CLICKS = ROWS[ROWS["click"] == 1][["request_id"]]


def joined(folder, labels, setting="", more="", name="labels.csv", rows=ROWS):
    put(folder, "log.parquet", rows.drop(columns="click"))
    put(folder, name, labels)
    join = f'join.click = {{ path = "{name}", on = "request_id"{setting} }}\n{more}'
    return read(folder, scored("log.parquet", join))


def assert_refused(days, *columns):
    for day in days:
        assert not day.offline
        (problem,) = day.problems
        assert "join.click.label = false" in problem
        assert all(repr(column) in problem for column in columns)


@pytest.mark.parametrize("name", ["labels.csv", "labels.parquet"])
@pytest.mark.parametrize("column", ["label", "Target", "clicked", "is_click"])
@pytest.mark.parametrize("rows", [ROWS, ROWS[:12]])
def test_the_only_yes_or_no_column_of_a_table_of_labels_is_the_label(tmp_path, name, column, rows):
    table = rows[["request_id"]].assign(**{column: rows["click"]}, quantity=1, note="", city="Oslo")
    assert_measures(joined(tmp_path, table, name=name, rows=rows), rows)


def test_a_dated_table_of_labels_is_judged_day_by_day(tmp_path):
    by_utc_date(tmp_path, "log/{date}.parquet", ROWS.drop(columns="click"))
    by_utc_date(tmp_path, "labels/{date}.csv", ROWS[["request_id", "time"]].assign(y=ROWS["click"] == 1))
    join = 'join.click = { path = "labels/{date}.csv", on = "request_id" }'
    assert_measures(read(tmp_path, scored("log/{date}.parquet", join)), ROWS)


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (TABLE.rename(columns={"click": "已点"}), ["已点"]),
        (TABLE.rename(columns={"click": "label"}).assign(ordered=FLAG), ["label", "ordered"]),
        (TABLE.rename(columns={"click": "label"})[::2], ["label"]),
        (TABLE.rename(columns={"click": "hit"})[: len(ROWS) * 99 // 200], ["hit"]),
        (TABLE.rename(columns={"click": "hit"}).sample(frac=0.7, random_state=0), ["hit"]),
        (TABLE.rename(columns={"click": "is_clk"})[::5], ["is_clk"]),
    ],
)
def test_a_column_that_the_data_cannot_settle_must_be_named(tmp_path, table, columns):
    assert_refused(joined(tmp_path, table), *columns)
    listed = ROWS.assign(click=ROWS["click"] * ROWS["request_id"].isin(table["request_id"]))
    assert_measures(
        joined(tmp_path, table, f', label = "{columns[0]}"')[:1], listed[listed["time"] < "2026-03-13"]
    )


def test_grades_are_not_all_events(tmp_path):
    table = TABLE[["request_id"]].assign(label=ROWS["click"] + 1 + FLAG * ROWS["click"])
    assert_refused(joined(tmp_path, table), "label")
    assert_measures(joined(tmp_path, table, more="positive.click = [2, 3]"), ROWS)


@pytest.mark.parametrize(
    "others",
    [
        {"is_new_user": FLAG[: len(CLICKS)], "quantity": 1},
        {"label": "gift", "target": "_blank"},
        {"label": 1},
    ],
)
def test_an_event_log_may_have_other_yes_or_no_columns(tmp_path, others):
    rows = ROWS.assign(click=ROWS["click"] * ROWS["request_id"].isin(CLICKS["request_id"][::2]))
    assert_measures(joined(tmp_path, CLICKS.assign(**others)[::2]), rows)


@pytest.mark.parametrize(
    ("others", "share"),
    [
        ({}, 1),
        ({"rating": ROWS["click"] + 1}, 1),
        ({"click_time": np.where(ROWS["click"], "2026-03-13 23:00", "")}, 1),
        ({"clicks": ROWS["click"] * (1 + FLAG)}, 0.7),
        ({"event_type": np.where(ROWS["click"], "click", "view")}, 0.7),
    ],
)
def test_a_table_with_no_yes_or_no_column_does_not_make_every_row_positive(tmp_path, others, share):
    table = ROWS[["request_id"]].assign(**others).sample(frac=share, random_state=0)
    assert_refused(joined(tmp_path, table))


@pytest.mark.parametrize("column", ["label", "click"])
def test_false_makes_every_row_an_event(tmp_path, column):
    log = CLICKS.assign(**{column: FLAG[: len(CLICKS)]})
    assert_measures(joined(tmp_path, log, ", label = false"), ROWS)


def test_a_named_column_must_exist(tmp_path):
    with pytest.raises(InputError, match=r"Correct join\.click\.label"):
        joined(tmp_path, TABLE, ', label = "clikc"')


def test_a_table_of_conversions_may_list_just_the_clicks(tmp_path):
    put(tmp_path, "log.parquet", ROWS)
    toml = scored("log.parquet", 'join.conversion = { path = "labels.csv", on = "request_id" }')
    bought = FLAG[: len(CLICKS)]
    put(tmp_path, "labels.csv", CLICKS.assign(paid=bought))
    assert all("join.conversion.label" in day.problems[0] for day in read(tmp_path, toml))
    put(tmp_path, "labels.csv", CLICKS.assign(label=bought))
    events = cells(read(tmp_path, toml), "online", "events", task="cvr")
    assert pd.DataFrame(events).to_numpy().sum() == bought.sum()
