import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.text import sentence

from tests.pipeline.metrics import reference
from tests.pipeline.metrics.logs import day_results, random_log


@pytest.fixture
def log():
    return random_log(1, 1000).astype({"click": "Int8"}).assign(weight=1.0)


def test_a_few_bad_rows_are_left_out_and_counted(log, limits):
    log.loc[0:2, "score"] = [np.nan, np.inf, -np.inf]
    log.loc[3:4, "click"] = None
    log.loc[5:6, "weight"] = [-1, np.nan]
    results = day_results(log, served=True, batch_rows=300, limits=limits)
    ((row,), (online,)) = results.offline, results.online
    assert (row["rows"], row["excluded"], results.problems) == (993, 7, [])
    assert row["auc"] == pytest.approx(reference.auc(log[7:]), abs=1e-12)
    # Unscored rows were still served.
    assert (online["trials"], online["events"]) == (996, log.click.drop([5, 6]).sum())


def test_too_many_blank_scores_cost_only_that_group_its_offline_results(log):
    log["model"] = np.where(log.index < 500, "dnn", "din")
    log.loc[:5, "score"] = np.inf
    results = day_results(log, served=True)
    assert [row["model"] for row in results.offline] == ["din"]
    assert [row["trials"] for row in results.online] == [500, 500]
    (problem,) = results.problems
    for words in (
        "feed / dnn / ctr",
        "6 of 500",
        "log.csv",
        "'score' holds an infinite number",
        "max_excluded",
    ):
        assert words in problem


def test_too_many_blank_labels_name_the_setting_and_give_no_online_rate(log):
    results = day_results(log.assign(click=log.click.where(log.click == 1)), served=True)
    assert (results.offline, results.online) == ([], [])
    assert 'blank_means_no = ["click"]' in results.problems[0]


def test_a_score_column_that_is_blank_throughout_is_a_model_that_did_not_run(log):
    results = day_results(log.assign(other=np.nan), scores={"ctr": {"a": "score", "b": "other"}})
    assert ([row["model"] for row in results.offline], results.pairs, results.problems) == (["a"], [], [])
    assert day_results(log.assign(score=np.nan)).problems


def test_conversion_tasks_take_their_own_rows(log, limits):
    bought = (log.other > 0.4).astype("Int8")
    log["conversion"] = bought.where(log.click == 1)  # blank where there was no click
    results = day_results(log, scores={"cvr": "score", "ctcvr": "score"}, served=True, limits=limits)
    offline, online = ({row["task"]: row for row in rows} for rows in (results.offline, results.online))
    clicked = log[log.click == 1]
    assert offline["cvr"]["auc"] == pytest.approx(reference.auc(clicked.assign(click=bought)))
    assert offline["ctcvr"]["auc"] == pytest.approx(reference.auc(log.assign(click=log.conversion.fillna(0))))
    counts = {task: (row["impressions"], row["trials"], row["events"]) for task, row in online.items()}
    conversions = log.conversion.sum()
    assert counts == {
        "ctr": (1000, 1000, len(clicked)),
        "cvr": (1000, len(clicked), conversions),
        "ctcvr": (1000, 1000, conversions),
    }


def test_a_day_without_clicks_has_null_conversion_results_with_reasons():
    log = pd.DataFrame({"click": 0, "conversion": 0, "score": [0.1, 0.2]})
    results = day_results(log, scores={"cvr": "score"}, served=True)
    (offline,), (online,) = results.offline, [row for row in results.online if row["task"] == "cvr"]
    assert (offline.get("auc"), sentence(offline["reason"])) == (None, "no rows")
    assert (online.get("rate"), sentence(online["reason"])) == (None, "no clicks")
