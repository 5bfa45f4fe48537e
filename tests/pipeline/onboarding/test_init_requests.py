"""`init` on simulated logs of ranked lists, and on files with amounts."""

import json
import tomllib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.orc
import pytest
from sklearn.metrics import roc_auc_score

from tests.command import aucwatch, show
from tests.pipeline.sources.reading import put

REQUESTS, ITEMS = 240, 5
PER_REQUEST = ["time", "model", "user", "req_id"]


def simulated():
    random, rows = np.random.default_rng(3), REQUESTS * ITEMS
    request, item = np.arange(rows) // ITEMS, np.arange(rows) % 60
    pctr = random.uniform(0.02, 0.4, rows).round(4)
    click = (random.random(rows) < pctr).astype(int)
    price = random.uniform(5, 90, 60).round(2)[item]
    return pd.DataFrame(
        {
            "time": (pd.Timestamp("2026-03-12") + pd.to_timedelta(request * 5, "min")).astype(str),
            "model": np.where(request % 2, "a", "b"),
            "user": request % 40,
            "req_id": [f"r{number}" for number in request],
            "item_id": item,
            "click": click,
            "pctr": pctr,
            "price": price,
            "gmv": price * click * (random.random(rows) < 0.4),
        }
    )


ROWS = simulated()
FLAT = ROWS.drop(columns="gmv")
ORDERS = ROWS[ROWS["gmv"] > 0]


def init(folder, **files):
    for name, content in files.items():
        put(folder, f"in/{name}.csv", content)
    config = folder / "aucwatch.toml"
    aucwatch("init", folder / "in", "--timezone", "UTC", config=config)
    return config, tomllib.loads(config.read_text())


def write_requests(folder, kind, rows, *, nested):
    records = []
    for _, items in rows.groupby("req_id", sort=False):
        own = items.drop(columns=PER_REQUEST)
        lists = {"items": own.to_dict("records")} if nested else own.add_suffix("s").to_dict("list")
        lists |= {"history": [3] * (len(records) % 4), "clicked": int(own["click"].max())}
        records.append(items[PER_REQUEST].to_dict("records")[0] | lists)
    path = put(folder, f"in/requests.{kind}", "".join(json.dumps(record) + "\n" for record in records))
    if kind == "parquet":
        put(folder, "in/requests.parquet", pa.Table.from_pylist(records))
    elif kind == "orc":
        pyarrow.orc.write_table(pa.Table.from_pylist(records), path)


def assert_request_auc_and_revenue(config):
    aucwatch("run", config=config)
    mixed = ROWS.groupby("req_id").filter(lambda items: items["click"].nunique() == 2)
    aucs = mixed.groupby(["model", "req_id"]).apply(
        lambda items: roc_auc_score(items["click"], items["pctr"])
    )
    offline = {row["model"]: row["request_auc"] for row in show("offline", "--task", "ctr", config=config)}
    assert offline == pytest.approx(aucs.groupby("model").mean().to_dict())
    online = {row["model"]: row["revenue"] for row in show("online", config=config)}
    assert online == pytest.approx(ROWS.groupby("model")["gmv"].sum().to_dict())


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("kind", ["jsonl", "parquet", "orc"])
def test_a_row_per_request_gives_request_metrics_and_revenue_with_no_edit(tmp_path, kind, nested):
    write_requests(tmp_path, kind, ROWS, nested=nested)
    config, written = init(tmp_path)
    assert written["outcomes"] == {"revenue": {"column": "items.gmv" if nested else "gmvs"}}
    assert_request_auc_and_revenue(config)


def test_a_lists_name_may_end_in_a_unit(tmp_path):
    write_requests(tmp_path, "jsonl", FLAT.assign(watch_seconds=FLAT["click"] * FLAT["price"]), nested=True)
    assert init(tmp_path)[1]["outcomes"] == {
        "watch_time": {"column": "items.watch_seconds", "maturity_days": 0}
    }


def test_a_log_of_plays_gives_watch_time_and_no_conversions(tmp_path):
    plays = ROWS[ROWS["click"] == 1][["req_id", "item_id", "time"]].assign(play_duration=30)
    config, _ = init(tmp_path, log=FLAT, plays=plays)
    aucwatch("run", config=config)
    online = show("online", config=config)
    assert sum(row["watch_time"] for row in online) == 30 * len(plays)
    assert not any(row.get("conversions") for row in online)


def test_a_whole_requests_amount_is_left_out(tmp_path):
    record = {"time": "2026-03-12", "click": [0, 1, 0], "pctr": [0.1, 0.3, 0.2], "revenue": 12.5}
    put(tmp_path, "in/r.jsonl", json.dumps(record) + "\n")
    config, written = init(tmp_path)
    assert "outcomes" not in written
    assert "revenue is not used" in config.read_text()


def test_a_flat_log_does_too_and_check_says_what_it_understood(tmp_path):
    config, written = init(tmp_path, log=ROWS)
    assert written["offline"][0]["columns"] == {"request": "req_id"}
    said = aucwatch("check", config=config).stdout
    assert "requests: by req_id, with 5.0 items" in said
    assert f"revenue: {ROWS['gmv'].sum():,.2f} in all" in said
    assert "tasks: ctr\n" in said
    assert_request_auc_and_revenue(config)


@pytest.mark.parametrize("as_lists", [False, True])
def test_an_order_log_gives_the_revenue(tmp_path, as_lists):
    orders = ORDERS[["req_id", "item_id", "time", "gmv"]].rename(columns={"time": "paid_at", "gmv": "amount"})
    if as_lists:
        write_requests(tmp_path, "jsonl", FLAT, nested=False)
    config, _ = init(
        tmp_path, orders=orders, **({} if as_lists else {"log": FLAT.assign(amount=FLAT["price"])})
    )
    assert_request_auc_and_revenue(config)


def test_an_id_of_each_row_is_a_key_and_no_request(tmp_path):
    log = FLAT.assign(req_id=FLAT.index, pv_id=FLAT["req_id"]).drop(columns="item_id")
    config, written = init(
        tmp_path, log=log, orders=pd.DataFrame({"req_id": ORDERS.index, "gmv": ORDERS["gmv"]})
    )
    (source,) = written["offline"]
    assert (source["columns"], source["join"]["conversion"]["on"]) == ({"request": "pv_id"}, "req_id")
    assert_request_auc_and_revenue(config)


def test_rows_that_were_logged_twice_make_no_requests(tmp_path):
    log = FLAT.assign(req_id=FLAT.index)
    assert "columns" not in init(tmp_path, log=pd.concat([log, log[::40]]))[1]["offline"][0]


def test_lists_of_unequal_length_are_named(tmp_path):
    records = [{"time": "2026-03-12", "click": [0, 1, 0], "pctr": [0.1, 0.3, 0.2]} for _ in range(9)]
    records[6]["pctr"] = [0.1]
    put(tmp_path, "in/r.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    config, written = init(tmp_path)
    assert written["offline"][0]["scores"] == {"ctr": "pctr"}
    assert "a list of 1 beside a list of 3" in " ".join(config.read_text().replace("#", "").split())


def test_features_in_lists_beside_one_label_make_no_request(tmp_path):
    vectors = [[1 - score, score] for score in FLAT["pctr"]]
    table = {
        "time": FLAT["time"],
        "label": FLAT["click"],
        "probability": vectors,
        "clicks": [[0, 1, 1]] * len(FLAT),
    }
    put(tmp_path, "in/log.parquet", pa.table(table))
    config, _ = init(tmp_path)
    assert "requests: none" in aucwatch("check", config=config).stdout


WATCHED = np.random.default_rng(1).integers(1, 60, len(ROWS))


@pytest.mark.parametrize(
    ("columns", "outcomes"),
    [
        ({"order_value": ROWS["gmv"].replace(0, None)}, {"revenue": {"column": "order_value"}}),
        ({"成交金额": "¥" + ROWS["gmv"].astype(str)}, {"revenue": {"column": "成交金额"}}),
        ({"Conv. value": ROWS["gmv"]}, {"revenue": {"column": "Conv. value"}}),
        ({"gmv": ROWS["gmv"], "revenue": ROWS["gmv"] / 9}, {"revenue": {}, "gmv": {}}),
        ({"watch_time": WATCHED * ROWS["click"]}, {"watch_time": {"maturity_days": 0}}),
        (
            {"play_duration": WATCHED, "video_duration": ROWS["price"]},
            {"watch_time": {"column": "play_duration", "maturity_days": 0}},
        ),
        ({"bid": ROWS["price"], "duration": WATCHED, "amount": ROWS["price"], "gmv": WATCHED}, None),
        ({"play_time": ROWS["price"], "item_revenue": ROWS["price"] * 7}, None),
        ({"play_time": (1_773_300_000 + WATCHED) * ROWS["click"]}, None),
        ({"refund_amount": ROWS["gmv"], "pred_watch_time": WATCHED / 7, "avg_watch_time": WATCHED}, None),
    ],
)
def test_only_what_the_user_did_is_an_outcome(tmp_path, columns, outcomes):
    assert init(tmp_path, log=FLAT.assign(**columns))[1].get("outcomes") == outcomes


@pytest.mark.parametrize(
    "log",
    [
        ROWS[(ROWS["click"] == 1) | (ROWS.index % 7 == 0)],
        ROWS.groupby("req_id").filter(lambda items: items["click"].any()),
        pd.concat([ROWS.assign(model="a"), ROWS.assign(model="b", pctr=ROWS["pctr"] / 2)]),
    ],
    ids=["sampled negatives", "only clicked requests", "replayed"],
)
def test_a_log_that_is_not_the_live_traffic_is_not_served(tmp_path, log):
    assert "served" not in init(tmp_path, log=log)[1]["offline"][0]


def test_a_reports_revenue_is_no_count_and_meets_the_logs(tmp_path):
    sums = ROWS.groupby("model").agg(impressions=("gmv", "size"), Revenue=("gmv", "sum")).reset_index()
    report = sums.assign(date="2026-03-12", Revenue=sums["Revenue"].map("${:,.2f}".format), avg_watch_time=3)
    config, written = init(tmp_path, log=ROWS, report=report)
    assert (list(written["outcomes"]), "served" in written["offline"][0]) == (["revenue"], False)
    assert_request_auc_and_revenue(config)


def test_a_table_of_other_metrics_needs_no_auc(tmp_path):
    table = pd.DataFrame({"date": ["2026-03-12"], "model": "a", "request_auc": 0.61, "Recall@50": 0.3})
    config, _ = init(tmp_path, metrics=table)
    aucwatch("run", config=config)
    (row,) = show("offline", config=config)
    assert (row["auc"], row["request_auc"], row["recall_at_50"]) == (None, 0.61, 0.3)


def test_past_experiments_define_their_outcomes_and_metrics_with_a_direction(tmp_path):
    past = (
        "business_line,model,baseline,outcome,auc_delta,cost_auc_delta,miss_delta,mrr_delta,online_lift\n"
        "feed,b,a,cost,0.01,0.01,0.02,0.01,2%\nfeed,b,a,revenue,0.01,0.01,0.02,0.01,3%\n"
    )
    config, written = init(tmp_path, past=past)
    assert written["outcomes"] == {"cost": {"better": "lower"}, "revenue": {}}
    assert written["metrics"] == {"miss": {"better": "lower"}, "mrr": {}}
    assert "CHECK: is a lower cost better?" in config.read_text()


def test_ids_under_a_counts_name_do_not_make_a_report(tmp_path):
    orders = pd.DataFrame({"imp": ORDERS["req_id"], "paid_at": ORDERS["time"], "amount": ORDERS["gmv"]})
    assert "online" not in init(tmp_path, log=FLAT, orders=orders)[1]
