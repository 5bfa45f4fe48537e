from datetime import date, timedelta

import numpy as np
import pyarrow.parquet as pq
import pytest
from aucwatch.pipeline.demo import story
from aucwatch.pipeline.demo.folder import write_demo

from tests.command import aucwatch, show

TODAY = date(2026, 3, 10)


@pytest.fixture(autouse=True)
def _short_history(monkeypatch):
    monkeypatch.setattr(story, "DAYS", 2)


def logs(folder):
    return {str(path.relative_to(folder)): pq.read_table(path) for path in folder.glob("logs/**/*.parquet")}


@pytest.mark.parametrize("name", ["aucwatch.toml", "aucwatch.db", "logs"])
def test_a_folder_with_the_users_own_files_is_refused_untouched(tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "--dir" in aucwatch("demo", "--dir", tmp_path, "--no-serve", status=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_the_demo_goes_beside_a_config_that_is_named(tmp_path):
    config = tmp_path / "trial" / "simulated.toml"
    aucwatch("demo", "--no-serve", config=config)
    assert len({row["day"] for row in show("offline", config=config)}) == story.DAYS


def test_a_second_run_rewrites_nothing_and_keeps_an_edited_config(tmp_path):
    config = tmp_path / "aucwatch.toml"
    write_demo(config, TODAY)
    config.write_text("# edited")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    write_demo(config, TODAY)
    assert config.read_text() == "# edited"
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_a_later_run_adds_the_new_days_and_the_late_orders(tmp_path):
    yesterday = TODAY - timedelta(1)
    write_demo(tmp_path / "aucwatch.toml", TODAY)
    early = logs(tmp_path)
    write_demo(tmp_path / "aucwatch.toml", TODAY + timedelta(2))
    late = logs(tmp_path)

    assert max(path.name for path in (tmp_path / "logs" / "served").iterdir()) == str(TODAY + timedelta(1))
    assert all(rows.equals(late[name]) for name, rows in early.items() if "replay" not in name)
    shown = set(early[f"logs/served/{yesterday}/feed.parquet"]["impression_id"].to_pylist())
    on_time, next_day = (
        len(shown.intersection(late[f"logs/orders/{day}.parquet"]["impression_id"].to_pylist()))
        for day in (yesterday, TODAY)
    )
    assert next_day > 0.5 * on_time > 0

    before, after = (each[f"logs/replay/{yesterday}/feed.parquet"] for each in (early, late))
    assert before.drop(["conversion", "amount"]).equals(after.drop(["conversion", "amount"]))
    bought, bought_since = (np.array(each["conversion"].to_pylist()) for each in (before, after))
    assert (bought_since >= bought).all()
    assert bought_since.sum() > 1.3 * bought.sum()


def test_logs_written_in_two_goes_are_those_written_in_one(tmp_path, monkeypatch):
    write_demo(tmp_path / "twice" / "aucwatch.toml", TODAY)
    write_demo(tmp_path / "twice" / "aucwatch.toml", TODAY + timedelta(3))
    write_demo(tmp_path / "twice" / "aucwatch.toml", TODAY + timedelta(4))
    monkeypatch.setattr(story, "DAYS", story.DAYS + 4)
    write_demo(tmp_path / "once" / "aucwatch.toml", TODAY + timedelta(4))
    assert logs(tmp_path / "twice") == logs(tmp_path / "once")


def test_an_earlier_releases_demo_is_moved_aside_whole(tmp_path):
    earlier = {
        ".aucwatch-demo.json": '{"first": "2025-12-01", "written_on": "2026-03-01"}',
        "aucwatch.toml": "# edited",
        "aucwatch.db": "results",
        "logs/served/2025-12-01/feed.parquet": "rows",
    }
    for name, content in earlier.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)

    said = aucwatch("demo", "--dir", tmp_path, "--no-serve").stderr
    (aside,) = tmp_path.glob("earlier-demo-*")
    assert str(aside) in said
    assert {name: (aside / name).read_text() for name in earlier} == earlier
    assert len({row["day"] for row in show("offline", config=tmp_path / "aucwatch.toml")}) == story.DAYS
