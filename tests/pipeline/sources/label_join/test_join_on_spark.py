"""Request logs with a label log give the same results on Spark as on the local engine."""

import os
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from tests.command import aucwatch, show
from tests.needs import require
from tests.pipeline.sources.reading import by_utc_date, impressions, put

ROWS = impressions(4000, days=2).assign(model="a", request=np.arange(4000) // 8, item=np.arange(4000) % 8)
SHARED = ["time", "business_line", "model", "user"]
ROWS[SHARED] = ROWS.groupby("request")[SHARED].transform("first")
ORDERS = ROWS[ROWS["click"] == 1].sample(600, replace=True, random_state=0)[["request", "item", "time"]]
ORDERS["time"] += np.random.default_rng(0).integers(0, 30 * 3600, 600).astype("timedelta64[s]")
ORDERS["revenue"] = np.random.default_rng(0).lognormal(3, 1, 600).round(2)
CONFIG = """
store = "sqlite:///{name}.db"
[outcomes.revenue]
[[offline]]
engine = "{engine}"
{place}
served = true
columns = {{ click = "items.click" }}
scores = {{ ctr = "items.pctr", cvr = "items.pctr" }}
slices = ["position"]
[offline.join.conversion]
{orders}
on = {{ request = "request", "items.item" = "item" }}
window_days = 1
complete = true
"""
FILES, ORDER_FILES = 'path = "logs/dt={date}"', 'path = "orders/{date}.csv"'


def shown(folder, name, engine, place, orders):
    config = put(folder, f"{name}.toml", CONFIG.format(name=name, engine=engine, place=place, orders=orders))
    aucwatch("run", "--date", "2026-03-12", config=config)
    found = {what: show(what, config=config) for what in ("offline", "online", "slices")}
    return found | {"runs": [{"match_rate": run["match_rate"]} for run in show("runs", config=config)]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("join_on_spark")
    for day, rows in ROWS.groupby(ROWS["time"].dt.date):
        requests = [
            items.iloc[0][[*SHARED, "request"]].to_dict()
            | {"items": items[["item", "click", "pctr"]].to_dict("records")}
            for _, items in rows.groupby("request")
        ]
        for part in range(2):
            put(folder, f"logs/dt={day}/part-{part}.parquet", pa.Table.from_pylist(requests[part::2]))
    by_utc_date(folder, "orders/{date}.csv", ORDERS)
    with closing(sqlite3.connect(folder / "orders.db")) as conn:
        ORDERS.to_sql("orders", conn, index=False)
    return folder


@pytest.fixture(scope="module")
def local(folder):
    return shown(folder, "local", "local", FILES, ORDER_FILES)


@pytest.fixture(scope="module")
def spark(folder):
    require("java")
    if os.environ.get("AUCWATCH_REQUIRE_TOOLS") != "1":
        pytest.importorskip("pyspark")
    from pyspark.sql import SparkSession

    settings = {"spark.ui.enabled": "false", "spark.sql.catalogImplementation": "in-memory"}
    settings |= {"spark.master": "local[2]", "spark.sql.warehouse.dir": str(folder / "warehouse")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.chdir(folder)
        with SparkSession.Builder().config(map=settings).getOrCreate() as session:
            session.read.parquet(str(folder / "logs")).write.partitionBy("dt").saveAsTable("requests")
            session.read.csv(str(folder / "orders"), header=True).createTempView("orders")
            yield session


@pytest.mark.parametrize(
    ("name", "place", "orders"),
    [
        ("path", FILES, ORDER_FILES),
        ("table", 'table = "requests"', 'url = "sqlite:///orders.db"\nquery = "select * from orders"'),
        ("query", 'query = "select * from requests where dt = :date"', 'query = "select * from orders"'),
    ],
    ids=["path and files", "table and database", "query and Spark SQL"],
)
def test_spark_gives_the_local_results(spark, folder, local, name, place, orders):
    assert all(row["conversions"] and row["revenue"] for row in local["online"])
    assert all(row["revenue_auc"] and row["request_auc"] for row in local["offline"])
    found = shown(folder, name, "spark", place, orders)
    for what, rows in local.items():
        assert rows
        assert found[what] == [pytest.approx(row, abs=1e-9) for row in rows]
