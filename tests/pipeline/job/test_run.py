import subprocess
import sys

import pandas as pd
import pytest

from tests.site import LOG, REPORT, Site, day, log_rows, report_rows


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, LOG)


def days_of(rows):
    return sorted({stamp.day for stamp in rows["day"]})


def test_each_day_is_done_once_and_downtime_is_caught_up(store_url, tmp_path):
    site = Site(tmp_path, LOG, store_url)
    site.log(1, 2, 3, 4, 5)
    assert site.run(today=2).stored == {"serving": [day(1)]}
    assert site.run(today=5).stored == {"serving": [day(2), day(3), day(4)]}
    before = site.read()
    assert site.run(today=5).stored == {"serving": []}
    pd.testing.assert_frame_equal(site.read(), before)
    assert site.read("runs")[["status", "rows"]].to_numpy().tolist() == [["ok", 1200]] * 4
    assert site.read("runs")["inputs"][0] == ["logs/2026-03-01.csv"]

    assert site.run(today=5, first=day(2), last=day(2), force=True).stored == {"serving": [day(2)]}
    pd.testing.assert_frame_equal(site.read(), before)


def test_a_corrected_file_leaves_no_stale_row(site):
    site.log(1, 2, models=["dnn", "typo"])
    site.run(today=3)
    site.log(2)
    assert site.run(today=3).stored == {"serving": [day(2)]}
    for table in ("offline", "online", "curves"):
        assert set(site.read(table, first=day(2))["model"]) == {"dnn", "din"}


def test_changed_settings_are_applied_to_stored_days(site):
    site.log(1)
    site.run(today=3)
    site.configure(LOG + "exclude = { position = [1] }")
    site.run(today=3)
    assert site.read(task="ctr")["rows"].sum() == (log_rows(1)["position"] != 1).sum()


def test_a_file_that_gains_a_day_adds_only_that_day(tmp_path):
    site = Site(tmp_path, REPORT)
    site.write("report.csv", report_rows([1, 2, 3]))
    assert site.run(today=3).stored == {"report": [day(1), day(2)]}
    assert site.run(today=4).stored == {"report": [day(3)]}
    site.write("report.csv", report_rows([2, 3, 4]))
    assert site.run(today=5).stored == {"report": [day(4)]}
    assert days_of(site.read("online")) == [1, 2, 3, 4]
    assert list(site.read("runs")["status"]) == ["ok"] * 4 + ["kept"]


def test_a_failing_day_or_source_stops_no_other_and_loses_nothing(tmp_path):
    site = Site(tmp_path, LOG + REPORT)
    site.log(1)
    site.command("run", status=1)
    before = site.read()
    site.write("logs/2026-03-01.csv", log_rows(1).drop(columns="pctr"))
    site.log(2)
    site.write("report.csv", report_rows([1, 2]))

    result = site.command("run", status=1)
    assert "pctr" in result.stderr
    assert "Traceback" not in result.stderr
    pd.testing.assert_frame_equal(site.read(last=day(1)), before)
    assert days_of(site.read()) == days_of(site.read("online", source="report")) == [1, 2]
    assert [alert["source"] for alert in site.open_alerts("run_failed")] == ["serving"]

    site.command("run", "--date", day(2))
    assert site.open_alerts("run_failed")
    site.log(1)
    site.command("run")
    assert not site.open_alerts("run_failed")


def test_a_day_that_the_database_refuses_stops_no_other(site, store):
    refusal = "CREATE TRIGGER picky BEFORE INSERT ON offline_curves WHEN NEW.day = '2026-03-01'"
    store.writing(lambda conn: conn.exec_driver_sql(f"{refusal} BEGIN SELECT RAISE(ABORT, 'not today'); END"))
    site.log(1, 2)
    assert "not today" in site.run(today=3).failures[0]
    assert days_of(site.read()) == [2]


def test_a_bad_group_keeps_its_old_figures_while_the_others_are_replaced(site):
    site.log(1)
    site.run(today=9)
    before = site.read(task="ctr").set_index("model")["auc"]
    rows = log_rows(1, seed=1)
    rows.loc[(rows["model"] == "din") & (rows["position"] == 1), "pctr"] = None
    site.write("logs/2026-03-01.csv", rows)

    for _ in range(2):
        assert "din" in site.run(today=9).failures[0]
    after = site.read(task="ctr").set_index("model")["auc"]
    assert after["din"] == before["din"]
    assert after["dnn"] != before["dnn"]
    assert len(site.read("curves", task="ctr")) == 2


def test_a_bad_group_does_not_keep_a_renamed_models_old_rows(store_url, tmp_path):
    site = Site(tmp_path, LOG, store_url)
    site.log(1)
    site.run(today=9)
    rows = log_rows(1)
    rows.loc[rows["model"] == "din", "pcvr"] = None
    site.write("logs/2026-03-01.csv", rows)
    site.configure(LOG + 'rename.model.dnn = "dnn_v1"')
    assert site.run(today=9).failures
    for table in ("offline", "online", "curves"):
        assert sorted(site.read(table, task="cvr")["model"]) == ["din", "dnn_v1"]


def test_blank_clicks_leave_the_figures_that_are_counted_over_clicks(site):
    site.log(1)
    site.run(today=9)
    before = site.read(task="cvr"), site.read("online", task="cvr")
    site.write("logs/2026-03-01.csv", log_rows(1).assign(click=lambda rows: rows["click"][::2]))
    assert "cvr has no metrics" in site.run(today=9).failures[0]
    pd.testing.assert_frame_equal(site.read(task="cvr"), before[0])
    pd.testing.assert_frame_equal(site.read("online", task="cvr"), before[1])


def test_a_report_wins_over_served_rows_only_where_it_gives_a_rate(store_url, any_store, tmp_path):
    site = Site(tmp_path, LOG + REPORT, store_url)
    site.log(1, 2, models=["dnn"])
    blank = report_rows([2, 3]).assign(impressions="--", clicks="--", conversions="--")
    site.write("report.csv", pd.concat([report_rows([1]), blank]))
    site.run(today=4)
    shown = site.show("online")
    assert [row["impressions"] for row in shown] == [10_000, 1200, None]
    assert [row["reason"] and "ctr: the report lacks" in row["reason"] for row in shown] == [None, None, True]
    joined = "SELECT trials FROM daily_figures WHERE task = 'ctr' ORDER BY day"
    assert any_store.reading(lambda conn: conn.exec_driver_sql(joined).scalars().all()) == [10_000, 1200]


def test_expired_logs_neither_erase_nor_fail_stored_days(site):
    paths = site.log(1, 2)
    site.run(today=30)
    before = site.read()
    for path in paths:
        path.unlink()
        assert site.run(today=30, force=True).failures == []
        pd.testing.assert_frame_equal(site.read(), before)


@pytest.mark.parametrize("first_hour", [1, 10])
def test_a_whole_day_outlives_its_first_hours_in_a_rolling_log(tmp_path, first_hour):
    site = Site(tmp_path, LOG.replace("logs/{date}.csv", "log.csv"))
    rows = pd.concat([log_rows(1, rows=2400), log_rows(2)])
    site.write("log.csv", rows)
    site.run(today=30)
    before = site.read()
    site.write("log.csv", rows[rows["time"] >= f"2026-03-01 {first_hour:02}:00"])
    site.run(today=30)
    pd.testing.assert_frame_equal(site.read(), before)
    assert list(site.read("runs")["status"]) == ["ok", "ok", "kept"]


@pytest.mark.parametrize("with_bad_group", [False, True])
def test_late_labels_update_their_day_which_then_outlives_their_files(site, with_bad_group):
    join = 'join.conversion = { path = "orders/{date}.csv", on = "request", time = "paid", window_days = 2 }'
    site.configure(LOG + join)
    rows = log_rows(1).assign(request=range(1200), click=1)
    if with_bad_group:  # which has the day read at every run
        rows.loc[(rows["model"] == "din") & (rows["position"] == 1), "pctr"] = None
    site.write("logs/2026-03-01.csv", rows.drop(columns="conversion"))

    def order(number, requests):
        orders = pd.DataFrame({"request": requests, "paid": f"{day(number)} 23:59:00"})
        return site.write(f"orders/{day(number)}.csv", orders)

    oldest = order(1, [1, 2, 3])
    site.run(today=2)
    assert site.show("runs")[-1]["match_rate"] == 1
    order(2, [4, 5])
    site.run(today=3)
    assert site.read("online", task="cvr")["events"].sum() == 5
    oldest.unlink()
    assert site.run(today=30, force=True).failures == []
    assert site.read("online", task="cvr")["events"].sum() == 5


def test_a_day_with_missing_hours_is_partial_until_they_arrive(site):
    site.log(1)
    site.log(2, hours=range(15))
    site.run(today=3)
    assert days_of(site.read().query("partial")) == days_of(site.read("online").query("partial")) == [2]
    site.log(2)
    site.run(today=3)
    assert not site.read()["partial"].any()


def test_the_day_in_progress_must_be_asked_for_and_is_partial_until_it_ends(site):
    site.log(1, 2)
    assert site.run(today=2, first=day(1)).stored == {"serving": [day(1)]}
    site.run(today=2, first=day(2), last=day(2))
    assert days_of(site.read().query("partial")) == [2]
    site.run(today=3)
    assert not site.read()["partial"].any()


def test_conversions_mature_on_time_though_no_file_changes(site):
    site.log(1, 2)
    for today, provisional in [(3, [1, 2]), (4, [1, 2]), (5, [2]), (6, [])]:
        site.run(today=today)
        assert days_of(site.read(task="cvr").query("provisional")) == provisional
        assert days_of(site.read("online", task="ctcvr").query("provisional")) == provisional
        assert not site.read(task="ctr")["provisional"].any()
    site.configure("conversion_days = 4\n" + LOG)
    site.run(today=6)
    assert days_of(site.read().query("provisional")) == [2]


def test_two_reports_of_one_figure_are_an_error_not_a_sum(tmp_path):
    site = Site(tmp_path, REPORT + '[[online]]\nname = "export"\npath = "export.csv"')
    site.write("report.csv", report_rows([1]))
    site.write("export.csv", pd.concat([report_rows([1], clicks=900), report_rows([1], model="din")]))
    assert "'export' and 'report' both give the online" in site.command("run", status=1).stderr
    assert {row["model"]: row["clicks"] for row in site.show("online")} == {"dnn": 500, "din": 500}


def test_a_file_that_changes_while_it_is_read_is_not_stored(site):
    site.log(1)
    result = site.run(today=2, progress=lambda _stage, _done: site.log(1))
    assert (result.stored, result.failures) == ({"serving": []}, [])
    assert site.run(today=2).stored == {"serving": [day(1)]}


def test_a_path_that_matches_nothing_is_an_error_until_something_is_stored(site):
    assert "no file matches 'logs/{date}.csv'" in site.command("run", status=1).stderr


@pytest.mark.parametrize("settings", ["", "[[online]]"])
def test_a_config_with_nothing_to_read_is_wrong_usage(tmp_path, settings):
    assert "source" in Site(tmp_path, settings).command("run", status=2).stderr


def test_a_day_that_the_source_does_not_hold_is_no_failure(site):
    site.log(1)
    assert "holds no data on 2026-03-09" in site.command("run", "--date", day(9)).stderr


@pytest.mark.parametrize(
    "arguments",
    [["--date", "3/1/26"], ["--from", day(2), "--to", day(1)], ["--date", day(1), "--to", day(2)]],
)
def test_wrong_dates_are_wrong_usage(site, arguments):
    assert site.command("run", *arguments, status=2).stderr


def test_a_firing_alert_changes_the_status_only_on_request(site):
    rows = log_rows(1, rows=6000)
    site.write("logs/2026-03-01.csv", rows.assign(pctr=1 - rows["pctr"], pcvr=1 - rows["pcvr"]))
    site.command("run")
    site.command("run", "--fail-on-alert", status=3)

    site.command("forget", "--source", "serving", "--dry-run")
    assert site.open_alerts("worse_than_random")
    site.command("forget", "--source", "serving")
    assert site.show("alerts") == []


def test_forgetting_takes_only_the_days_asked_for_and_a_run_restores_them(site):
    site.log(1, 2, 3)
    site.command("run")
    assert "did you mean 'serving'" in site.command("forget", "--source", "servng", status=2).stderr
    site.command("forget", "--source", "serving", "--from", day(2), "--to", day(2))
    for table in ("offline", "online", "curves", "source_days"):
        assert days_of(site.read(table)) == [1, 3]
    site.command("run")
    assert days_of(site.read()) == [1, 2, 3]


def test_a_bad_file_of_past_experiments_fails_the_run_but_not_its_alerts(site):
    site.configure(LOG + '[[past_experiments]]\npath = "past.csv"')
    rows = log_rows(1, rows=6000)
    site.write("logs/2026-03-01.csv", rows.assign(pctr=1 - rows["pctr"]))
    for _ in range(2):
        assert "past.csv" in site.command("run", status=1).stderr
    assert site.open_alerts("run_failed")
    assert site.open_alerts("worse_than_random")


def test_alerts_that_cannot_be_judged_raise_an_alert_and_are_judged_next_time(site, monkeypatch):
    rows = log_rows(1, rows=6000)
    site.write("logs/2026-03-01.csv", rows.assign(pctr=1 - rows["pctr"]))
    with monkeypatch.context() as patch:
        patch.setattr("aucwatch.pipeline.job.alert_rows.judge_lines", lambda *_, **__: 1 / 0)
        assert "ZeroDivisionError" in site.command("run", status=1).stderr
    assert site.open_alerts("run_failed")
    site.command("run")
    assert site.open_alerts("worse_than_random")
    assert not site.open_alerts("run_failed")


def test_the_failure_of_a_whole_source_is_listed_under_the_day_it_happened(store_url, tmp_path):
    site = Site(tmp_path, LOG, store_url)
    site.command("run", status=1)
    assert [row["day"] for row in site.show("runs", "--from", day(1))] == [None]
    assert site.show("runs", "--to", day(1)) == []


def test_a_run_with_nothing_to_do_loads_no_heavy_library(site):
    site.configure(LOG + REPORT)
    site.log(1)
    site.write("report.csv", report_rows([1]))
    site.command("run")
    command = [sys.executable, "-X", "importtime", "-m", "aucwatch.cli", "run"]
    lines = subprocess.run(command, cwd=site.folder, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in lines.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"numpy", "pyarrow", "alembic"}
