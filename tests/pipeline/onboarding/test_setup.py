import os
import resource
import signal
import subprocess
import sys
import tomllib

import pandas as pd
import pytest
from aucwatch.pipeline.onboarding.templates import template

from tests.command import aucwatch, show
from tests.pipeline.sources.reading import by_utc_date, impressions, put, report, scored

ROWS = impressions(900, days=3)


def init(folder, *names, options=()):
    config = folder / "aucwatch.toml"
    aucwatch("init", *(folder / name for name in names), *options, config=config)
    return config, tomllib.loads(config.read_text())


def counts():
    grouped = ROWS.groupby([ROWS["time"].dt.date, "business_line", "model"])["click"]
    return grouped.agg(impressions="size", clicks="sum").reset_index()


def test_a_folder_of_a_teams_files_runs_with_the_config_that_init_writes(tmp_path):
    log = ROWS.rename(columns={"time": "ts", "business_line": "biz", "user": "userId", "click": "is_click"})
    by_utc_date(tmp_path, "data/logs/dt={date}/part-00000.parquet", log.assign(pcvr=0.1), "ts")
    bought = ROWS[ROWS["click"] == 1][::3]
    by_utc_date(
        tmp_path,
        "data/orders/{date:%Y%m%d}.csv",
        bought[["request_id"]].assign(paid_at=bought["time"]),
        "paid_at",
    )
    put(
        tmp_path,
        "data/日报.csv",
        counts()
        .set_axis(["日期", "业务线", "实验组", "曝光", "点击"], axis=1)
        .to_csv(index=False)
        .encode("gbk"),
    )
    put(tmp_path, "data/training.csv", counts()[["time", "business_line", "model"]].assign(test_auc=0.7))
    put(tmp_path, "data/notes.txt", "ask about the holiday\n")
    config, written = init(tmp_path, "data")
    logs, training = written["offline"]
    assert logs == {
        "name": "logs",
        "path": "data/logs/dt={date}/*.parquet",
        "columns": {"time": "ts", "business_line": "biz", "click": "is_click", "user": "userId"},
        "scores": {"ctr": "pctr", "cvr": "pcvr"},
        "join": {
            "conversion": {
                "path": "data/orders/{date:%Y%m%d}.csv",
                "on": "request_id",
                "time": "paid_at",
                "window_days": 7,
            }
        },
    }
    assert training["columns"] == {"auc": "test_auc"}
    assert "timezone" in written
    assert "Not used: data/notes.txt" in config.read_text()
    config.unlink()
    init(tmp_path, "data", options=["--timezone", "UTC"])
    assert "100.0% of the events" in aucwatch("check", config=config).stdout
    aucwatch("run", config=config)
    assert sum(row["clicks"] for row in show("online", config=config)) == ROWS["click"].sum()
    assert sum(row["positives"] for row in show("offline", "--task", "cvr", config=config)) == len(bought)


def test_a_score_column_per_model_and_a_line_per_file_are_recognised(tmp_path):
    for line, rows in ROWS.groupby("business_line"):
        put(
            tmp_path,
            f"replay/{line}.csv",
            rows[["time", "click"]].assign(p_dnn=rows["pctr"], p_clip_rank=0.5),
        )
    (source,) = init(tmp_path, "replay/ads.csv", "replay/feed.csv")[1]["offline"]
    assert (source["path"], source["scores"]) == ("replay/{business_line}.csv", {"ctr": "p_{model}"})


def test_labels_in_words_and_scores_without_labels_still_give_a_config_that_works(tmp_path):
    put(
        tmp_path,
        "log.csv",
        ROWS.assign(click=(ROWS.index % 5 == 0), pcvr=0.1).replace({"click": {True: "hit", False: "view"}}),
    )
    config, written = init(tmp_path, "log.csv")
    assert (written["offline"][0]["positive"], written["offline"][0]["scores"]) == (
        {"click": "hit"},
        {"ctr": "pctr"},
    )
    aucwatch("check", config=config)


def test_doubts_are_marked_and_odd_names_stay_text(tmp_path):
    put(tmp_path, "r.csv", 'Day,"wer ""?\\",Impressions,Clicks\n01/03/2026,a,100,4\n')
    config, written = init(tmp_path, "r.csv")
    assert written["online"][0]["columns"]["model"] == 'wer "?\\'
    comments = " ".join(config.read_text().split())
    assert "CHECK: no column looks like the business line" in comments
    assert "date_order" in comments


def test_init_never_overwrites_and_writes_nothing_for_unknown_files(tmp_path):
    config = put(tmp_path, "aucwatch.toml", "# mine")
    log = put(tmp_path, "log.csv", ROWS)
    assert "already exists" in aucwatch("init", log, config=config, status=2).stderr
    assert config.read_text() == "# mine"
    other = tmp_path / "other.toml"
    assert "no file matches" in aucwatch("init", tmp_path / "typo", config=other, status=2).stderr
    assert "among a, b" in aucwatch("init", put(tmp_path, "x.csv", "a,b\n1,2"), config=other, status=2).stderr
    assert "time zone" in aucwatch("init", log, "--timezone", "Mars", config=other, status=2).stderr
    assert not other.exists()


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["l/dt=2026-03-01/part-0001-ab12.snappy.parquet"], "l/dt={date}/*.parquet"),
        (["l/2026/03/01/a.csv", "l/2026/03/02/b.csv"], "l/{date:%Y/%m/%d}/*.csv"),
        (
            ["l/year=2026/month=03/day=01/hour=01/0", "l/year=2026/month=03/day=01/hour=02/0"],
            "l/year={date:%Y}/month={date:%m}/day={date:%d}/hour=*/0",
        ),
        (["run_2025-01-01/imp_2026030107.csv.gz"], "run_2025-01-01/imp_{date:%Y%m%d%H}.csv.gz"),
        (["export_0313.csv", "export_0314.csv"], "export_*.csv"),
    ],
)
def test_dated_paths_become_templates(paths, expected):
    assert template(paths) == expected


def test_check_shows_rows_days_and_one_sided_names_and_stores_nothing(tmp_path):
    rows = ROWS.assign(model=ROWS["model"].map({"a": "dnn_v1", "b": "din_v2"}))
    by_utc_date(tmp_path, "{date}.parquet", rows[rows["time"].dt.day != 13])
    stated = counts().replace({"a": "dnn_v1", "b": "DIN-v2"})
    put(tmp_path, "r.csv", stated.assign(impressions=stated["impressions"] * 2))
    config = put(tmp_path, "aucwatch.toml", scored("{date}.parquet") + '\n[[online]]\npath = "r.csv"')
    before = set(tmp_path.iterdir())
    output = aucwatch("check", config=config).output
    assert "2 from 2026-03-12 to 2026-03-14 (none for 2026-03-13)" in output
    assert str(rows[rows["time"].dt.day == 14]["user"].iloc[0]) in output
    assert "Models with offline results only: din_v2" in output
    assert 'rename.model = { DIN-v2 = "din_v2" }' in output
    assert "(+100.0%)" in output
    assert set(tmp_path.iterdir()) == before


def test_check_tries_every_source_and_fails_if_one_does(tmp_path):
    put(tmp_path, "log.csv", ROWS.assign(click=ROWS["click"].replace(0, pd.NA)))
    config = put(tmp_path, "aucwatch.toml", scored("log.csv") + "\n" + report("typo.csv"))
    errors = aucwatch("check", config=config, status=1).stderr
    assert "blank_means_no" in errors
    assert "no file matches typo.csv" in errors


def test_a_config_that_cannot_be_written_whole_is_not_left_behind(tmp_path):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    put(tmp_path, "log.csv", ROWS)
    command = [sys.executable, "-B", "-m", "aucwatch.cli", "init", "log.csv"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=fill_the_disk)
    assert (result.returncode, result.stderr) == (1, "error: cannot write aucwatch.toml: File too large\n")
    assert not (tmp_path / "aucwatch.toml").exists()


def test_a_file_whose_name_is_not_utf8_leaves_no_config(tmp_path):
    put(tmp_path, os.fsdecode(b"in/caf\xe9.csv"), ROWS)
    config = tmp_path / "aucwatch.toml"
    assert "rename" in aucwatch("init", tmp_path / "in", config=config, status=2).stderr
    assert not config.exists()


def test_a_bad_cell_is_shown_on_the_terminal_and_kept_out_of_the_config(tmp_path):
    put(tmp_path, "log.csv", ROWS.assign(click=ROWS["click"].astype(str).where(ROWS.index != 7, "555-0142")))
    config = tmp_path / "aucwatch.toml"
    assert "555-0142" in aucwatch("init", tmp_path / "log.csv", config=config).stderr
    assert "555-0142" not in config.read_text()
    assert "555-0142" in aucwatch("check", config=config, status=1).stderr
