"""New settings and names reach every stored day: it is read again, follows them, or is marked."""

import re
import sqlite3
from contextlib import closing
from itertools import product

import pandas as pd
import pytest

from tests.site import LOG, REPORT, Site, day, log_rows, report_rows

UTC_TIMES = LOG + 'naive_timezone = "UTC"\n'
REPLAY = '[[offline]]\npath = "logs/{date}.csv"\nscores = { ctr = { %s = "pctr", other = "pcvr" } }\n'
QUERY = """
[[offline]]
url = "sqlite:///%s"
query = "select * from log where date(time) = :date"
start = 2026-03-01
scores = { ctr = "pctr" }
"""


def expired(folder, settings=LOG, store_url=None):
    """Three stored days, of which the first has no log any more."""
    site = Site(folder, settings, store_url)
    oldest, *_ = site.log(1, 2, 3)
    site.run(today=30)
    oldest.unlink()
    return site


def names(site, table="offline", column="model", **filters):
    return site.read(table, **filters).groupby("day")[column].agg(lambda own: sorted(set(own))).tolist()


def test_a_new_exclude_recomputes_held_days_and_marks_the_others(tmp_path):
    site = expired(tmp_path)
    site.configure(LOG + "exclude = { position = [1] }")
    site.run(today=30)
    kept = {number: (log_rows(number)["position"] != 1).sum() for number in (2, 3)}
    assert site.by_day("trials") == {1: 1200, **kept}
    for what in ("offline", "online"):
        marked = {
            row["day"]: row["reason"].split("; ")[-1] for row in site.show(what) if row["earlier_settings"]
        }
        assert marked == {"2026-03-01": "measured before a change of exclude.position"}
    site.configure(LOG)
    site.run(today=30)
    assert site.read()["earlier_settings"].isna().all()


def test_a_new_slice_or_score_does_not_mark_old_days(tmp_path):
    site = expired(tmp_path, LOG.replace(', cvr = "pcvr"', ""))
    site.configure(LOG + 'slices = ["position"]')
    site.run(today=30)
    assert site.read()["earlier_settings"].isna().all()


@pytest.mark.parametrize(("old", "new"), [("Asia/Shanghai", "UTC"), ("UTC", "America/New_York")])
def test_a_new_time_zone_counts_no_row_twice(tmp_path, old, new):
    site = Site(tmp_path, f'timezone = "{old}"\n{UTC_TIMES}')
    site.log(1, 2, 3)
    site.run(today=30)
    for zone in (new, old):
        site.configure(f'timezone = "{zone}"\n{UTC_TIMES}')
        site.run(today=30)
        assert sum(site.by_day("trials").values()) == 3600


def test_a_new_time_zone_does_not_replace_a_day_by_the_hours_that_are_left(tmp_path):
    site = expired(tmp_path, UTC_TIMES)
    site.configure(f'timezone = "Asia/Shanghai"\n{UTC_TIMES}')
    site.run(today=30)
    assert [site.by_day("trials")[number] for number in (1, 2)] == [1200, 1200]
    assert names(site, column="earlier_settings", last=day(2)) == [["timezone"]] * 2


@pytest.mark.parametrize("offset", [-1, 2])
def test_a_new_day_offset_moves_every_day(store_url, tmp_path, offset):
    site = expired(tmp_path, store_url=store_url)
    before = site.by_day("events")
    site.configure(LOG + f"day_offset = {offset}")
    site.run(today=30)
    assert site.by_day("events") == {number + offset: clicks for number, clicks in before.items()}


def test_a_query_follows_its_url(tmp_path):
    for name, rows in (("staging.db", 1200), ("prod.db", 600)):
        with closing(sqlite3.connect(tmp_path / name)) as conn:
            log_rows(1, rows=rows).to_sql("log", conn)
    site = Site(tmp_path, QUERY % "staging.db")
    site.run(today=30)
    site.configure(QUERY % "prod.db")
    site.run(today=30)
    assert site.by_day("rows", table="offline") == {1: 600}


def test_a_renamed_model_and_line_take_their_expired_days_along(store_url, tmp_path):
    site = expired(tmp_path, LOG + 'slices = ["position"]\n', store_url)
    before = site.read(last=day(1))["auc"].tolist()
    rules = 'rename = { model = { "dn?" = "wide" }, business_line.feed = "首页", position.1 = "top" }'
    site.configure(LOG + f'slices = ["position"]\n{rules}')
    site.run(today=30)
    for table in ("offline", "online", "curves", "slices"):
        assert names(site, table) == [["din", "wide"]] * 3
        assert names(site, table, "business_line") == [["首页"]] * 3
    assert names(site, "slices", "value") == [["2", "top"]] * 3
    assert site.read(last=day(1))["auc"].tolist() == before
    assert site.read()["earlier_settings"].isna().all()


def test_expired_days_follow_a_rename_that_changes_swaps_or_is_undone(tmp_path):
    site = expired(tmp_path)
    before = site.read(task="ctr").set_index(["day", "model"])["auc"].unstack()
    for rules, name in [
        ('dnn = "a"', "a"),
        ('dnn = "b"', "b"),
        ("", "dnn"),
        ('dnn = "din", din = "dnn"', "din"),
    ]:
        site.configure(LOG + f"rename.model = {{ {rules} }}")
        for _ in range(2):
            site.run(today=30, force=True)
            assert site.read(task="ctr", model=name)["auc"].tolist() == before["dnn"].tolist()


def test_a_rename_that_the_log_has_made_needless_can_be_dropped(tmp_path):
    site = expired(tmp_path, LOG + 'rename.model.dnn = "wide"')
    site.log(2, 3, models=["wide", "din"])
    site.configure(LOG)
    site.run(today=30)
    assert names(site) == [["din", "wide"]] * 3


def test_two_expired_models_are_not_merged(tmp_path):
    site = expired(tmp_path)
    site.configure(LOG + 'rename.model."d*" = "all"')
    site.run(today=30)
    assert names(site) == [["din", "dnn"], ["all"], ["all"]]
    assert names(site, column="earlier_settings", last=day(1)) == [["rename"]]


def test_a_score_columns_model_is_renamed_in_its_pairs_too(tmp_path):
    site = expired(tmp_path, REPLAY % "old")
    site.configure(REPLAY % "new")
    site.run(today=30)
    assert names(site) == [["new", "other"]] * 3
    assert {*site.read("pairs")["model"], *site.read("pairs")["other"]} == {"new", "other"}


def test_an_alert_keeps_its_id_and_note_through_renames(tmp_path):
    site = Site(tmp_path, LOG)
    rows = log_rows(1, rows=6000, models=["dnn"])
    site.write("logs/2026-03-01.csv", rows.assign(pctr=1 - rows["pctr"]))
    site.run(today=2)
    (alert,) = site.show("alerts")
    site.command("alerts", "ack", alert["id"], "--note", "known")
    site.configure(LOG.replace("serving", "live") + 'rename.model.dnn = "wide"')
    site.run(today=2)
    assert [(each["id"], each["source"], each["model"], each["note"]) for each in site.show("alerts")] == [
        (alert["id"], "live", "wide", "known")
    ]


def test_a_source_that_gets_a_name_keeps_its_days(store_url, tmp_path):
    site = expired(tmp_path, LOG.replace('name = "serving"\n', ""), store_url)
    site.configure(LOG)
    assert "forget" not in site.command("run").stderr
    for table in ("offline", "online", "curves", "runs"):
        assert names(site, table, "source") == [["serving"]] * 3


def test_two_sources_can_swap_names(tmp_path):
    two = '[[online]]\nname = "%s"\npath = "a.csv"\n[[online]]\nname = "%s"\npath = "b.csv"\n'
    site = Site(tmp_path, two % ("x", "y"))
    for numbers, settings in (([1, 2], ("x", "y")), ([2], ("y", "x"))):
        site.configure(two % settings)
        for name in "ab":
            site.write(f"{name}.csv", report_rows(numbers, model=name))
        assert not site.run(today=3).failures
    assert names(site, "online", source="y") == [["a"], ["a"]]


def test_a_source_with_a_new_name_and_path_is_told_to_say_so(tmp_path):
    site = Site(tmp_path, REPORT)
    site.write("report.csv", report_rows([1, 2]))
    site.command("run")
    site.write("bi.csv", report_rows([2, 3]))
    moved = '[[online]]\nname = "bi"\npath = "bi.csv"\n'
    site.configure(moved)
    messages = site.command("run", status=1).stderr
    assert 'formerly = "report"' in messages
    assert "forget" not in messages
    site.configure(moved + 'formerly = "report"')
    site.command("run")
    assert names(site, "online", "source") == [["bi"]] * 3


def as_table(site, rows, name="w.db"):
    with closing(sqlite3.connect(site.folder / name)) as conn:
        rows.to_sql("log", conn, if_exists="replace")


@pytest.mark.parametrize(
    "more", ["exclude = { position = [1] }", 'rename.model.dnn = "wide"', 'encoding = "utf-8"']
)
def test_a_new_setting_does_not_hide_a_loss_from_files_that_hold_many_days(tmp_path, more):
    settings = LOG.replace("{date}", "*")
    site = Site(tmp_path, settings)
    parts = {
        (n, part): site.write(f"logs/{n}_{part}.csv", log_rows(n, seed=part))
        for n in (1, 2, 3)
        for part in (0, 1)
    }
    site.run(today=30)
    parts[2, 0].unlink()
    site.configure(settings + more)
    site.run(today=30)
    assert site.statuses() == {1: "ok", 2: "kept", 3: "ok"}
    assert site.by_day("trials")[2] == 2400


@pytest.mark.parametrize(
    ("path", "trials"), [("archive/{date}/*.csv", [2400] * 3), ("archive/{date}/1.csv", [1200] * 3)]
)
def test_a_path_that_moved_keeps_a_day_that_lost_files_and_a_narrower_one_recomputes_it(
    tmp_path, path, trials
):
    site = Site(tmp_path, LOG.replace("{date}.csv", "{date}/*.csv"))
    for number, part in product((1, 2, 3), (0, 1)):
        site.write(f"logs/{day(number)}/{part}.csv", log_rows(number, seed=part))
    site.run(today=30)
    (tmp_path / f"logs/{day(1)}/0.csv").unlink()
    (tmp_path / "logs").rename(tmp_path / "archive")
    site.configure(LOG.replace("logs/{date}.csv", path))
    site.run(today=30)
    assert list(site.by_day("trials").values()) == trials


@pytest.mark.parametrize("change", ["text", "secret"])
def test_an_edited_query_does_not_replace_what_its_table_has_expired(tmp_path, monkeypatch, change):
    settings = (QUERY % "w.db").replace(":date", ":date and '${TOKEN}' <> ''")
    monkeypatch.setenv("TOKEN", "first-token")
    site, rows = Site(tmp_path, settings), pd.concat([log_rows(number) for number in (1, 2, 3)])
    as_table(site, rows)
    site.run(today=30)
    as_table(site, rows[1800:])
    if change == "secret":
        monkeypatch.setenv("TOKEN", "second-token")
    else:
        site.configure(settings.replace("select", "SELECT"))
    site.run(today=30)
    assert site.by_day("rows", table="offline") == {1: 1200, 2: 1200, 3: 1200}
    assert site.read()["earlier_settings"].notna().any() == (change == "text")


def test_a_new_time_column_of_a_query_leaves_no_day_behind(tmp_path):
    settings = (QUERY % "w.db").replace(" where date(time) = :date", "")
    site, rows = Site(tmp_path, settings + 'columns.time = "loaded"'), pd.concat(map(log_rows, (1, 2, 3)))
    as_table(site, rows.assign(loaded=rows["time"] + pd.Timedelta(1, "D")))
    site.run(today=30)
    site.configure(settings)
    site.run(today=30)
    assert site.by_day("rows", table="offline") == {1: 1200, 2: 1200, 3: 1200}


def test_days_that_may_have_moved_or_expired_stay_until_a_person_says(tmp_path):
    site = Site(tmp_path, REPORT + 'date_order = "mdy"')
    site.write("report.csv", report_rows([1, 2]).assign(time=["01/03/2026", "02/03/2026"]))
    site.command("run")
    site.write("report.csv", report_rows([1, 2, 3]).assign(time=[f"0{n}/03/2026" for n in (1, 2, 3)]))
    site.configure(REPORT + 'date_order = "dmy"')
    advice = re.search("`aucwatch (.*)`", site.command("run").stderr)[1]
    assert len(site.by_day("trials")) == 5
    site.command(*advice.split())
    assert list(site.by_day("trials")) == [1, 2, 3]


def test_a_day_whose_rows_are_all_excluded_is_removed(tmp_path):
    settings = LOG.replace("logs/{date}", "log")
    site = Site(tmp_path, settings)
    site.write("log.csv", pd.concat([log_rows(1, models=["test"]), log_rows(2)]))
    site.run(today=30)
    site.write("log.csv", pd.concat([log_rows(1, models=["test"]), log_rows(2), log_rows(3)]))
    site.configure(settings + 'exclude.model = "test"')
    for force in (False, True):
        site.run(today=30, force=force)
        assert list(site.by_day("trials")) == [2, 3]


def test_days_that_were_forgotten_come_back_from_a_query_however_old(tmp_path):
    site = Site(tmp_path, (QUERY % "w.db").replace("start = 2026-03-01", ""))
    as_table(site, pd.concat(map(log_rows, (1, 2))))
    site.run(today=3)
    site.command("forget", "--source", "offline", "--date", day(1))
    site.run(today=40)
    assert list(site.by_day("rows", table="offline")) == [1, 2]


def test_a_failure_ends_when_its_source_leaves_the_config(tmp_path):
    site = Site(tmp_path, LOG.replace("logs/", "lgos/").replace('name = "serving"', ""))
    site.log(1)
    site.run(today=3)
    site.configure(LOG)
    site.run(today=3)
    assert site.statuses() == {None: "cleared", 1: "ok"}
