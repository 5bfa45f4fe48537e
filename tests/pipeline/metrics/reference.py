"""The definitions, written slowly: every positive against every negative."""

import numpy as np
import pandas as pd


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
    clusters = frame.user.where(frame.user.notna(), "row " + frame.index.astype(str))
    return pd.DataFrame({"a": a.groupby(clusters).sum(), "b": b.groupby(clusters).sum()})


def covariance(frame, first="score", second="score"):
    if auc(frame, first) is None:
        return None
    one, two = cluster_sums(frame, first), cluster_sums(frame, second)
    k, kp, kn = len(one), one.a.count(), one.b.count()
    if min(kp, kn) < 2:
        return None
    crossed = (one.a * two.b).sum() + (one.b * two.a).sum()
    return (
        kp / (kp - 1) * (one.a * two.a).sum() + kn / (kn - 1) * (one.b * two.b).sum() + k / (k - 1) * crossed
    )


def gauc(frame, score="score", weights="impressions"):
    users = [rows for _, rows in frame.groupby("user") if rows.click.nunique() == 2]
    if not users:
        return None, 0
    weigh = {
        "impressions": lambda rows: rows.weight.sum(),
        "clicks": lambda rows: rows.weight[rows.click == 1].sum(),
        "equal": lambda rows: 1,
    }[weights]
    mean = np.average([auc(rows, score) for rows in users], weights=[weigh(rows) for rows in users])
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
