import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.alerts.columns import slice_columns
from aucwatch.pipeline.alerts.detect import detect
from aucwatch.pipeline.alerts.incidents import ClosedAlert, Ending, Reason
from aucwatch.pipeline.config import Config

from benchmarks.alert_frames import with_amounts
from benchmarks.alert_histories import add_conversions
from tests.pipeline.alerts.lines import (
    ALERTED_METRICS,
    SLICE_COLUMNS,
    WORLD,
    as_stored,
    history,
    on,
    quiet,
    stored,
)


def ragged(rng):
    """Models that come and go, with steps of any size, holes, blanks and extreme values."""
    days = int(rng.choice([1, 3, 9, 40, 120]))
    line = quiet(int(rng.integers(1, 6)), int(rng.integers(1000)), days)
    add_conversions(line, WORLD)
    line.impressions /= 10 ** rng.uniform(0, 5)
    for _ in range(8):
        cells = rng.integers(len(line.rate)), slice(*sorted(rng.integers(0, days + 1, 2)))
        figure, scale = [(line.rate, 0.3), (line.auc, 0.1), (line.cvr, 0.3), (line.impressions, 0)][
            rng.integers(4)
        ]
        figure[cells] = figure[cells] + rng.normal(0, scale) if scale else 0
    line.impressions[0, 0], line.auc = 1000, line.auc.clip(0.01, 0.99)
    offline, online = (frame.copy() for frame in stored(line, basis=rng.choice(["served", "shared"])))
    offline[["gauc", "mean_score", "calibration"]] = rng.uniform(0, 1, (len(offline), 3)).round(1)
    offline = pd.concat(
        [offline, offline.assign(source="replay", basis="reported", auc=0.7)], ignore_index=True
    )
    offline = offline.assign(request_auc=1 - offline["auc"], revenue_auc=offline["auc"], sampling_rate=0.1)
    clicks = online.loc[online["task"] == "ctr", "events"].to_numpy()
    value = rng.choice([1, -1, 0, 5], 4)[np.sort(rng.integers(4, size=len(clicks)))]
    amounts = pd.DataFrame({"revenue": clicks * value, "rate_se": 0.001}).iloc[:, : rng.integers(1, 3)]
    online = with_amounts(online, amounts)
    for frame, columns in (
        (offline, ["auc", "auc_se", "rows", "positives", "request_auc", "sampling_rate"]),
        (online, ["rate", "trials", "events", "impressions", "rate_se"]),
    ):
        for column in columns:
            spoilt = rng.random(len(frame)) < rng.choice([0, 0, 0.1, 1])
            frame[column] = np.where(spoilt, rng.choice([np.nan, 0, 1]), frame[column])
    return (
        frame[(rng.random(len(frame)) > rng.choice([0, 0.2])) | (frame.index == 0)]
        for frame in (offline, online)
    )


def odd_alerts(seed):
    rng = np.random.default_rng(seed)
    line = history(*ragged(rng))
    first, last = sorted(rng.integers(-20, 200, 2).tolist())
    declared = {
        "business_line": "feed",
        "baseline": "m1",
        "challengers": ["m0", "m9"],
        "from": on(first),
        "to": on(last),
    }
    config = Config.model_validate(
        {"outcomes": {"revenue": {}}, "experiments": [declared], "alerts": {"events": [{"from": on(first)}]}}
    )
    slices = pd.DataFrame(
        [
            (pd.Timestamp(on(day)), model, "training", "os", value, *rng.choice([0, 0.5, 900, np.nan], 5))
            for day in range(line.days)
            for model in line.models
            for value in "ab"
        ],
        columns=SLICE_COLUMNS,
    ).reindex(columns=slice_columns(config.alerted_metrics))
    found = detect(line, config, config.alerted_metrics, [ClosedAlert("ctr", "m0", 20, 25, 30)])
    return [(as_stored(incident, line, config, slices), line.date_of(line.days - 1)) for incident in found]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_history_gives_alerts_in_order_with_finite_numbers():
    found = [each for seed in range(20) for each in odd_alerts(seed)]
    kinds = {alert["kind"] for alert, _ in found}
    assert kinds >= {"divergence", "degradation", "worse_than_random", "missing_data"}
    assert any(alert["outcome"] == "revenue" for alert, _ in found)
    for alert, last in found:
        assert on(0) <= alert["began"] <= alert["fired"] <= (alert["resolved"] or last) <= last
        told = [alert[field] for field in ("summary", "resolution", "figures", "diagnosis")]
        assert not re.search(r"\b(nan|inf|None)\b", json.dumps(told, allow_nan=False))


def test_each_reason_for_ending_has_a_sentence_of_its_own():
    faulty = quiet(2)
    faulty.rate[1, 50:] -= 0.2
    line, slices = history(*stored(faulty)), pd.DataFrame(columns=SLICE_COLUMNS)
    (incident,) = detect(line, Config(), ALERTED_METRICS)
    ended = [replace(incident, ending=Ending(60, reason)) for reason in Reason]
    assert len({as_stored(each, line, Config(), slices)["resolution"] for each in ended}) == len(Reason)
