"""Lists of objects, whose fields are columns."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.sources.formats import blocks, json_parser
from pyarrow import orc

from tests.pipeline.sources.reading import batched, impressions, put, read, scored

SHARED = {"time": "2026-03-12 10:00:00", "business_line": "feed", "model": "a"}
ITEMS = [{"click": 1, "p": {"old": 0.5, "new": 0.75}}, {"click": 0, "p": {"old": 0.25, "new": 0.125}}]
EMPTY, FILLED = SHARED | {"items": []}, SHARED | {"items": ITEMS}


def config(name, score="items.p.old", more="", top=""):
    return scored(name, f'columns = {{ click = "items.click" }}\n{more}', top).replace("pctr", score)


def write(folder, name, requests):
    if name.endswith("jsonl"):
        return put(folder, name, "".join(f"{json.dumps(request)}\n" for request in requests))
    table, buffer = pa.Table.from_pylist(requests), io.BytesIO()
    if name.endswith("orc"):
        orc.write_table(table, buffer)
    else:
        pq.write_table(table, buffer, use_compliant_nested_type=name != "legacy.parquet")
    return put(folder, name, buffer.getvalue())


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 1 << 15)
    monkeypatch.setattr(blocks, "_SMALL_BLOCK_BYTES", 1 << 14)


@pytest.fixture
def arrow_only(monkeypatch):
    """Parsing in Python gives the same rows, some twenty times slower."""
    monkeypatch.delattr(json_parser, "records_table")


@pytest.mark.parametrize("name", ["log.parquet", "legacy.parquet", "log.orc", "log.jsonl"])
def test_a_pattern_finds_each_models_scores_among_the_items_fields(tmp_path, name):
    write(tmp_path, name, [FILLED, EMPTY, SHARED | {"items": None}, FILLED])
    rows = batched(tmp_path, config(name, "items.p.{model}"))
    assert rows[["list", "score:items.p.old", "score:items.p.new"]].to_numpy().tolist() == [
        [request, *item["p"].values()] for request in (0, 3) for item in ITEMS
    ]


@pytest.mark.parametrize("empty", [EMPTY, SHARED | {"items": None}, SHARED], ids=["empty", "null", "absent"])
@pytest.mark.parametrize("leading", [1, 210, 1000])
def test_the_first_requests_may_have_no_items(tmp_path, small_blocks, arrow_only, empty, leading):
    write(tmp_path, "log.jsonl", [empty] * leading + [FILLED, FILLED])
    assert batched(tmp_path, config("log.jsonl"))["score:items.p.old"].tolist() == [0.5, 0.25] * 2


def test_a_file_may_have_no_items_at_all(tmp_path):
    write(tmp_path, "log/part-0.jsonl", [EMPTY] * 3)
    write(tmp_path, "log/part-1.jsonl", [FILLED] * 2)
    assert len(batched(tmp_path, config("log/*.jsonl"))) == 4
    assert [day.rows for day in read(tmp_path, config("log/*.jsonl"))] == [4]


@pytest.mark.parametrize("blank", [{}, {"paid": None}], ids=["left out", "null"])
def test_the_first_amount_may_come_late(tmp_path, small_blocks, arrow_only, blank):
    unpaid = SHARED | {"items": [item | blank for item in ITEMS]}
    write(tmp_path, "log.jsonl", [unpaid] * 900 + [SHARED | {"items": [ITEMS[0] | {"paid": 9.5}, ITEMS[1]]}])
    rows = batched(tmp_path, config("log.jsonl", top='[outcomes.revenue]\ncolumn = "items.paid"'))
    assert rows["amount:revenue"].tolist() == [0] * 1800 + [9.5, 0]


def test_fields_that_are_not_needed_may_hold_anything(tmp_path, arrow_only):
    items = [ITEMS[0] | {"note": [1]}, ITEMS[1] | {"note": "text"}]
    write(tmp_path, "log.jsonl", [SHARED | {"items": items}] * 2)
    assert len(batched(tmp_path, config("log.jsonl"))) == 4


def test_a_block_that_departs_from_the_first_types_is_still_read(tmp_path, small_blocks):
    odd = SHARED | {"items": [{"click": "1", "p": {"old": "0.75"}}, {"click": False}]}
    write(tmp_path, "log.jsonl", [FILLED] * 400 + [odd] + [EMPTY | {"model": 7}] * 900)
    rows = batched(tmp_path, config("log.jsonl"))
    assert rows[["label:click", "score:items.p.old"]][799:].fillna(-1).to_numpy().tolist() == [
        [0, 0.25],
        [1, 0.75],
        [0, -1],
    ]


def test_an_object_may_be_null_in_some_records(tmp_path):
    write(tmp_path, "log.jsonl", [FILLED | {"request": None}, FILLED | {"request": {"user": 5}}])
    rows = batched(tmp_path, config("log.jsonl").replace("columns = {", 'columns = { user = "request.user",'))
    assert rows["user"].fillna(0).tolist() == [0, 0, 5, 5]


@pytest.mark.parametrize("name", ["log.parquet", "log.jsonl"])
def test_requests_that_were_loaded_twice_are_refused(tmp_path, name):
    rows = impressions(6000)
    requests = [
        SHARED
        | {"time": str(items["time"].iloc[0]), "user": int(items["user"].iloc[0])}
        | {"items": items[["click", "pctr"]].to_dict("records")}
        for _, items in rows.groupby(np.arange(len(rows)) // 20)
    ]
    write(tmp_path, name, requests)
    assert read(tmp_path, config(name, "items.pctr"))[0].rows == 6000
    write(tmp_path, name, requests + requests[100:200])
    with pytest.raises(InputError, match="the same rows occur twice"):
        read(tmp_path, config(name, "items.pctr"))
