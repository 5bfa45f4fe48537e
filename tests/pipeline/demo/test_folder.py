from datetime import date, timedelta

import pyarrow.parquet as pq
import pytest
from aucwatch.pipeline.demo import story
from aucwatch.pipeline.demo.folder import write_demo

from tests.command import aucwatch, show

TODAY = date(2026, 3, 10)


@pytest.fixture(autouse=True)
def _short_history(monkeypatch):
    monkeypatch.setattr(story, "DAYS", 2)


def served(folder, day):
    return pq.read_table(folder / "logs" / "served" / str(day) / "feed.parquet").to_pandas()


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


def test_a_later_run_adds_the_new_days_and_the_late_purchases(tmp_path):
    yesterday = TODAY - timedelta(1)
    write_demo(tmp_path / "aucwatch.toml", TODAY)
    early = served(tmp_path, yesterday)
    write_demo(tmp_path / "aucwatch.toml", TODAY + timedelta(2))
    late = served(tmp_path, yesterday)

    assert max(path.name for path in (tmp_path / "logs" / "served").iterdir()) == str(TODAY + timedelta(1))
    assert early.drop(columns="conversion").equals(late.drop(columns="conversion"))
    assert (late.conversion >= early.conversion).all()
    assert late.conversion.sum() > 1.3 * early.conversion.sum()
