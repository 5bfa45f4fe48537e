"""What the demo is meant to show, as the real pipeline finds it."""

from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest
from aucwatch.models.alerts import read_alerts
from aucwatch.models.store import Store
from aucwatch.pipeline.demo import story

from tests.command import aucwatch, show


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    aucwatch("demo", "--dir", folder, "--no-serve")
    return folder / "aucwatch.toml"


def table(what, config):
    return pd.DataFrame(show(what, config=config))


def test_the_planted_faults_alert_promptly_with_the_right_diagnosis_first(config):
    """So the sales event and the change of baseline raise nothing."""
    with Store.open("sqlite:///aucwatch.db", config.parent) as store, store.read() as conn:
        alerts = read_alerts(conn).fillna({"model": "all"})
    first_day = pd.Timestamp(table("online", config).day.min())
    planted = {
        (story.ROLLBACK_LINE, story.ROLLED_BACK, "ctr", "divergence", "resolved", "gauc"): range(36, 44),
        (story.STOCK_OUT_LINE, "all", "cvr", "divergence", "resolved", "nothing"): range(68, 76),
        (story.BROKEN_LINE, story.BROKEN, "ctr", "degradation", "firing", "skew"): story.SERVING_FAULT[:3],
        (story.LEAK_LINE, story.LEAKING, "ctr", "divergence", "firing", "leak"): story.LEAK[:3],
    }
    found = [
        (
            (a.business_line, a.model, a.task, a.kind, a.state, a.diagnosis[0]["cause"]),
            (a.fired - first_day).days,
        )
        for a in alerts.itertuples()
    ]
    assert all(dict(found)[what] in days for what, days in planted.items())
    assert alerts.query("model == 'all'").diagnosis.item()[1]["cause"] == "unlogged_factors"
    others = {what[:2] for what, _ in found if what not in planted and what[0] != story.MISLED_LINE}
    assert others == {(story.CLICKBAIT_LINE, story.CLICKBAIT)}


def test_click_auc_is_lower_than_purchase_auc_yet_tracks_better(config):
    levels = table("offline", config).groupby(["task", "source"]).auc.median()
    assert levels["ctr"].between(0.7, 0.8).all()
    assert levels["cvr"].between(0.87, 0.93).all()

    tracking = table("tracking", config).query("metric == 'auc'").fillna({"business_line": "all"})
    lift = tracking.query("view == 'lift'").set_index(["task", "business_line"]).verdict
    assert set(lift["ctr"][["feed", "search"]]) == {"tracks"}
    assert "tracks" not in set(lift["cvr"])
    daily = tracking.query("view == 'daily' and n > 60").groupby("task").verdict.agg(set)
    assert daily["ctr"] == {"tracks"}
    assert "tracks" not in daily["cvr"]


def test_later_challengers_are_measured_against_the_winner(config):
    feed = table("lifts", config).query(
        "business_line == @story.WINNER_LINE and task == 'ctr' and basis == 'shared'"
    )
    assert feed.query("model == @story.WINNER").online_lift.item() > 0.02
    assert set(feed.query("model == 'bst'").baseline) == {story.WINNER}


def test_the_candidate_with_no_traffic_gets_a_forecast(config):
    assert story.CANDIDATE not in set(table("online", config).model)
    forecast = table("forecasts", config).set_index(["business_line", "task", "model"])
    assert forecast.chance_positive["feed", "ctr", story.CANDIDATE] > 0.9


def test_the_days_end_yesterday_with_conversions_still_arriving(config):
    days = table("online", config).groupby("day").conversions_provisional.all()
    assert len(days) == story.DAYS
    assert datetime.now(UTC).date() - date.fromisoformat(days.index[-1]) in (timedelta(1), timedelta(2))
    assert days.iloc[-4:].tolist() == [False, True, True, True]
