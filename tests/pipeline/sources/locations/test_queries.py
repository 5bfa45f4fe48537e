import re
import sys
from datetime import date, timedelta

import pytest
import sqlalchemy as sa
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.sources.locations import sql
from aucwatch.pipeline.sources.logs.read import LogInput
from aucwatch.pipeline.sources.reading import readings_of

from tests.pipeline.sources.reading import assert_measures, cells, impressions, read, source_of

ROWS = impressions(900, days=3)
FIRST, LAST = date(2026, 3, 12), date(2026, 3, 14)


def queried(url, query, more="", top=""):
    return f'{top}\n[[offline]]\nurl = "{url}"\nquery = "{query}"\nscores = {{ ctr = "pctr" }}\n{more}'


def fill(url):
    days = ROWS["time"].dt.date
    rows = ROWS.assign(time=ROWS["time"].map(lambda t: int(t.timestamp())), d=days, dt=days.astype(str))
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    rows.rename(columns={"user": "uid"}).to_sql(
        "log", engine, index=False, dtype={"pctr": sa.Numeric(8, 4)}, if_exists="replace"
    )


@pytest.fixture
def warehouse(tmp_path):
    fill(f"sqlite:///{tmp_path}/warehouse.db")
    return "sqlite:///warehouse.db"


def test_a_dated_query_is_streamed_from_each_database(tmp_path, store_url, monkeypatch):
    monkeypatch.setattr(sql, "_ROWS_FETCHED", 40)
    fill(store_url)
    for condition in ("d = :date", "dt = :date", "d >= :date and d < :next_date"):
        toml = queried(
            store_url, f"select * from log where {condition} and model like '%'", 'columns.user = "uid"'
        )
        assert_measures(read(tmp_path, toml, FIRST, LAST), ROWS)
    (part,) = LogInput(readings_of(source_of(tmp_path, toml), FIRST, FIRST)[0], lambda _day: True).parts()
    assert next(part()).rows.num_rows == 40


def test_a_query_without_a_date_is_asked_once(tmp_path, warehouse):
    toml = queried(warehouse, "select * from log")
    (reading,) = readings_of(source_of(tmp_path, toml))
    assert (reading.days, reading.has_query) == (None, True)
    assert_measures(read(tmp_path, toml), ROWS)


def test_the_bound_date_stands_in_for_a_time_column(tmp_path, warehouse):
    query = "select business_line, model, click, pctr from log where replace(dt, '-', '') = :date_digits"
    assert_measures(read(tmp_path, queried(warehouse, query, "start = 2026-03-10"), None, LAST), ROWS)


def test_a_table_partitioned_by_utc_date_gives_whole_local_days(tmp_path, warehouse):
    toml = queried(warehouse, "select * from log where dt = :date", top='timezone = "Asia/Shanghai"')
    assert_measures(read(tmp_path, toml, FIRST, date(2026, 3, 15)), ROWS, "Asia/Shanghai")


def test_a_query_may_be_a_report_or_a_label_log(tmp_path, warehouse):
    counts = "select business_line, model, count(*) impressions, sum(click) clicks from log"
    counts += " where dt = :date group by 1, 2"
    reported = read(tmp_path, f'[[online]]\nurl = "{warehouse}"\nquery = "{counts}"', FIRST, LAST)
    clicks = "select request_id from log where click and dt = :date"
    join = f'served = true\n[offline.join.click]\nurl = "{warehouse}"\nquery = "{clicks}"\non = "request_id"'
    query = "select business_line, model, request_id, pctr from log where dt = :date"
    joined = read(tmp_path, queried(warehouse, query, join), FIRST, LAST)
    assert_measures(joined, ROWS)
    assert cells(reported, "online", "trials", "events") == cells(joined, "online", "trials", "events")


def test_failures_name_the_cause_and_create_nothing(tmp_path, warehouse):
    with pytest.raises(InputError, match="the query failed: no such table: lgo"):
        read(tmp_path, queried(warehouse, "select * from lgo"))
    with pytest.raises(InputError, match=r"typo\.db does not exist"):
        read(tmp_path, queried("sqlite:///typo.db", "select 1"))
    assert not (tmp_path / "typo.db").exists()


def test_a_password_stays_out_of_messages(tmp_path):
    with pytest.raises(InputError) as failure:
        read(tmp_path, queried(f"postgresql://me:hunter2@/db?host={tmp_path}/hunter2", "select 1"))
    assert "hunter2" not in str(failure.value)


def test_an_at_sign_in_a_password_is_refused_before_connecting(tmp_path):
    with pytest.raises(InputError, match="%40"):
        read(tmp_path, queried(f"postgresql://me:p@ssw0rd@/db?host={tmp_path}", "select 1"))


def test_literals_in_a_query_are_not_recorded(tmp_path, warehouse):
    (reading,) = readings_of(source_of(tmp_path, queried(warehouse, "select * from remote('s3cret')")))
    assert reading.inputs == ["the query"]


@pytest.fixture(params=["postgresql", "mariadb", "mysql"])
def server_url(request):
    """These servers run nine hours ahead of UTC, and MySQL's and MariaDB's have no time zone tables."""
    return request.getfixturevalue(request.param).new_database()


def execute(url, *statements):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


@pytest.mark.parametrize(
    ("zone", "first"),
    [
        ("UTC", date(2026, 3, 12)),
        ("Asia/Tokyo", date(2026, 3, 12)),
        ("America/Los_Angeles", date(2026, 3, 7)),
        ("America/Los_Angeles", date(2026, 10, 31)),
    ],
)
def test_timestamps_fall_on_the_sources_days_whatever_the_servers_zone(tmp_path, server_url, zone, first):
    rows = ROWS.assign(time=ROWS["time"] + (first - FIRST))
    on_postgres, last = server_url.startswith("postgres"), first + timedelta(3)
    engine = sa.create_engine(server_url, poolclass=sa.NullPool)
    rows.assign(time=rows["time"].map(lambda t: int(t.timestamp()))).to_sql("log", engine, index=False)
    execute(
        server_url,
        f"alter table log add ts {'timestamptz' if on_postgres else 'timestamp null'}",
        f"update log set ts = {'to_timestamp' if on_postgres else 'from_unixtime'}(time)",
    )
    select, days = (
        "select business_line, model, click, pctr",
        " from log where ts >= :date and ts < :next_date",
    )
    settings = "nearby_days = 0", f'timezone = "{zone}"'
    for query in (f"{select}, ts as time from log", f"{select}, ts as time{days}"):
        found = read(tmp_path, queried(server_url, query, *settings), first - timedelta(1), last)
        assert_measures(found, rows, zone)
    local = rows[rows["time"].dt.tz_convert(zone).dt.date == first]
    assert_measures(read(tmp_path, queried(server_url, select + days, *settings), first, first), local, zone)


def test_decimal_and_bit_columns_are_compared_by_value(tmp_path, server_url):
    fill(server_url)
    execute(
        server_url,
        "alter table log add bot bit(1), add clicked bit(1), add line decimal(20, 10)",
        "update log set bot = case when mod(request_id, 5) = 0 then b'1' else b'0' end,"
        " clicked = case when click = 1 then b'1' else b'0' end,"
        " line = case when business_line = 'ads' then 0 else 10 end",
    )
    settings = """
        exclude = { bot = 1 }
        columns = { click = "clicked", business_line = "line" }
        rename.business_line = { 0 = "ads", 10 = "feed" }
    """
    days = read(tmp_path, queried(server_url, "select * from log", settings))
    assert_measures(days, ROWS[ROWS["request_id"] % 5 > 0])


def test_a_failure_keeps_identifiers_and_no_literal_or_value(tmp_path, store_url):
    fill(store_url)
    on_postgres = store_url.startswith("postgres")
    for query, cause in [
        ("select * from log where model 'S3CRET' 'S3CRET'", "syntax error"),
        ("select * from lgo where model = 'S3CRET'", "no such table: lgo"),
        ("select modle, 'S3CRET' from log", "no such column: modle"),
        ("select lowre('S3CRET')", "no such function: lowre"),
        ("select * from log where model = ' :S3CRET'", "are bound"),
        *[
            ('select * from log where model = \\"S3CRET\\"', "no such column"),
            ("select cast(business_line as int) from log", "wrong type"),
            ("select current_setting(business_line) from log", "UndefinedObject"),
        ]
        * on_postgres,
    ]:
        with pytest.raises(InputError, match=cause) as failure:
            read(tmp_path, queried(store_url, query))
        assert not re.search("S3CRET|feed|ads", str(failure.value))
        assert failure.value.example


def test_a_missing_driver_is_named_as_pip_knows_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r"pip install 'psycopg\[binary\]'"):
        read(tmp_path, queried(f"postgresql://me@/db?host={tmp_path}", "select 1"))
