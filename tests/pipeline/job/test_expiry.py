"""What is left of a day never replaces it unasked, and the store says why the day was kept."""

import os
import re
import shlex
import shutil

import pandas as pd
import pytest

from tests.site import LOG, REPORT, Site, day, log_rows, report_rows

PARTS = LOG.replace("{date}.csv", "{date}/*.csv")


def with_parts(folder, settings=PARTS, days=(1, 2, 3)):
    site = Site(folder, settings)
    for number in days:
        for part in (0, 1):
            site.write(f"logs/{day(number)}/{part}.csv", log_rows(number, seed=part))
    return site


def hourly(first, last):
    times = pd.date_range(first, last, freq="h")
    return pd.DataFrame(
        {"time": times, "business_line": "feed", "model": "dnn", "impressions": 500, "clicks": 9}
    )


def test_days_that_lose_files_stay_until_the_command_that_the_run_names(tmp_path):
    site = with_parts(tmp_path)
    site.command("run")
    for number in (1, 2):
        (tmp_path / f"logs/{day(number)}/0.csv").unlink()
    for options in ([], [], ["--force"]):
        advice = re.search("`aucwatch (.*)`", site.command("run", *options).stderr)[1]
        assert site.by_day("trials") == {1: 2400, 2: 2400, 3: 2400}
        assert site.statuses() == {1: "kept", 2: "kept", 3: "ok"}
    site.command(*shlex.split(advice))
    assert site.by_day("trials") == {1: 1200, 2: 1200, 3: 2400}
    assert "shrunk" not in site.command("run").stderr
    assert set(site.statuses().values()) == {"ok"}


def test_accepting_takes_only_the_named_source_and_days(tmp_path):
    site = with_parts(tmp_path, PARTS + REPORT)
    site.write("report.csv", report_rows([1, 2], model="other"))
    site.run(today=30)
    site.write("report.csv", report_rows([1, 2], model="other").assign(impressions=9000))
    for number in (1, 2):
        (tmp_path / f"logs/{day(number)}/0.csv").unlink()
    site.run(today=30, accept="serving", first=day(2), last=day(2))
    assert site.by_day("trials") == {1: 12_400, 2: 11_200, 3: 2400}
    assert "did you mean 'report'" in site.command("run", "--accept", "reprot", status=2).stderr


def test_a_file_cut_at_a_line_end_does_not_replace_its_day(tmp_path):
    site = Site(tmp_path, LOG)
    (path,) = site.log(1)
    site.run(today=30)
    whole = path.read_text()
    path.write_text("".join(whole.splitlines(keepends=True)[:-1]))
    site.run(today=30)
    assert (site.by_day("trials"), site.statuses()) == ({1: 1200}, {1: "kept"})
    path.write_text(whole)
    site.run(today=30)
    assert site.statuses() == {1: "ok"}


def test_a_rolling_report_keeps_its_oldest_day_and_its_newest_is_partial(tmp_path):
    site = Site(tmp_path, REPORT)
    site.write("report.csv", hourly("2026-03-01 00:00", "2026-03-02 23:00"))
    site.run(today=30)
    site.write("report.csv", hourly("2026-03-01 15:00", "2026-03-03 14:00"))
    site.run(today=30)
    assert site.by_day("trials") == {1: 12_000, 2: 12_000, 3: 7500}
    assert site.by_day("partial") == {1: 0, 2: 0, 3: 1}


@pytest.mark.parametrize(("more", "stored"), [("", 10_000), ("max_shrink = 0.02", 9900)])
def test_a_restated_report_may_shrink_by_the_share_that_is_allowed(tmp_path, more, stored):
    site = Site(tmp_path, REPORT + more)
    site.write("report.csv", report_rows([1, 2]))
    site.run(today=30)
    site.write("report.csv", report_rows([1, 2], clicks=400).assign(impressions=[9900, 10_000]))
    site.run(today=30)
    assert site.by_day("trials") == {1: stored, 2: 10_000}
    assert site.by_day("events")[2] == 400


def test_a_day_that_vanishes_stays_marked_until_it_is_back(tmp_path):
    site = with_parts(tmp_path)
    site.command("run")
    shutil.rmtree(tmp_path / f"logs/{day(1)}")
    assert "gone" not in site.command("run").stderr  # the oldest day expires as a matter of course
    site.write(f"logs/{day(4)}/0.csv", log_rows(4, rows=2400))
    shutil.move(tmp_path / f"logs/{day(3)}", tmp_path / "away")
    for _ in range(2):
        assert "2026-03-03: its input is gone" in site.command("run").stderr
        assert site.statuses() == {1: "kept", 2: "ok", 3: "kept", 4: "ok"}
    shutil.move(tmp_path / "away", tmp_path / f"logs/{day(3)}")
    site.command("run")
    assert site.statuses()[3] == "ok"


def test_a_file_replaced_with_the_same_size_and_time_is_read(tmp_path):
    site = Site(tmp_path, LOG)
    (path,) = site.log(1)
    site.run(today=30)
    before, rows = path.stat(), log_rows(1)
    site.write(path.relative_to(tmp_path), rows.assign(click=1 - rows["click"]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    site.run(today=30)
    assert site.by_day("events") == {1: (rows["click"] == 0).sum()}


@pytest.mark.parametrize("fault", ["moved back", "extra file", "extra day"])
def test_a_mended_day_is_no_longer_failed(tmp_path, fault):
    site = with_parts(tmp_path)
    site.run(today=30)
    folder = tmp_path / f"logs/{day(4 if fault == 'extra day' else 2)}"
    if fault == "moved back":
        shutil.move(folder, tmp_path / "good")
    folder.mkdir(exist_ok=True)
    (folder / "9.csv").write_text("no,such\ncolumns,here\n")
    assert site.run(today=30).failures
    (folder / "9.csv").unlink()
    if fault == "moved back":
        folder.rmdir()
        shutil.move(tmp_path / "good", folder)
    assert not site.run(today=30).failures
    assert "failed" not in site.statuses().values()


def test_a_mended_undated_report_is_no_longer_failed(tmp_path):
    site = Site(tmp_path, REPORT)
    site.write("report.csv", report_rows([1]).drop(columns="model"))
    site.run(today=30)
    assert site.statuses() == {None: "failed"}
    site.write("report.csv", report_rows([1]))
    site.run(today=30)
    assert site.statuses() == {None: "cleared", 1: "ok"}


def test_forget_asks_before_it_deletes_what_cannot_be_read_again(tmp_path):
    site = with_parts(tmp_path)
    site.command("run")
    shutil.rmtree(tmp_path / f"logs/{day(1)}")
    (tmp_path / f"logs/{day(2)}/0.csv").unlink()
    forget = ("forget", "--source", "serving")
    assert "2026-03-01 to 2026-03-02 (2 days) is gone" in site.command(*forget, "--dry-run").stderr
    assert "--yes" in site.command(*forget, status=2).stderr
    site.command(*forget, status=2, typed="n\n")
    assert list(site.by_day("trials")) == [1, 2, 3]
    site.command(*forget, "--date", day(3))
    site.command(*forget, "--date", day(2), typed="y\n")
    assert list(site.by_day("trials")) == [1]
    site.command(*forget, "--yes")
    assert site.by_day("trials") == {}


def test_a_day_without_the_marker_that_others_have_is_partial(tmp_path):
    site = with_parts(tmp_path)
    markers = [tmp_path / f"logs/{day(number)}/_SUCCESS" for number in (1, 2, 3)]
    markers[0].touch()
    (tmp_path / f"logs/{day(3)}/_temporary").mkdir()
    assert "marker = false" in site.command("run").stderr
    assert site.by_day("partial") == {1: 0, 2: 2}
    for marker in markers:
        marker.touch()
    markers[0].unlink()  # by a clean-up
    site.command("run")
    assert site.by_day("partial") == {1: 0, 2: 0, 3: 0}


def test_markers_can_be_ignored(tmp_path):
    site = with_parts(tmp_path, PARTS + "marker = false")
    (tmp_path / f"logs/{day(1)}/_SUCCESS").touch()
    (tmp_path / f"logs/{day(3)}/_temporary").mkdir()
    site.run(today=30)
    assert site.by_day("partial") == {1: 0, 2: 0, 3: 0}


def test_a_day_with_dates_alone_is_partial_by_its_size(tmp_path):
    site = Site(tmp_path, LOG)
    for number, rows in enumerate([300, 1200, 1200, 1200, 300], 1):
        site.write(f"logs/{day(number)}.csv", log_rows(number, rows=rows).drop(columns="time"))
    site.run(today=30)
    assert site.by_day("partial") == {1: 2, 2: 0, 3: 0, 4: 0, 5: 2}


@pytest.mark.parametrize(
    "restated",
    [
        lambda rows: rows.drop(columns="conversions"),
        lambda rows: rows[::2].assign(impressions=25_000),
        lambda rows: rows.assign(impressions=[25_000, 10_000, 5000]),
    ],
    ids=["a task", "a model", "a line's traffic"],
)
def test_growth_elsewhere_does_not_hide_a_loss(tmp_path, restated):
    site = Site(tmp_path, REPORT)
    rows = pd.concat(
        [report_rows([1]), report_rows([1], model="din"), report_rows([1]).assign(business_line="ads")]
    )
    site.write("report.csv", rows)
    site.run(today=30)
    before = site.show("online")
    site.write("report.csv", restated(rows))
    site.run(today=30)
    assert (site.show("online"), site.statuses()) == (before, {1: "kept"})


def test_a_misspelt_model_can_be_merged_into_the_right_one(tmp_path):
    site = Site(tmp_path, LOG)
    site.log(1, models=["dnn", "dnnn"])
    site.run(today=30)
    site.log(1, models=["dnn"])
    site.run(today=30)
    assert set(site.read()["model"]) == {"dnn"}
