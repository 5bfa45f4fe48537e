import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline import evaluate
from sklearn.metrics import average_precision_score

from tests.pipeline.metrics.logs import day_figures, offline, random_log

NAMES = {"business_line": "feed", "model": "dnn"}


def expected(log, score="score"):
    return pytest.approx(average_precision_score(log.click, log[score], sample_weight=log.weight), abs=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_scikit_learns_for_the_day_and_each_slice(seed, any_room):
    log = random_log(seed)
    day = day_figures(log, slices=["platform"], batch_rows=150)
    assert day.offline[0]["pr_auc"] == expected(log)
    assert {row["value"]: row["pr_auc"] for row in day.slices} == {
        platform: expected(rows) for platform, rows in log.groupby("platform")
    }


@pytest.mark.parametrize("ties", [[0.0], [0.3], [1.0], [0.2, 0.21], [0.0, 0.5, 1.0]])
@pytest.mark.parametrize("share", [0.15, 0.8, 1])
def test_a_tie_that_spans_several_score_ranges_is_one_threshold(ties, share, cramped):
    rng, log = np.random.default_rng(0), random_log(4, 900)
    log["score"] = np.where(rng.random(len(log)) < share, rng.choice(ties, len(log)), rng.random(len(log)))
    assert offline(log, batch_rows=200)["pr_auc"] == expected(log)


@pytest.mark.parametrize("sampled_space", [False, True])
def test_each_kept_negative_stands_for_those_that_sampling_dropped(sampled_space, any_room):
    log = random_log(2)
    row = offline(log, negative_sampling={"ctr": 0.1}, scores_in_sampled_space=sampled_space)
    assert row["pr_auc"] == expected(log.assign(weight=log.weight * np.where(log.click, 1, 10)))


def test_a_pair_is_compared_on_the_rows_that_both_have_scored(any_room):
    log = random_log(3)
    log.loc[::9, "score"] = log.loc[1::7, "other"] = np.nan
    (pair,) = day_figures(log, scores={"ctr": {"a": "score", "b": "other"}}, max_excluded=0.2).pairs
    both = log.dropna(subset=["score", "other"])
    assert pair["pr_auc_delta"] + expected(both, "other").expected == expected(both)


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
    assert pairs.pr_auc_delta.item() + expected(log, "other").expected == expected(log)
    assert pairs.pr_auc_delta_se.isna().all()
