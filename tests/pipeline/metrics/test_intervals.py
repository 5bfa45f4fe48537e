"""Seeded simulations: each of many days is one draw from the same population."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.common import buckets
from aucwatch.pipeline.config import OfflineSource
from aucwatch.pipeline.metrics.from_logs import results_from_logs
from scipy.special import expit

from tests.pipeline.metrics.logs import DAY, PAIRED, REVENUE, batch_of, day_results, offline

DRAWS, USERS, ROWS_PER_USER, ROWS_PER_REQUEST = 2000, 300, 8, 4
WITH_ERRORS = ("auc", "gauc", "request_auc", "ndcg", "ne", "revenue_auc")


def clustered_log(rng, users):
    """Users differ a lot in how they click and in how the models misjudge them."""
    user = np.arange(users).repeat(ROWS_PER_USER)
    taste = rng.normal(-1, 1.5, users)[user]
    appeal = taste + rng.normal(0, 1, len(user))
    score = appeal + rng.normal(0, 1.5, users)[user]
    click = rng.random(len(user)) < expit(appeal)
    return pd.DataFrame(
        {
            "user": user,
            "request": np.arange(len(user)) // ROWS_PER_REQUEST,
            "click": click,
            "revenue": click
            * (rng.random(len(user)) < 0.5)
            * np.exp(rng.normal(0, 0.6, users)[user] + rng.normal(0, 0.6, len(user))),
            # For some users, a model has the order of their items backwards.
            "score": expit(score / 2 - 0.6 * (appeal - taste) * (rng.random(users) < 0.3)[user]),
            "other": expit((score + rng.normal(0, 1, users)[user] + rng.normal(0, 1, len(user))) / 2),
        }
    )


@pytest.fixture(scope="module", params=["clustered", "weighted"])
def draws(request):
    rng = np.random.default_rng(11)
    log = clustered_log(rng, DRAWS * USERS)
    truth = day_results(log, scores=PAIRED, served=True, config=REVENUE)
    log["day"] = np.array([DAY + timedelta(draw) for draw in range(DRAWS)]).repeat(USERS * ROWS_PER_USER)
    if request.param == "weighted":
        chance = np.where(log.score < 0.4, 0.3, 0.9)
        log = log.assign(weight=1 / chance)[rng.random(len(log)) < chance]
    source = OfflineSource(scores=PAIRED, served=True)
    return truth, results_from_logs([lambda: iter([batch_of(log)])], REVENUE, source).days


@pytest.mark.parametrize(
    ("table", "metric"),
    [("online", "rate")]
    + [("offline", name) for name in WITH_ERRORS]
    + [("pairs", f"{name}_delta") for name in WITH_ERRORS],
)
def test_95_percent_intervals_cover_93_to_97_percent(draws, table, metric):
    truth, days = draws
    if metric.startswith(("gauc", "request_auc", "ndcg")) and days[0].rows < USERS * ROWS_PER_USER:
        # Sampling changes which users and requests have both classes, so the draws' own mean is the target.
        target = np.mean([getattr(day, table)[0][metric] for day in days])
    else:
        target = getattr(truth, table)[0][metric]
    rows = pd.DataFrame([getattr(day, table)[0] for day in days])
    assert 0.93 <= ((rows[metric] - target).abs() <= 1.96 * rows[f"{metric}_se"]).mean() <= 0.97
    from_buckets = buckets.variance(
        np.array([buckets.unpack(stored) for stored in rows[f"{metric}_buckets"]])
    )
    assert from_buckets.mean() == pytest.approx(rows[metric].var(), rel=0.15)


def test_without_users_the_online_error_is_binomial():
    log = pd.DataFrame({"click": [1] * 30 + [0] * 970, "score": 0.5})
    (row,) = day_results(log, served=True).online
    assert row["rate_se"] == pytest.approx(np.sqrt(0.03 * 0.97 / 1000))


def test_negative_sampling_keeps_auc_and_is_undone_for_calibration_and_counts():
    rng = np.random.default_rng(0)
    score = rng.beta(1, 19, 400_000)
    log = pd.DataFrame({"score": score, "click": rng.random(len(score)) < score})
    log["conversion"] = log.click & (rng.random(len(log)) < 0.2)
    settings = {"scores": {"ctr": "score", "ctcvr": "score"}, "served": True}
    whole = day_results(log, **settings)
    kept = log[log.click | (rng.random(len(log)) < 0.1)]
    sampled = day_results(kept, negative_sampling={"ctr": 0.1}, **settings)
    for before, after in zip(whole.offline, sampled.offline, strict=True):
        assert abs(after["auc"] - before["auc"]) < 2 * after["auc_se"]
        for name in ("calibration", "logloss", "ne"):
            assert after[name] == pytest.approx(before[name], rel=0.015)
    for before, after in zip(whole.online, sampled.online, strict=True):
        assert after["events"] == before["events"]
        assert after["trials"] == pytest.approx(before["trials"], rel=0.015)
        assert after["impressions"] == pytest.approx(len(log), rel=0.015)
    assert offline(kept)["calibration"] < 0.3

    inflated = kept.assign(score=kept.score / (kept.score + (1 - kept.score) * 0.1))
    corrected = offline(inflated, negative_sampling={"ctr": 0.1}, scores_in_sampled_space=True)
    for name in ("auc", "calibration", "logloss"):
        assert corrected[name] == pytest.approx(sampled.offline[0][name], abs=1e-9)
