"""Which rows of a log belong to one request, and what its items carry."""

import json

import pyarrow as pa
import pytest
from aucwatch.pipeline.common.errors import InputError

from tests.pipeline.sources.reading import batched, impressions, put, scored

SHARED = {"time": "2026-03-12 10:00:00", "business_line": "feed", "model": "a", "user": 7}
REQUESTS = [
    SHARED | {"click": [1, 0, 0], "pctr": [0.5, 0.4, 0.3], "kind": ["ad", "post", "ad"], "page": "home"},
    SHARED | {"click": [], "pctr": [], "kind": [], "page": "home"},
    SHARED | {"click": None, "pctr": None, "kind": None, "page": "home"},
    SHARED | {"click": [0, 1], "pctr": [0.2, 0.1], "kind": ["post", "post"], "page": "shop"},
]
FORMATS = pytest.mark.parametrize("name", ["log.parquet", "log.jsonl"])


def items(folder, name, requests, more="", top=""):
    as_text = name.endswith("jsonl")
    put(folder, name, "\n".join(map(json.dumps, requests)) if as_text else pa.Table.from_pylist(requests))
    return batched(folder, scored(name, more, top))


def with_column(name, values):
    return [request | {name: value} for request, value in zip(REQUESTS, values, strict=True)]


@pytest.mark.parametrize(("column", "more"), [("Request", ""), ("rid", 'columns = { request = "rid" }')])
def test_request_ids_are_read_as_ids(tmp_path, column, more):
    put(tmp_path, "log.csv", impressions(4).assign(**{column: ["12.0", " 12", "null", "9007199254740993"]}))
    rows = batched(tmp_path, scored("log.csv", more))
    assert rows["request"].fillna("blank").tolist() == ["12", "12", "blank", "9007199254740993"]
    assert "list" not in rows


@pytest.mark.parametrize("held", [0.25, [1, 2, 3], {"path": "/feed"}])
def test_a_column_that_is_only_called_request_need_not_hold_ids(tmp_path, held):
    put(tmp_path, "log.parquet", impressions(4).assign(request=[held] * 4))
    assert "request" not in batched(tmp_path, scored("log.parquet"))
    with pytest.raises(InputError, match="column 'request'"):
        batched(tmp_path, scored("log.parquet", 'columns = { request = "request" }'))
    rows = items(tmp_path, "log.parquet", with_column("request", [held] * 4))
    assert rows["list"].tolist() == [0, 0, 0, 3, 3]


@FORMATS
def test_a_row_is_a_request_unless_it_has_an_id(tmp_path, name):
    rows = items(tmp_path, name, with_column("request", [5, 6, 7, 8]))
    assert (rows["request"].tolist(), "list" in rows) == ([5, 5, 5, 8, 8], False)
    assert items(tmp_path, name, with_column("request", [5, 6, 7, None]))["list"].tolist() == [0, 0, 0, 3, 3]


@FORMATS
@pytest.mark.parametrize(
    ("exclude", "requests", "positions"),
    [
        ("{}", [0, 0, 0, 3, 3], "12312"),
        ('{ kind = "ad" }', [0, 3, 3], "212"),
        ('{ page = "home" }', [3, 3], "12"),
        ("{ position = 1 }", [0, 0, 3], "232"),
    ],
)
def test_items_keep_their_request_and_position(tmp_path, name, exclude, requests, positions):
    rows = items(tmp_path, name, REQUESTS, f'slices = ["position"]\nexclude = {exclude}')
    assert (rows["list"].tolist(), "".join(rows["slice:position"])) == (requests, positions)


def test_a_column_called_position_wins_and_a_flat_log_needs_one(tmp_path):
    requests = with_column("position", [[4, 5, 6], [], None, [0, 1]])
    assert (
        "".join(items(tmp_path, "log.parquet", requests, 'slices = "position"')["slice:position"]) == "45601"
    )
    put(tmp_path, "log.csv", impressions(4))
    with pytest.raises(InputError, match=r"no column 'position'.*Correct `slices`"):
        batched(tmp_path, scored("log.csv", 'slices = "position"'))


@FORMATS
def test_items_have_their_own_slices_weights_and_amounts(tmp_path, name):
    weights, paid = [[1, 2, 3], [], None, [4, 5.5]], [[9.5, None, 0], [], None, None]
    requests = [
        request | {"weight": weight, "revenue": amounts}
        for request, weight, amounts in zip(REQUESTS, weights, paid, strict=True)
    ]
    rows = items(tmp_path, name, requests, 'slices = ["kind", "page"]', "[outcomes.revenue]")
    assert rows[["slice:kind", "slice:page", "weight", "amount:revenue"]].to_numpy().tolist() == [
        ["ad", "home", 1, 9.5],
        ["post", "home", 2, 0],
        ["ad", "home", 3, 0],
        ["post", "shop", 4, 0],
        ["post", "shop", 5.5, 0],
    ]


def test_a_whole_requests_amount_is_not_given_to_each_item(tmp_path):
    with pytest.raises(InputError, match="'revenue' holds one amount for a whole request"):
        items(tmp_path, "log.parquet", with_column("revenue", [9.5, 0, 0, 0]), top="[outcomes.revenue]")


@FORMATS
def test_an_excluded_request_may_lack_its_scores(tmp_path, name):
    requests = [*REQUESTS, SHARED | {"click": [0, 0], "pctr": [], "kind": None, "page": "timeout"}]
    assert len(items(tmp_path, name, requests, 'exclude = { page = "timeout" }')) == 5
    with pytest.raises(InputError, match=" 5, column 'pctr': holds a list of 0 beside a list of 2"):
        items(tmp_path, name, requests)


@FORMATS
def test_a_bad_item_is_found_by_its_requests_row(tmp_path, name):
    with pytest.raises(InputError, match=r"(row|line) 4, column 'click': holds a value that is not a label"):
        items(tmp_path, name, with_column("click", [[1, 0, 0], [], None, [0, 7]]))


@pytest.mark.parametrize("kind", [pa.large_list, lambda item: pa.list_(item, 3)], ids=["large", "fixed"])
def test_other_kinds_of_list(tmp_path, kind):
    table = pa.Table.from_pylist([SHARED] * 2)
    item = pa.struct([("click", pa.bool_()), ("pctr", pa.float32())])
    shown = [{"click": place == 1, "pctr": place / 4} for place in range(3)]
    put(tmp_path, "log.parquet", table.append_column("items", pa.array([shown] * 2, kind(item))))
    config = scored("log.parquet", 'columns = { click = "items.click" }').replace("pctr", "items.pctr")
    rows = batched(tmp_path, config)
    assert rows[["list", "label:click", "score:items.pctr"]].to_numpy().tolist() == [
        [request, place == 1, place / 4] for request in range(2) for place in range(3)
    ]
