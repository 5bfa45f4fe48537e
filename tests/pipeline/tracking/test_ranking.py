"""The ranking of metrics, and the allowance for many pairs."""

import numpy as np
import pytest
from aucwatch.pipeline.config.outcomes import Outcome
from aucwatch.pipeline.tracking.ranking import best_metric
from pytest import approx

from tests.pipeline.tracking.frames import analysed, only, past

pytestmark = pytest.mark.filterwarnings("error")

NOISE = np.random.default_rng(5).normal(0, 0.004, (4, 40))


def history(count=12, **columns):
    """Request AUC calls the lifts, and AUC is noise."""
    rows = past(count, **columns)
    return rows.assign(request_auc_delta=rows["auc_delta"], auc_delta=NOISE[0, :count])


def ranked(rows, **settings):
    return analysed(past=rows, **settings).tracking.set_index("metric")


def right(rows, metric):
    return (rows[f"{metric}_delta"] * rows["online_lift"] > 0).sum()


def test_the_best_metric_is_named_with_its_record_beside_aucs():
    rows = history()
    result = analysed(past=rows).tracking
    assert only(result, "metric_rank == 1")["ranking"] == (
        f"Request AUC has called CTR best: {right(rows, 'request_auc')} of 12 experiments, "
        f"against AUC's {right(rows, 'auc')}. Its lead is clear."
    )
    assert not result["within_chance"].any()
    assert best_metric(result, "feed", "ctr", "ctr") == "request_auc"
    assert best_metric(result, "feed", "ctr", "revenue") is best_metric(result, None, "ctr", "ctr") is None


def test_skill_is_that_of_fitting_again_without_each_experiment():
    rows = history(scatter=0.01)
    gain, lift = rows["request_auc_delta"].to_numpy(), rows["online_lift"].to_numpy()
    with_metric, without = [], []
    for held in range(12):
        others = np.arange(12) != held
        with_metric.append(lift[held] - np.polyval(np.polyfit(gain[others], lift[others], 1), gain[held]))
        without.append(lift[held] - lift[others].mean())
    skill = 1 - np.square(with_metric).sum() / np.square(without).sum()
    assert ranked(rows)["call_skill"]["request_auc"] == approx(skill)


def test_a_lead_over_a_near_twin_is_within_chance():
    rows = history()
    result = ranked(rows.assign(gauc_delta=rows["request_auc_delta"] + NOISE[1, :12] / 20))
    assert result["within_chance"].to_dict() == {"auc": False, "gauc": True, "request_auc": True}
    assert "Its lead over AUC is clear, but that over" in result["ranking"].dropna().item()


def test_a_far_loss_counts_against_the_metric_that_missed_it_and_a_leak_decides_nothing():
    rows = past(12).assign(request_auc_delta=lambda rows: rows["auc_delta"])
    rows.loc[5, ["auc_delta", "request_auc_delta", "online_lift"]] = 0.12, -0.05, -0.2
    result = ranked(rows).loc[["request_auc", "auc"]]
    assert result[["metric_rank", "n", "calls"]].to_numpy().tolist() == [[1, 11, 12], [2, 11, 12]]
    assert result["calls_right"].diff().iloc[-1] == -1
    assert set(result["verdict"]) == {"tracks"}


def test_a_metric_that_points_the_wrong_way_has_called_nothing():
    rows = past(12).assign(gauc_delta=lambda rows: -rows["auc_delta"])
    assert ranked(rows)["call_skill"]["gauc"] == 0
    lower = ranked(rows.assign(outcome="wait"), outcomes={"wait": Outcome(better="lower")})
    assert lower.query("outcome == 'wait'")["metric_rank"].to_dict() == {"auc": 2, "gauc": 1}


def test_a_weak_metric_ranks_above_one_that_is_always_wrong():
    lift = 0.01 + 0.004 * np.resize([1, -1], 12)
    weak = 0.004 + 0.002 * np.resize([1, 1, -1, -1], 12) + (lift - 0.01) / 20
    result = ranked(past(12, online_lift=lift, auc_delta=-lift / 4, ndcg_delta=weak))
    assert result["call_skill"]["ndcg"] < result["call_skill"]["auc"]
    assert result["metric_rank"].to_dict() == {"auc": 2, "ndcg": 1}


def test_where_every_metric_misleads_none_is_the_best():
    result = analysed(past=past(12, slope=-4).assign(gauc_delta=lambda rows: rows["auc_delta"])).tracking
    assert result["ranking"].dropna().item().startswith("No metric has called CTR better")
    assert best_metric(result, "feed", "ctr", "ctr") is None


@pytest.mark.parametrize(("missing", "calls"), [(5, [15, 15, 15]), (13, [20, 0, 20])])
def test_metrics_are_ranked_on_the_same_experiments_and_a_new_one_waits(missing, calls):
    rows = history(20).assign(gauc_delta=np.where(np.arange(20) < missing, np.nan, NOISE[1, :20]))
    assert ranked(rows)["calls"].map(lambda count: count or 0).fillna(0).tolist() == calls


@pytest.mark.parametrize("rows", [past(12), history(5), history(online_lift=0.01)])
def test_one_metric_few_experiments_or_equal_lifts_give_no_ranking(rows):
    assert ranked(rows)["metric_rank"].isna().all()


def test_a_weak_link_is_withheld_among_unlike_pairs_but_not_among_copies():
    gain, rest = np.resize([1, -1], 40), np.resize([1, 1, -1, -1], 40)
    weak = past(40, auc_delta=0.004 * gain, online_lift=0.01 * (0.37 * gain + rest))  # r = 0.35
    assert ranked(weak)["verdict"]["auc"] == "tracks"
    names = ["gauc_delta", "request_auc_delta", "ndcg_delta"]
    assert set(ranked(weak.assign(**dict.fromkeys(names, weak["auc_delta"])))["verdict"]) == {"tracks"}

    row = ranked(weak.assign(**dict(zip(names, NOISE, strict=False)))).loc["auc"]
    assert (row["verdict"], row["r_low"] > 0) == ("unclear", True)
    assert row["reason"].endswith("could be chance among the 4 that were tried")
    assert row["ranking"].endswith("So far, that could be chance.")
