from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from aucwatch.pipeline.common.errors import ConfigError
from aucwatch.pipeline.config import load_config
from aucwatch.pipeline.config.cron import cron_trigger

from tests.command import aucwatch

SOURCE = '[[offline]]\npath = "a.csv"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "aucwatch.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "aucwatch.toml")

    return load


def test_variables_are_filled_in_as_plain_text(load, monkeypatch):
    monkeypatch.setenv("SECRET", 'a"b\\1${HOME}')
    config = load('store = "sqlite:///${SECRET}.db"\n[dashboard]\nnotice = "$${SECRET}"')
    assert config.store.get_secret_value() == 'sqlite:///a"b\\1${HOME}.db'
    assert config.dashboard.notice == "${SECRET}"


def test_a_config_saved_by_notepad_loads(load, tmp_path):
    config = load('timezone = "Asia/Shanghai"\r\n# 时区\r\n', encoding="utf-8-sig")
    assert (config.timezone, config.folder) == ("Asia/Shanghai", tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('timezon = "UTC"', "unknown key 'timezon'; did you mean 'timezone'?"),
        (SOURCE + "score = {}", "[[offline]] 1: unknown key 'score'; did you mean 'scores'?"),
        (SOURCE + "conversion_days = 3", "move it above the first [section]"),
        ('[offline]\npath = "a.csv"', "write it as [[offline]]"),
        (SOURCE + "columns = { time = 3 }", "columns.time: should be a valid string or a valid dictionary"),
        (SOURCE + 'join.conversion = { path = "b" }', "join.conversion: needs 'on'"),
        (SOURCE + 'scores = { ctrr = "p" }', "did you mean 'ctr'?"),
        (SOURCE * 2, "two sources are called 'offline'"),
        ("conversion_days = -1", "conversion_days: should be greater than or equal to 0"),
        ('timezone = "Beijing"', "unknown time zone 'Beijing'"),
        ('schedule = "30 6 * *"', "schedule: '30 6 * *' is not cron"),
        ('schedule = "0 0 * * 8"', "is not cron"),
        ('store = "${AUCWATCH_UNSET}"', "store: the environment variable AUCWATCH_UNSET is not set"),
        ("store = sqlite", "line 1"),
        ('timezone =\u00a0"UTC"', "no-break space"),
        ('[tasks.ctr]\nevent = "like"', "built in"),
        ('[tasks.likes]\nevent = "like"', "taken by a count"),
        (
            '[[experiments]]\nbusiness_line="a"\nbaseline="b"\nchallengers=["c"]\nfrom=2026-01-01\ntask="cvrr"',
            "did you mean 'cvr'?",
        ),
    ],
)
def test_a_mistake_is_named_in_one_line(load, text, message):
    with pytest.raises(ConfigError) as caught:
        load(text)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    ['timezone = "${SECRET}"', 'schedule = "${SECRET}"', 'store = ["hunter\\\\2"]', 'store = "hunter2'],
)
def test_an_error_never_repeats_a_secret(load, monkeypatch, text):
    monkeypatch.setenv("SECRET", "hunter\\2")
    with pytest.raises(ConfigError) as caught:
        load(text)
    assert "hunter" not in str(caught.value).partition("aucwatch.toml")[2]


def test_a_missing_config_is_wrong_usage(tmp_path):
    result = aucwatch("run", config=tmp_path / "absent.toml", status=2)
    assert "aucwatch init" in result.stderr
    assert result.stdout == ""


def fire_times(expression, start, zone="UTC", count=3):
    trigger, times = cron_trigger(expression, zone), []
    now = datetime.fromisoformat(start).replace(tzinfo=ZoneInfo(zone))
    while len(times) < count:
        times.append(trigger.get_next_fire_time(None, now))
        now = datetime.fromtimestamp(times[-1].timestamp() + 1, ZoneInfo("UTC"))
    return [f"{time:%a %d %H:%M}" for time in times]


@pytest.mark.parametrize(
    ("expression", "times"),
    [
        ("30 6 * * 1", ["Mon 02 06:30", "Mon 09 06:30", "Mon 16 06:30"]),
        ("0 1 * * 0", ["Sun 01 01:00", "Sun 08 01:00", "Sun 15 01:00"]),
        ("0 1 * * 6-7", ["Sun 01 01:00", "Sat 07 01:00", "Sun 08 01:00"]),
        ("0 1 * * */3", ["Sun 01 01:00", "Wed 04 01:00", "Sat 07 01:00"]),
        ("0 1 * MAR FRI-SUN", ["Sun 01 01:00", "Fri 06 01:00", "Sat 07 01:00"]),
        ("0 1 4 * mon", ["Mon 02 01:00", "Wed 04 01:00", "Mon 09 01:00"]),
        ("*/20 3 * * *", ["Sun 01 03:00", "Sun 01 03:20", "Sun 01 03:40"]),
        ("@daily", ["Mon 02 00:00", "Tue 03 00:00", "Wed 04 00:00"]),
    ],
)
def test_cron_means_what_it_does_in_a_crontab(expression, times):
    assert fire_times(expression, "2026-03-01 00:10", "Asia/Shanghai") == times


def test_the_day_whose_hour_is_skipped_still_gets_its_run():
    days = [time[:6] for time in fire_times("30 2 * * *", "2026-03-07 00:00", "America/New_York")]
    assert days == ["Sat 07", "Sun 08", "Mon 09"]
