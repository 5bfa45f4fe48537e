import numpy as np
import pytest

from benchmarks.alert_histories import World
from tests.pipeline.alerts.lines import judge, quiet, rows, stored


def even(models=2):
    line = quiet(models)
    line.impressions[:] = line.impressions[0]
    return line


@pytest.mark.parametrize(("side", "name"), [(0, "offline"), (1, "online")])
@pytest.mark.parametrize(("model", "what"), [(1, "model"), (None, "line")])
def test_what_vanishes_on_one_side_is_missing_until_it_is_back(side, name, model, what):
    figures = list(stored(even()))
    figures[side] = figures[side][~rows(figures[side], 50, 59, model)]
    (alert,) = judge(*figures)
    assert (alert.kind, alert.pattern, alert.model) == ("missing_data", f"{what}_missing_{name}", model)
    assert (alert.fired, alert.resolved) == (50, 60)


def test_a_model_that_stops_on_both_sides_is_not_missing_and_its_alert_resolves():
    line = even()
    line.rate[1, 40:] -= 0.1
    line.impressions[1, 50:] = 0
    assert [(alert.kind, alert.resolved) for alert in judge(*stored(line))] == [("divergence", 51)]


def test_a_model_whose_traffic_moved_is_retired_though_replay_still_scores_it():
    line = even()
    line.impressions[0, 50:] *= 2
    line.auc[1, 60:] -= 0.05
    offline, online = stored(line, basis="shared")
    assert judge(offline, online[~rows(online, 50, model=1)]) == []


def test_a_weekly_auc_is_not_missing_on_the_other_days():
    offline, online = stored(even())
    assert judge(offline[offline["day"].dt.day_of_week == 0], online) == []


@pytest.mark.parametrize("model", [None, 1])
def test_a_lost_click_log_is_missing_data_and_no_divergence(model):
    offline, online = stored(even())
    online.loc[rows(online, 50, 52, model), ["events", "rate"]] = 0
    (alert,) = judge(offline, online)
    assert (alert.kind, alert.pattern, alert.model, alert.resolved) == (
        "missing_data",
        "no_events",
        model,
        53,
    )


def test_days_without_clicks_are_normal_on_a_tiny_line():
    line = even()
    line.impressions[:] = 40
    offline, online = stored(line)
    assert (online["events"] == 0).any()
    assert judge(offline, online) == []


@pytest.mark.parametrize("world", [World(), World(counts=False)])
def test_reversed_scores_are_one_alert_though_auc_and_ctr_both_fall(world):
    line = even()
    line.auc[1, 50:70] = 1 - line.auc[1, 50:70]
    line.rate[1, 50:70] -= 0.3
    (alert,) = judge(*stored(line, world))
    assert (alert.kind, alert.pattern, alert.model) == ("worse_than_random", "auc_below_half", 1)
    assert (alert.fired, alert.resolved) == (50, 72)


@pytest.mark.parametrize("scores", [0.3, np.nan])
def test_a_constant_score_is_worse_than_random(scores):
    offline, online = stored(even())
    offline.loc[rows(offline, 50, model=0), ["auc", "auc_se", "min_score", "max_score"]] = (
        0.5,
        0,
        scores,
        scores,
    )
    assert [(alert.pattern, alert.model, alert.fired) for alert in judge(offline, online)] == [
        ("constant_score", 0, 50)
    ]


def test_a_low_auc_from_a_handful_of_clicks_is_not_significant():
    offline, online = stored(even(1))
    offline[["rows", "positives", "auc_se"]] = 1500, 3, 0.02
    offline["auc"] = np.random.default_rng(0).uniform(0.15, 0.9, len(offline))
    assert judge(offline, online) == []
