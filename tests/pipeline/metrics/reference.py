"""The definitions, written slowly: every positive against every negative."""

import numpy as np
import pandas as pd
from scipy.stats import norm, t
from sklearn.metrics import ndcg_score

WEIGHTS = {
    "impressions": lambda rows: rows.weight.sum(),
    "clicks": lambda rows: rows.weight[rows.click == 1].sum(),
    "equal": lambda rows: 1,
}


def wins(frame, score):
    positives, negatives = frame[frame.click == 1], frame[frame.click == 0]
    above = np.sign(np.subtract.outer(positives[score].to_numpy(float), negatives[score].to_numpy(float)))
    return positives, negatives, (above + 1) / 2


def auc(frame, score="score"):
    positives, negatives, won = wins(frame, score)
    if not won.size:
        return None
    return np.average(won, weights=np.outer(positives.weight, negatives.weight))


def cluster_sums(frame, score):
    positives, negatives, won = wins(frame, score)
    area = auc(frame, score)
    a = positives.weight * (np.average(won, axis=1, weights=negatives.weight) - area) / positives.weight.sum()
    b = negatives.weight * (np.average(won, axis=0, weights=positives.weight) - area) / negatives.weight.sum()
    clusters = clusters_of(frame)
    sums = {"a": a[positives.weight != 0].groupby(clusters).sum(), "b": b.groupby(clusters).sum()}
    return pd.DataFrame(sums, clusters.unique())


def clusters_of(frame):
    """The user, else the request, else the row."""
    clusters = frame.user.astype(object)
    if "request" in frame:
        clusters = clusters.where(
            clusters.notna() | frame.request.isna(), "request " + frame.request.astype(str)
        )
    return clusters.where(clusters.notna(), "row " + frame.index.astype(str))


def by_amount(frame):
    return frame.assign(weight=frame.weight * np.where(frame.click == 1, frame.revenue, 1))


def by_request(frame, score, weights):
    """A row for each request that has both classes."""
    return pd.DataFrame(
        {
            "cluster": cluster,
            "rows": len(rows),
            "weight": WEIGHTS[weights](rows),
            "request_auc": auc(rows, score),
            "ndcg": ndcg_score([rows.click], [rows[score]]),
        }
        for (cluster, _), rows in frame.groupby([clusters_of(frame), "request"])
        if rows.click.nunique() == 2
    )


def clustered_mean(values, weights, clusters):
    """With its standard error, by the delta method."""
    mean = np.average(values, weights=weights)
    influence = ((values - mean) * weights / weights.sum()).groupby(clusters).sum()
    return mean, np.sqrt((influence**2).sum() * len(influence) / (len(influence) - 1))


def request_metrics(frame, score="score", *, minus=None, weights="impressions"):
    """With `minus`, the paired differences from that column."""
    requests, suffix = by_request(frame, score, weights), "_delta" if minus else ""
    other = by_request(frame, minus, weights) if minus else {"request_auc": 0, "ndcg": 0}
    found = {} if minus else {"request_coverage": requests.rows.sum() / len(frame)}
    for name, weight in (("request_auc", requests.weight), ("ndcg", requests.rows * 0 + 1)):
        mean, error = clustered_mean(requests[name] - other[name], weight, requests.cluster)
        found |= {name + suffix: mean, f"{name}{suffix}_se": error}
    return found


def covariance(frame, first="score", second="score", *, jackknife=False):
    if auc(frame, first) is None:
        return None
    one, two = cluster_sums(frame, first), cluster_sums(frame, second)
    k, kp, kn = len(one), one.a.count(), one.b.count()
    if min(kp, kn) < 2:
        return None
    widening = 1
    if jackknife:
        share = (frame.weight * frame.click).groupby(clusters_of(frame)).sum()
        share /= share.sum()
        one["a"], two["a"] = one.a / (1 - share), two.a / (1 - share)
        widening = (t.ppf(0.975, 2 * (share**2).sum() ** 2 / (share**4).sum()) / norm.ppf(0.975)) ** 2
    crossed = (one.a * two.b).sum() + (one.b * two.a).sum()
    return widening * (
        kp / (kp - 1) * (one.a * two.a).sum() + kn / (kn - 1) * (one.b * two.b).sum() + k / (k - 1) * crossed
    )


def gauc(frame, score="score", weights="impressions"):
    users = [rows for _, rows in frame.groupby("user") if rows.click.nunique() == 2]
    if not users:
        return None, 0
    mean = np.average(
        [auc(rows, score) for rows in users], weights=[WEIGHTS[weights](rows) for rows in users]
    )
    return mean, sum(map(len, users)) / len(frame)


def metrics(frame, score="score"):
    frame = frame[np.isfinite(frame[score])]
    variance = covariance(frame, score, score)
    mean, coverage = gauc(frame, score)
    chance = np.where(frame.click == 1, frame[score], 1 - frame[score].astype(float))
    logloss = -np.average(np.log(np.clip(chance, 2**-52, 1 - 2**-52)), weights=frame.weight)
    rate = np.average(frame.click, weights=frame.weight)
    return {
        "rows": len(frame),
        "positives": frame.click.sum(),
        "auc": auc(frame, score),
        "auc_se": None if variance is None else np.sqrt(max(variance, 0)),
        "gauc": mean,
        "gauc_coverage": coverage if frame.user.notna().any() else None,
        "logloss": logloss,
        "ne": logloss / -(rate * np.log(rate) + (1 - rate) * np.log(1 - rate)) if 0 < rate < 1 else None,
        "calibration": np.average(frame[score], weights=frame.weight) / rate if rate else None,
    }
