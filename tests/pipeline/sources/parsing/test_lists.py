"""Logs with a row per request."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from aucwatch.pipeline import evaluate
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.sources.formats import streams
from pyarrow import orc
from sklearn.metrics import roc_auc_score

from tests.pipeline.sources.reading import assert_measures, cells, impressions, put, read, scored

SHARED = ["time", "business_line", "model", "user"]
ROWS = impressions()
REQUEST = np.sort(np.random.default_rng(1).integers(0, 100, len(ROWS)))
ROWS[SHARED] = ROWS.groupby(REQUEST)[SHARED].transform("first")
LISTS = [
    {"time": str(items["time"].iloc[0])}
    | items[SHARED[1:]].to_dict("records")[0]
    | items[["click", "pctr", "request_id"]].to_dict("list")
    for _, items in ROWS.groupby(REQUEST)
]
LISTS.insert(5, LISTS[0] | {"click": [], "pctr": [], "request_id": []})
OBJECTS = [
    {name: request[name] for name in SHARED}
    | {"items": [{"click": c, "pctr": p} for c, p in zip(request["click"], request["pctr"], strict=True)]}
    for request in LISTS
]
NAMES = ["log.parquet", "log.orc", "log.jsonl", "log.json"]


def write(folder, name, requests):
    if name == "log.orc":
        orc.write_table(pa.Table.from_pylist(requests), buffer := io.BytesIO())
        put(folder, name, buffer.getvalue())
    elif name == "log.parquet":
        put(folder, name, pa.Table.from_pylist(requests))
    else:
        put(
            folder, name, json.dumps(requests) if name == "log.json" else "\n".join(map(json.dumps, requests))
        )


@pytest.mark.parametrize("name", NAMES)
def test_lists_of_equal_length_are_a_row_each(tmp_path, monkeypatch, name):
    monkeypatch.setattr(streams, "BATCH_ROWS", 100)
    write(tmp_path, name, LISTS)
    assert_measures(read(tmp_path, scored(name)), ROWS)


@pytest.mark.parametrize("name", NAMES)
def test_a_list_of_objects_is_a_row_each(tmp_path, name):
    write(tmp_path, name, OBJECTS)
    config = scored(name, 'columns = { click = "items.click" }').replace('"pctr"', '"items.pctr"')
    assert_measures(read(tmp_path, config), ROWS)
    with pytest.raises(InputError, match=r"no column 'items.clicked'"):
        read(tmp_path, config.replace("items.click", "items.clicked"))


@pytest.mark.parametrize(("name", "place"), [("log.parquet", "row 8"), ("log.jsonl", "line 8")])
def test_lists_of_unequal_length_are_refused(tmp_path, name, place):
    write(tmp_path, name, [*LISTS[:7], LISTS[7] | {"click": [0, 1, 0], "pctr": [0.1, 0.2]}, *LISTS[8:]])
    with pytest.raises(InputError, match=f"{place}, column 'pctr': holds a list of 2 beside a list of 3 in"):
        read(tmp_path, scored(name))


def test_a_null_list_is_blank_for_each_item(tmp_path):
    requests = [
        request | {"conversion": request["click"] if i % 2 else None} for i, request in enumerate(LISTS)
    ]
    write(tmp_path, "log.parquet", requests)
    days = read(tmp_path, scored("log.parquet", 'blank_means_no = ["conversion"]'))
    found = sum(events for (events,) in cells(days, "online", "events", task="cvr").values())
    assert found == sum(sum(request["click"]) for request in LISTS[1::2])


def test_a_list_of_keys_is_joined_item_by_item(tmp_path):
    write(tmp_path, "log.parquet", [{k: v for k, v in request.items() if k != "click"} for request in LISTS])
    put(tmp_path, "clicks.csv", ROWS.loc[ROWS["click"] == 1, ["request_id"]])
    join = 'join.click = { path = "clicks.csv", on = "request_id" }'
    assert_measures(read(tmp_path, scored("log.parquet", join)), ROWS)


@pytest.mark.parametrize("score", ["probability", "probability.values"])
def test_a_vector_beside_one_label_is_no_request(tmp_path, score):
    rows = ROWS.assign(probability=[{"type": 1, "values": [1 - p, p]} for p in ROWS["pctr"]])
    put(tmp_path, "log.jsonl", rows.to_json(orient="records", lines=True, date_format="iso"))
    assert_measures(read(tmp_path, scored("log.jsonl").replace("pctr", score)), ROWS)


def test_a_one_hot_label_is_no_request():
    rows = ROWS.assign(click=[[1 - c, c] for c in ROWS["click"]], pctr=[[1 - p, p] for p in ROWS["pctr"]])
    with pytest.raises(InputError, match="two classes rather than two items"):
        evaluate(rows, scores="pctr")


@pytest.mark.parametrize(("requests", "prefix"), [(LISTS, ""), (OBJECTS, "items.")], ids=["lists", "objects"])
def test_evaluate_takes_requests(requests, prefix):
    table, names = pd.DataFrame(requests).assign(model="a", business_line="feed"), {"click": f"{prefix}click"}
    (row,) = evaluate(table, scores=f"{prefix}pctr", columns=names).to_dict("records")
    assert (row["rows"], row["auc"]) == (len(ROWS), pytest.approx(roc_auc_score(ROWS["click"], ROWS["pctr"])))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("amount", [{"revenue": 2}, {}])
def test_an_amount_is_looked_for_beside_the_label(tmp_path, name, amount):
    write(tmp_path, name, [each | {"items": [item | amount for item in each["items"]]} for each in OBJECTS])
    config = scored(name, 'columns = { click = "items.click" }', "[outcomes.revenue]")
    days = read(tmp_path, config.replace('"pctr"', '"items.pctr"'))
    found = sum(events for (events,) in cells(days, "online", "events", task="revenue").values())
    assert found == len(ROWS) * amount.get("revenue", 0)


@pytest.mark.parametrize("place", [0, 7, -1])
def test_a_lone_object_among_lists_is_a_list_of_one(tmp_path, place):
    requests, (first, *others) = list(OBJECTS), OBJECTS[place]["items"]
    requests[place] = OBJECTS[place] | {"items": first}
    write(tmp_path, "log.jsonl", [*requests, OBJECTS[place] | {"items": others}])
    config = scored("log.jsonl", 'columns = { click = "items.click" }').replace('"pctr"', '"items.pctr"')
    assert_measures(read(tmp_path, config), ROWS)
