import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.config import load_config
from aucwatch.pipeline.sources.reports.past_experiments import read_past_experiments

from tests.command import aucwatch, show
from tests.pipeline.sources.reading import cells, put, read
from tests.site import report_rows

KEY = ("2026-03-12", "feed", "a")
DEFINED = "[outcomes.revenue]\n[metrics.Recall]\n"


def table(folder, fields, more="", **files):
    for name, text in files.items():
        put(folder, f"{name}.csv", text)
    toml = f'{DEFINED}[[offline]]\npath = "*.csv"\nvalues = {{ business_line = "feed" }}\n{more}'
    return cells(read(folder, toml), "offline", *fields.split())[KEY]


@pytest.mark.parametrize("more", ["", "percent = true"])
@pytest.mark.parametrize(
    ("written", "value"),
    [("43.5", 43.5), ("-0.2", -0.2), ("1.234", 1.234), ('"1,204.5"', 1204.5), ("4%", 0.04)],
)
def test_an_own_metric_is_taken_as_written_and_needs_no_auc(tmp_path, written, value, more):
    text = f"time,model,recall,recall_se\n20260312,a,{written},1.500"
    assert table(tmp_path, "Recall Recall_se auc", more, t=text) == (value, 1.5, None)


def test_a_comma_in_an_own_metric_may_mark_thousands(tmp_path):
    with pytest.raises(InputError, match=r"'recall'.*decimal ="):
        table(tmp_path, "Recall", t='time,model,recall\n20260312,a,"1,204"')


def test_request_and_outcome_metrics_may_be_percentages(tmp_path):
    text = "time,model,request_auc,ndcg,ndcg_se,revenue_auc,revenue_auc_se\n20260312,a,0.61,80,0.5,72,2"
    fields = "request_auc ndcg ndcg_se revenue_auc revenue_auc_se"
    assert table(tmp_path, fields, t=text) == (0.61, 0.8, 0.005, 0.72, 0.02)


def test_each_metric_may_have_a_file_of_its_own(tmp_path):
    files = {"auc": "time,model,auc\n20260312,a,0.7", "recall": "time,model,recall\n20260312,a,12"}
    assert table(tmp_path, "auc Recall reason", **files) == (0.7, 12, None)


def past(folder, columns, *rows):
    lines = "".join(f"feed,b,a,{row}\n" for row in rows)
    put(folder, "ab.csv", f"business_line,model,baseline,{columns}\n{lines}")
    toml = f'{DEFINED}[[past_experiments]]\npath = "ab.csv"'
    return read_past_experiments(load_config(put(folder, "aucwatch.toml", toml)))


def test_a_past_experiment_may_give_any_metric_and_outcome(tmp_path):
    columns = "task,outcome,recall_delta,recall_delta_se,revenue_auc_delta,online_lift"
    rows = past(tmp_path, columns, "cvr,,-12.5,3,,2%", "cvr,CVR,4,3,,1%", ",Revenue,,,0.01,-120%")
    assert rows["outcome"].tolist() == ["cvr", "cvr", "revenue"]
    assert rows["online_lift"].tolist() == [0.02, 0.01, -1.2]
    assert rows.loc[0, ["Recall_delta", "Recall_delta_se"]].tolist() == [-12.5, 3]
    assert rows.loc[2, "revenue_auc_delta"] == 0.01
    assert past(tmp_path, "ndcg_delta,online_lift", "0.01,2%")["outcome"].tolist() == ["ctr"]


@pytest.mark.parametrize(
    ("columns", "row", "message"),
    [
        ("outcome,auc_delta,online_lift", "gmv,0.01,2%", r"'outcome'.*\[outcomes\]"),
        ("outcome,auc_delta,online_lift", "cvr,0.01,2%", "neither the row's task"),
        ("mrr_delta,online_lift", "0.01,2%", r"METRIC_delta.*\[metrics\]"),
        ("ndcg_delta,online_lift", "1.5,2%", "'ndcg_delta', is too large"),
    ],
)
def test_a_past_experiment_that_the_config_cannot_place_is_refused(tmp_path, columns, row, message):
    with pytest.raises(InputError, match=message):
        past(tmp_path, columns, row)


def test_exported_lifts_are_read_back(tmp_path):
    days = pd.concat([report_rows(range(1, 15)), report_rows(range(5, 15), model="din", clicks=550)])
    noise = np.random.default_rng(0).normal(1, 0.01, len(days))
    put(tmp_path, "report.csv", days.assign(revenue=4e5 / days["clicks"] * noise))
    put(tmp_path, "recall.csv", days.assign(recall=days["clicks"] / 9 * noise, recall_se=0.5))
    sources = '[[online]]\npath = "report.csv"\n[[offline]]\npath = "recall.csv"'
    first = put(tmp_path, "aucwatch.toml", DEFINED + sources)
    aucwatch("run", config=first)
    exported = put(tmp_path, "lifts.csv", aucwatch("show", "lifts", "--format", "csv", config=first).stdout)
    second = put(tmp_path, "new/aucwatch.toml", f"{DEFINED}[[past_experiments]]\npath = '{exported}'")
    aucwatch("run", config=second)
    fields = ["outcome", "Recall_delta", "Recall_delta_se", "online_lift", "online_lift_se"]
    measured, imported = (
        pd.DataFrame(show("lifts", "--task", "ctr", config=config))[fields] for config in (first, second)
    )
    assert measured.dropna()["outcome"].tolist() == ["ctr", "revenue"]
    pd.testing.assert_frame_equal(imported, measured)
