import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.alerts.detect import detect
from aucwatch.pipeline.config import Config

from benchmarks.alert_histories import HARMLESS, reports, write_project
from benchmarks.alert_outcomes import METRIC_FAULTS, metric_line
from tests.command import aucwatch, show
from tests.pipeline.alerts.lines import SLICE_COLUMNS, WORLD, as_stored, history, on, quiet, rows, stored
from tests.pipeline.alerts.test_launches import launch


def with_request_auc(offline, step, first=0):
    noise = np.random.default_rng(0).normal(0, 0.0005, len(offline))
    values = 0.66 + noise + step * rows(offline, first, model=1)
    return offline.assign(request_auc=values, request_auc_se=0.0005)


def alerts(offline, online):
    line, slices, config = history(offline, online), pd.DataFrame(columns=SLICE_COLUMNS), Config()
    return [as_stored(each, line, config, slices) for each in detect(line, config, config.alerted_metrics)]


def causes(alert):
    return [finding["cause"] for finding in alert["diagnosis"]]


@pytest.mark.parametrize("traffic", ["none on the line", "none for the challenger", "level"])
def test_a_challenger_with_higher_auc_and_lower_request_auc_diverges(traffic):
    offline, online = stored(launch(0.053, 1), basis="shared")
    online = {"none on the line": online[:0], "level": online}.get(traffic, online[online["model"] == "m0"])
    (alert,) = alerts(with_request_auc(offline, -0.036), online)
    assert (alert["kind"], alert["pattern"]) == ("divergence", "auc_up_request_auc_down")
    assert (alert["model"], alert["outcome"], alert["fired"]) == ("m1", "ctr", on(51))
    assert alert["figures"]["request_auc_change"] == pytest.approx(-0.036, abs=0.002)
    assert "higher, but shared Request AUC is 0.03" in alert["summary"]
    assert causes(alert) == ["between_requests"]


@pytest.mark.parametrize("candidate", ["a", "z"])
@pytest.mark.parametrize("is_live", [True, False])
def test_a_candidate_is_set_against_the_model_beside_it_in_the_replay(candidate, is_live):
    """Whatever its name, and though the line's largest model is not in the replay."""
    served, online = stored(quiet(2))
    served = with_request_auc(served, 0)
    online.loc[online["model"] == "m1", ["impressions", "trials", "events"]] *= 3
    old = served[served["model"] == "m0"].assign(source="replay", basis="shared")
    new = old.assign(model=candidate, auc=old["auc"] + 0.05, request_auc=old["request_auc"] - 0.03)
    (alert,) = alerts(pd.concat([old, new, served][: 2 + is_live]), online if is_live else online[:0])
    assert (alert["pattern"], alert["model"]) == ("auc_up_request_auc_down", candidate)
    assert alert["figures"]["against"] == "m0"


def test_a_challenger_that_two_sources_show_is_one_alert():
    offline, online = stored(launch(0.053, 1))
    offline = with_request_auc(offline, -0.036)
    (alert,) = alerts(pd.concat([offline, offline.assign(source="replay", basis="shared")]), online)
    assert (alert["model"], alert["source"]) == ("m1", "replay")


@pytest.mark.parametrize(("auc", "request_auc"), [(0.01, 0.01), (0.01, 0), (-0.01, -0.01), (-0.01, 0.01)])
def test_no_other_pair_of_signs_alerts_from_offline_alone(auc, request_auc):
    offline, online = stored(launch(auc, 1), basis="shared")
    assert alerts(with_request_auc(offline, request_auc), online[:0]) == []


@pytest.mark.parametrize(("basis", "kind"), [("shared", "divergence"), ("served", "note")])
def test_a_gain_in_ctr_excuses_it_only_on_the_models_own_traffic(basis, kind):
    offline, online = stored(launch(0.01, 1.05), basis=basis)
    assert [alert["kind"] for alert in alerts(with_request_auc(offline, -0.01), online)] == [kind]


def shifted(auc, ctr):
    line = quiet(2)
    line.auc[1, 50:] += auc
    line.rate[1, 50:] += np.log(ctr)
    return line


@pytest.mark.parametrize("line", [launch(0.053, 0.87), shifted(0.053, 0.87)])
def test_where_ctr_fell_too_it_is_that_alerts_diagnosis_and_no_leak(line):
    offline, online = stored(line)
    (alert,) = alerts(with_request_auc(offline, -0.036, 50), online)
    assert (alert["severity"], causes(alert)) == ("critical", ["between_requests"])
    assert "which ranking cannot use" in alert["diagnosis"][0]["evidence"]


def test_a_candidate_that_was_flagged_in_replay_fires_again_when_it_loses_online():
    offline, online = stored(launch(0.02, 0.87, day=30), basis="shared")
    (alert,) = alerts(with_request_auc(offline, -0.02), online[~rows(online, 0, 49, model=1)])
    assert (alert["fired"], alert["severity"], alert["figures"]["worsenings"]) == (on(31), "critical", 1)
    assert "CTR was down 1" in alert["summary"]


def test_a_shift_alerts_without_online_data_and_ends_when_both_are_back():
    line = shifted(0.02, 1)
    line.auc[1, 60:] -= 0.02
    offline, online = stored(line)
    offline = with_request_auc(offline, -0.02, 50)
    offline.loc[rows(offline, 60, model=1), "request_auc"] += 0.02
    (alert,) = alerts(offline, online[:0])
    assert (alert["kind"], alert["pattern"], alert["model"]) == (
        "divergence",
        "auc_up_request_auc_down",
        "m1",
    )
    assert (alert["fired"], alert["resolved"]) == (on(50), on(62))


@pytest.mark.parametrize(("step", "expected"), [(-0.02, ["request_auc_fell"]), (0.02, [])])
def test_a_further_metric_is_watched_for_falls_only(step, expected):
    offline, online = stored(quiet(2))
    assert [each["pattern"] for each in alerts(with_request_auc(offline, step, 50), online)] == expected


def test_a_fall_in_ctr_that_only_request_auc_shows_names_it():
    offline, online = stored(shifted(0, 0.9))
    (alert,) = alerts(with_request_auc(offline, -0.02, 50), online)
    assert (alert["pattern"], causes(alert)) == ("online_fell", ["other_metric"])


@pytest.mark.parametrize("line", [quiet(2), launch(0.02, 1.02)])
def test_request_auc_is_not_compared_across_sampling_rates(line):
    offline, online = stored(line)
    offline = with_request_auc(offline, -0.03, 50)
    assert alerts(offline, online)
    assert (
        alerts(offline.assign(sampling_rate=np.where(rows(offline, 50, model=1), 0.1, np.nan)), online) == []
    )


@pytest.mark.parametrize("scenario", METRIC_FAULTS)
def test_a_simulated_fault_is_one_alert_however_many_metrics_show_it(scenario):
    lines = [metric_line(scenario, np.random.default_rng([500, seed])) for seed in range(6)]
    assert [(len(each.alerts), each.delay <= 2) for each in lines] == [(1, True)] * 6


def test_harmless_lines_with_every_metric_seldom_alert():
    lines = [
        metric_line(name, np.random.default_rng([500, seed, len(name)]))
        for name in HARMLESS
        for seed in range(6)
    ]
    assert sum(len(each.alerts) for each in lines) <= 1


@pytest.mark.parametrize(("step", "expected"), [(0.001, 1), (0.1, 0)])
def test_a_teams_own_metric_may_be_all_that_a_source_has(tmp_path, step, expected):
    scored, counted = reports(quiet(2, days=40), WORLD)
    is_faulty = (scored["model"] == "m1") & (scored["time"] >= on(30))
    scored = scored[["time", "business_line", "model", "task"]].assign(
        miss_rate=1 - scored["auc"] + 0.03 * is_faulty
    )
    config = write_project(
        tmp_path, [(scored, counted)], f'[metrics.miss_rate]\nbetter = "lower"\nstep = {step}'
    )
    aucwatch("run", config=config)
    found = show("alerts", config=config)
    assert [(alert["pattern"], alert["model"]) for alert in found] == [("miss_rate_rose", "m1")] * expected
    assert all("reported miss_rate rose 0.0" in alert["summary"] for alert in found)


def test_a_winner_with_lower_auc_is_explained_by_its_higher_request_auc():
    offline, online = stored(launch(-0.02, 1.05), basis="shared")
    (alert,) = alerts(with_request_auc(offline, 0.02), online)
    assert (alert["pattern"], causes(alert)) == ("worse_offline_better_online", ["within_requests"])


def test_a_noisy_fall_in_request_auc_beside_a_large_gain_in_auc_is_no_leak():
    offline, online = stored(launch(0.05, 0.88))
    (alert,) = alerts(with_request_auc(offline, -0.025).assign(request_auc_se=0.025), online)
    assert causes(alert) == ["between_requests"]
