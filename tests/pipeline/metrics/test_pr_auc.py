import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline import evaluate
from sklearn.metrics import average_precision_score

from tests.command import aucwatch, show
from tests.pipeline.metrics.logs import CRAMPED, day_results, offline, random_log

NAMES = {"business_line": "feed", "model": "dnn"}


def expected(log, minus=None):
    def of(score):
        return average_precision_score(log.click, log[score], sample_weight=log.weight)

    return pytest.approx(of("score") - (of(minus) if minus else 0), abs=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_scikit_learns_for_the_day_and_each_slice(seed, limits):
    log = random_log(seed)
    day = day_results(log, slices=["platform"], batch_rows=150, limits=limits)
    assert day.offline[0]["pr_auc"] == expected(log)
    assert {row["value"]: row["pr_auc"] for row in day.slices} == {
        platform: expected(rows) for platform, rows in log.groupby("platform")
    }


@pytest.mark.parametrize("ties", [[0.0], [0.3], [1.0], [0.2, 0.21], [0.0, 0.5, 1.0]])
@pytest.mark.parametrize("share", [0.15, 0.8, 1])
def test_a_tie_that_spans_several_score_ranges_is_one_threshold(ties, share):
    rng, log = np.random.default_rng(0), random_log(4, 900)
    log["score"] = np.where(rng.random(len(log)) < share, rng.choice(ties, len(log)), rng.random(len(log)))
    assert offline(log, batch_rows=200, limits=CRAMPED)["pr_auc"] == expected(log)


@pytest.mark.parametrize("sampled_space", [False, True])
def test_each_kept_negative_stands_for_those_that_sampling_dropped(sampled_space, limits):
    log = random_log(2)
    row = offline(log, negative_sampling={"ctr": 0.1}, scores_in_sampled_space=sampled_space, limits=limits)
    assert row["pr_auc"] == expected(log.assign(weight=log.weight * np.where(log.click, 1, 10)))


def test_a_pair_is_compared_on_the_rows_that_both_have_scored(limits):
    log = random_log(3)
    log.loc[::9, "score"] = log.loc[1::7, "other"] = np.nan
    (pair,) = day_results(
        log, scores={"ctr": {"a": "score", "b": "other"}}, max_excluded=0.2, limits=limits
    ).pairs
    both = log.dropna(subset=["score", "other"])
    assert pair["pr_auc_delta"] == expected(both, minus="other")


def test_it_needs_a_positive_but_no_negative_and_no_probabilities():
    log = pd.DataFrame({"model": list("aabbcc"), "click": [0, 0, 1, 1, 1, 0], "score": [-3.0, 7.0] * 3})
    found = evaluate(log, values={"business_line": "feed"})
    assert found.pr_auc.tolist() == pytest.approx([np.nan, 1, 0.5], nan_ok=True)
    assert found.reason[0].startswith("one class only: no positives")


def test_evaluate_gives_it_for_slices_and_pairs():
    log = random_log(1)
    slices = evaluate(log, values=NAMES, slices=["platform"], show="slices").set_index("value")
    assert slices.pr_auc["web"] == expected(log[log.platform == "web"])
    pairs = evaluate(log, scores={"ctr": {"a": "score", "b": "other"}}, values=NAMES, show="pairs")
    assert pairs.pr_auc_delta.item() == expected(log, minus="other")
    assert pairs.pr_auc_delta_se.isna().all()


def test_an_auc_table_may_give_it(tmp_path):
    table = (
        "time,business_line,model,task,auc,ap\n2026-03-01,feed,a,ctr,0.7,0.21\n2026-03-01,feed,b,ctr,0.7,\n"
    )
    (tmp_path / "aucs.csv").write_text(table)
    config = tmp_path / "aucwatch.toml"
    config.write_text('[[offline]]\npath = "aucs.csv"\ncolumns = { pr_auc = "ap" }')
    aucwatch("run", config=config)
    assert [row["pr_auc"] for row in show("offline", config=config)] == [0.21, None]
