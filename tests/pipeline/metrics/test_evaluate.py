import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from aucwatch.pipeline import evaluate
from aucwatch.pipeline.common.errors import ConfigError, InputError

from tests.command import aucwatch, show
from tests.pipeline.metrics.logs import PAIRED, random_log, request_log

NAMES = {"business_line": "feed", "model": "dnn"}
LONG_IDS = ["9007199254740993001"] * 2 + ["9007199254740993002"] * 2

EDGE_CASES = {
    "tie": ({"click": [1, 0, 1, 0], "score": [0.4, 0.4, 0.8, 0.1]}, {"auc": 0.875}),
    "constant": ({"click": [1, 0, 0, 1], "score": 0.2}, {"auc": 0.5, "auc_se": 0}),
    "no positives": ({"click": [0, 0], "score": [0.3, 0.6]}, {"auc": None, "ne": None, "calibration": None}),
    "no negatives": ({"click": [1, 1], "score": [0.3, 0.6]}, {"auc": None, "calibration": 0.45}),
    "reversed": ({"click": [0, 0, 1], "score": [0.7, 0.6, 0.2]}, {"auc": 0, "auc_se": None}),
    "tiny": ({"click": [0, 1, 0], "score": [0, 5e-324, 0]}, {"auc": 1}),
    "close": ({"click": [0, 1, 0, 1], "score": [1e-5, 3e-5, 2e-5, 4e-5]}, {"auc": 1}),
    "logits": ({"click": [0, 1], "score": [710.0, 711.0]}, {"auc": 1, "logloss": None, "ne": None}),
    "signed labels": ({"click": [-1, 1, -1], "score": [0.2, 0.3, 0.4]}, {"auc": 0.5}),
    "tie in a user": ({"click": [0, 1, 0], "score": [0.5, 0.5, 0.1], "user": "a"}, {"gauc": 0.75}),
    "one-class user": (
        {"click": [1, 1, 1, 0], "score": [0.1, 0.2, 0.4, 0.3], "user": [1, 1, 2, 2]},
        {"gauc": 1, "gauc_coverage": 0.5},
    ),
    "no user with both": ({"click": [1, 0], "score": [0.6, 0.5], "user": [1, 2]}, {"auc": 1, "gauc": None}),
    "blank user": (
        {"click": [1, 0, 1, 0], "score": [0.9, 0.8, 0.1, 0.2], "user": ["a", "a", None, None]},
        {"auc": 0.5, "gauc": 1, "gauc_coverage": 0.5},
    ),
    "zero weight": (
        {"click": [0, 1, 0], "score": [0.2, 0.4, 0.6], "user": 1, "weight": [2, 1, 0]},
        {"auc": 1, "gauc": 1, "rows": 2, "excluded": 0},
    ),
    "long ids": (
        {"click": [1, 0, 1, 0], "score": [0.7, 0.6, 0.4, 0.3], "user": LONG_IDS},
        {"auc": 0.75, "gauc": 1},
    ),
}


def assert_gives(columns, expected):
    (row,) = evaluate(pd.DataFrame(columns), values=NAMES).replace({np.nan: None}).to_dict("records")
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    assert row["reason"] or None not in expected.values()


@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_cases(case):
    assert_gives(*EDGE_CASES[case])


def test_cases_that_other_implementations_got_wrong(shared_data):
    for case in json.loads((shared_data / "edge-cases.json").read_text()):
        assert_gives({name: case[name] for name in case.keys() - {"case", "expected"}}, case["expected"])


def test_asah_gives_what_proc_publishes(shared_data):
    published = json.loads((shared_data / "asah/published.json").read_text())
    settings = {
        "scores": {"ctr": {name: name for name in ("wfns", "s100b", "ndka")}},
        "columns": {"click": "label"},
        "values": {"business_line": "asah"},
    }
    patients = pd.read_csv(shared_data / "asah/asah.csv")
    found = evaluate(patients, **settings).set_index("model")
    assert found.auc[list(published["auc"])].to_dict() == pytest.approx(published["auc"], abs=1e-12)
    assert (found.auc_se**2).to_dict() == pytest.approx(published["delong_variance"], abs=1e-12)
    pairs = {
        frozenset((row.model, row.other)): row
        for row in evaluate(patients, show="pairs", **settings).itertuples()
    }
    for names, covariance in published["delong_covariance"].items():
        assert pairs[frozenset(names.split(","))].auc_covariance == pytest.approx(covariance, abs=1e-12)
    for names, test in published["paired"].items():
        pair = pairs[frozenset(names.split(","))]
        sign = 1 if names.startswith(pair.model) else -1
        assert sign * pair.auc_delta / pair.auc_delta_se == pytest.approx(test["z"], abs=1e-9)


def test_open_bandit_matches_its_expected_results(shared_data, tmp_path):
    folder = shared_data / "open-bandit"
    for name in ("aucwatch.toml", "impressions.csv.gz"):
        shutil.copyfile(folder / name, tmp_path / name)
    config = tmp_path / "aucwatch.toml"
    aucwatch("run", config=config)
    for side in ("offline", "online"):
        expected = pd.read_csv(folder / f"expected_{side}.csv").set_index(["day", "business_line", "model"])
        found = pd.DataFrame(show(side, config=config)).set_index(expected.index.names)[expected.columns]
        pd.testing.assert_frame_equal(
            found.sort_index().astype(float), expected.sort_index().astype(float), rtol=0, atol=1e-9
        )


def test_pandas_arrow_and_the_command_agree(tmp_path):
    log = random_log(1).assign(time=pd.date_range("2026-03-01", periods=400, freq="10min"), **NAMES)
    log.to_parquet(tmp_path / "log.parquet")
    config = tmp_path / "aucwatch.toml"
    config.write_text(
        'timezone = "Asia/Tokyo"\n[[offline]]\npath = "log.parquet"\nscores = { ctr = "score" }'
    )
    aucwatch("run", config=config)
    stored = pd.DataFrame(show("offline", config=config))
    for table in (log, pa.table(log), pa.record_batch(log)):
        found = evaluate(table, timezone="Asia/Tokyo")
        assert list(found.day.astype(str)) == list(stored.day) == ["2026-03-01", "2026-03-02", "2026-03-03"]
        results = ["rows", "auc", "auc_se", "gauc", "ne"]
        pd.testing.assert_frame_equal(found[results], stored[results])


def test_slices_are_given_when_asked_for():
    log = random_log(0)
    found = evaluate(log, values=NAMES, slices=["platform"], show="slices")
    assert dict(zip(found.value, found.rows, strict=True)) == log.platform.value_counts().to_dict()


def test_an_empty_table_gives_an_empty_result():
    found = evaluate(random_log(0)[:0], values=NAMES)
    assert found.empty
    assert "auc" in found


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({}, InputError, "no column 'business_line'.*values ="),
        ({"values": NAMES, "scores": "pctr"}, InputError, "no column 'pctr'"),
        ({"values": NAMES, "scores": {"ctr": {"a": "score", "b": "p_b"}}}, InputError, "no column 'p_b'"),
        ({"values": NAMES, "slice": ["platform"]}, ConfigError, "did you mean 'slices'"),
        ({"values": NAMES, "path": "logs"}, ConfigError, "leave out `path`"),
        ({"values": NAMES, "scores": "gappy"}, InputError, "column 'gappy' holds a blank"),
    ],
)
def test_mistakes_are_named(settings, error, words):
    with pytest.raises(error, match=words):
        evaluate(random_log(0).assign(gappy=lambda log: log.score.where(log.index > 50)), **settings)


def test_a_slice_may_come_from_pandas_cut():
    log = pd.DataFrame({"click": [0, 1, 0, 1], "score": [0.1, 0.2, 0.8, 0.7], **NAMES})
    found = evaluate(
        log.assign(band=pd.cut(log["score"], [0, 0.5, 1])), scores="score", slices=["band"], show="slices"
    )
    assert dict(zip(found["value"], found["auc"], strict=True)) == {"(0.0, 0.5]": 1, "(0.5, 1.0]": 0}


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"click": [0, 0, 0, 0]}, "one class only: no positives"),
        ({"click": [1, 1, 1, 1]}, "one class only: no negatives"),
        ({}, "no GAUC: rows have no user"),
        ({"click": [0, 0, 0, 1]}, "no error: a class has only one row; no GAUC: rows have no user"),
        ({"user": [1, 2, 3, 4]}, "no GAUC: no user has both classes"),
        ({"user": [1, 1, 2, 3]}, "no GAUC error: only one user has both classes"),
        ({"user": 1}, "no error: a class has only one user; no GAUC error: only one user has both classes"),
        (
            {"user": [1, 1, 2, 2], "score": [1, 2, 3, 4]},
            "no log loss, NE or calibration: scores lie outside [0, 1]",
        ),
    ],
)
def test_the_reason_for_a_null_is_a_sentence_that_gives_each_cause_once(columns, reason):
    log = pd.DataFrame({"click": [0, 1, 0, 1], "score": [0.1, 0.2, 0.3, 0.4]} | columns)
    causes = evaluate(log, values=NAMES).reason.item().split("; ")
    assert "; ".join(cause for cause in causes if not cause.endswith("rows have no request")) == reason


def test_pairs_are_given_for_each_slice_value_too():
    log = request_log(1)
    settings = {"scores": PAIRED, "show": "pairs", "values": NAMES, "outcomes": {"revenue": {}}}
    found = evaluate(log, slices=["platform"], **settings)
    assert list(found["value"].fillna("all")) == ["all", "android", "ios", "web"]
    for rows, (_, row) in zip((log, log[log.platform == "web"]), found.iloc[[0, -1]].iterrows(), strict=True):
        alone = evaluate(rows, **settings).iloc[0].filter(regex="^rows|delta")
        assert {"request_auc_delta_se", "ndcg_delta", "revenue_auc_delta"} <= set(alone.dropna().index)
        assert row[alone.index].astype(float).to_dict() == pytest.approx(alone.to_dict(), nan_ok=True)


def test_a_list_of_objects_may_hold_each_models_scores():
    pages = [[(1, 0.9, 0.1), (0, 0.2, 0.5)], [], [(0, 0.95, 0.2), (1, 0.97, 0.3), (0, 0.1, 0.1)]]
    items = [np.array([{"click": click, "p_a": a, "p_b": b} for click, a, b in page]) for page in pages]
    settings = {"scores": {"ctr": "items.p_{model}"}, "columns": {"click": "items.click"}, "values": NAMES}
    found = evaluate(pd.DataFrame({"items": items}), **settings)
    assert dict(zip(found["model"], found["request_auc"], strict=True)) == pytest.approx({"a": 1, "b": 3 / 5})
