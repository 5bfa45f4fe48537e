"""Requests in a notebook's table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from aucwatch.pipeline.sources.formats.in_memory import InMemory
from aucwatch.pipeline.sources.parsing.columns import ColumnSpec, ColumnSpecs
from aucwatch.pipeline.sources.parsing.labels import read_labels
from aucwatch.pipeline.sources.parsing.numbers import read_numbers
from aucwatch.pipeline.sources.parsing.roles import columns_by_role

CLICKS, SCORES = [[], [1, 0, 0], [0, 1]], [[], [0.9, 0.2, 0.3], [0.5, 0.4]]
ITEMS = [
    [{"click": click, "p": score} for click, score in zip(*request, strict=True)]
    for request in zip(CLICKS, SCORES, strict=True)
]


def lists(clicks):
    return pd.DataFrame({"items.click": clicks, "items.p": SCORES})


def objects(items):
    return pd.DataFrame({"items": items})


TABLES = {
    "lists": lists(CLICKS),
    "arrays": lists([np.array(clicks) for clicks in CLICKS]),
    "series": lists([pd.Series(clicks, dtype=int) for clicks in CLICKS]),
    "mixed types": lists([np.nan, (True, 0, "0"), [0, 1.0]]),
    "dicts": objects(ITEMS),
    "arrays of dicts": objects([np.array(items) for items in ITEMS]),
    "untidy dicts": objects(
        [[item | {"note": [1] if item["click"] else "a"} for item in each] for each in ITEMS]
    ),
    "Arrow": pa.table({"items": ITEMS}),
    "Arrow in pandas": pa.table({"items": ITEMS}).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_cells_may_be_any_kind_of_list(table):
    specs = ColumnSpecs((ColumnSpec("label", ("items.click",)), ColumnSpec("score", ("items.p",))))
    in_memory = InMemory(table, "the table")
    assert {"items.click", "items.p"} <= set(in_memory.names)
    (stream,) = in_memory.streams(specs, lambda chunk: columns_by_role(chunk.rows, specs, "", {}, {}).columns)
    (columns,) = stream()
    assert columns["list"].to_pylist() == [1, 1, 1, 2, 2]
    assert read_labels(columns["label"], "click", None, False).to_pylist() == [1, 0, 0, 0, 1]
    assert read_numbers(columns["score"], None).to_pylist() == [0.9, 0.2, 0.3, 0.5, 0.4]
