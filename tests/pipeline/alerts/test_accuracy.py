from dataclasses import replace

import numpy as np
import pytest
from aucwatch.pipeline.stats.intervals import normal_score
from aucwatch.pipeline.stats.windows import median, trailing
from scipy import stats

from benchmarks.alert_histories import FAULTS, HARMLESS, add_conversions, add_sales_event, simulate
from tests.pipeline.alerts.lines import WORLD, judge, quiet, stored


def simulated(scenarios, each):
    for kind, scenario in enumerate(scenarios):
        for index in range(each):
            line = simulate("feed", scenario, np.random.default_rng([500, kind, index]), WORLD)
            yield line, [alert for alert in judge(*stored(line)) if alert.kind != "note"]


def test_nearly_all_simulated_faults_are_pinned_on_their_model_within_three_days():
    caught = [
        any(0 <= alert.fired - line.fault_day <= 2 and alert.model == line.culprit for alert in alerts)
        for line, alerts in simulated(FAULTS, 20)
    ]
    assert np.mean(caught) >= 0.95


def test_harmless_histories_rarely_alert():
    years, alerts = np.sum(
        [(line.model_years, len(alerts)) for line, alerts in simulated(HARMLESS, 16)], axis=0
    )
    assert alerts / years <= 0.1


def eventful(seed):
    rng = np.random.default_rng(seed)
    line = quiet(int(rng.integers(1, 5)), seed)
    add_conversions(line, WORLD)
    line.impressions[1:, : rng.integers(0, 60)] = 0
    line.impressions[2:, rng.integers(60, 90) :] = 0
    add_sales_event(line, rng.integers(20, 80), 3)
    for _ in range(5):
        figure, scale = [(line.rate, 0.15), (line.auc, 0.03), (line.cvr, 0.2)][rng.integers(3)]
        first = rng.integers(25, 85)
        figure[rng.integers(len(figure)), first : first + rng.integers(1, 40)] += rng.normal(0, scale)
    return stored(line)


@pytest.mark.parametrize("seed", range(4))
def test_no_day_is_judged_with_later_data(seed):
    figures = eventful(seed)
    in_the_end = judge(*figures)
    assert any(alert.fired <= 85 for alert in in_the_end)
    for day in range(30, 90, 5):
        expected = [
            replace(alert, ending=alert.ending if alert.ending and alert.resolved <= day else None)
            for alert in in_the_end
            if alert.fired <= day
        ]
        assert summarised(judge(*figures, through=day)) == summarised(expected)


def summarised(alerts):
    return [(each.kind, each.pattern, each.task, each.model, each.window, each.ending) for each in alerts]


def test_the_normal_score_matches_students_t():
    t, degrees = np.meshgrid([-8.0, -3, 0.5, 4, 6], [4.0, 10, 40])
    exact = np.sign(t) * stats.norm.isf(stats.t.sf(abs(t), degrees))
    np.testing.assert_allclose(normal_score(t, degrees), exact, atol=0.07)


def test_the_trailing_median_matches_numpy():
    values = np.random.default_rng(0).normal(size=40)
    values[[3, 4, 20]] = np.nan
    ends = np.arange(1, 41)
    expected = [np.nanmedian(values[max(end - 6, 0) : end]) for end in ends]
    np.testing.assert_allclose(median(trailing(values, ends, 0, 6))[0], expected)
