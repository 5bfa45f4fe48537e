import math
import sqlite3
import sys
import threading
from datetime import date

import pandas as pd
import pytest
from aucwatch.models import reads, writes
from aucwatch.models.errors import StoreError, StoreUrlError
from aucwatch.models.results import DayResults
from aucwatch.models.store import Store
from sqlalchemy import text

DAY = date(2026, 3, 1)


def offline(model="dnn", **values):
    return {"business_line": "feed", "model": model, "task": "ctr", "basis": "served", "auc": 0.7} | values


def online(served, rate, model="dnn"):
    return {"business_line": "feed", "model": model, "task": "ctr", "served": served, "rate": rate}


def put(store, source="log", day=DAY, **lists):
    store.writing(lambda conn: writes.replace_day(conn, source, DayResults(day, 1, **lists)))


def test_names_counts_and_precision_survive(any_store):
    names = ["DNN", "dnn", "双塔模型", "café", "cafe", "🙂'; --", "模" * 190]
    values = {"rows": 2**53 - 1, "auc": 0.1 + 0.2, "logloss": 1e-300, "reason": "没有点击 🙂" * 9000}
    put(any_store, offline=[offline(name, auc_buckets=bytes(range(128, 256)), **values) for name in names])

    rows = any_store.reading(reads.offline)
    assert sorted(rows["model"]) == sorted(names)
    assert rows[list(values)].to_dict("records") == [values] * len(names)
    assert set(rows["auc_buckets"]) == {bytes(range(128, 256))}
    assert list(any_store.reading(lambda conn: reads.offline(conn, model="dnn"))["model"]) == ["dnn"]


def test_a_day_is_replaced_whole_or_not_at_all(any_store):
    put(any_store, offline=[offline("old"), offline("kept")])
    put(any_store, "other", offline=[offline("elsewhere")])
    with pytest.raises(StoreError):
        put(any_store, offline=[offline("new")], online=[online(True, 0.1)] * 2)
    assert set(any_store.reading(reads.offline)["model"]) == {"old", "kept", "elsewhere"}

    put(any_store, offline=[offline("kept", auc=math.nan)])
    rows = any_store.reading(reads.offline).set_index("model")
    assert set(rows.index) == {"kept", "elsewhere"}
    assert math.isnan(rows.loc["kept", "auc"])


def test_a_report_wins_over_served_rows_in_reads_and_in_the_view(any_store):
    models = ["dnn", "din", "candidate"]
    put(any_store, offline=list(map(offline, models)), online=[online(True, 0.1), online(True, 0.2, "din")])
    put(any_store, "report", online=[online(False, 0.3)])
    with any_store.read() as conn:
        assert reads.online(conn).set_index("model")["rate"].to_dict() == {"dnn": 0.3, "din": 0.2}
        joined = conn.execute(text("SELECT model, auc, rate FROM daily_figures WHERE NOT provisional")).all()
    assert sorted(joined) == [("candidate", 0.7, None), ("din", 0.7, 0.2), ("dnn", 0.7, 0.3)]


def test_a_reader_neither_waits_for_a_writer_nor_sees_half_of_its_work(any_store):
    put(any_store, offline=[offline("old")])
    with any_store.read() as reader:
        with any_store.write() as writer:
            writes.replace_day(writer, "log", DayResults(DAY, 1, offline=[offline("new")]))
            version = reads.version(reader)
            assert list(reads.offline(reader)["model"]) == ["old"]
        assert list(reads.offline(reader)["model"]) == ["old"]
    assert list(any_store.reading(reads.offline)["model"]) == ["new"]
    assert any_store.reading(reads.version) != version


def test_writers_take_turns(any_store):
    def add_a_line(conn):
        writes.mark_analysis_due(conn, {f"line {len(writes.analysis_due(conn))}"})

    threads = [threading.Thread(target=any_store.writing, args=[add_a_line]) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(any_store.reading(writes.analysis_due)) == 8


def test_filters_and_types_hold_with_and_without_rows(store):
    for number in (1, 2, 3):
        put(store, day=date(2026, 3, number), offline=[offline(rows=5), offline("din", rows=6)])
    with store.read() as conn:
        some = reads.offline(conn, model=["din"], first=pd.Timestamp("2026-03-02"), last=date(2026, 3, 2))
        none = reads.offline(conn, business_line="search")
    assert some[["day", "rows"]].to_numpy().tolist() == [[pd.Timestamp("2026-03-02"), 6]]
    for name in ("day", "model", "auc", "rows", "partial"):
        assert none[name].dtype == some[name].dtype


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("aucwatch.db", "not a database URL"),
        ("sqlite://", "needs a file"),
        ("oracle://u:hunter2@127.0.0.1/db", "must start with"),
        ("postgresql://u:x@hunter2@127.0.0.1/db", "%40"),
        ("postgresql://u:hunter2/x@127.0.0.1:port/db", "not a database URL"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(tmp_path, url, message):
    with pytest.raises(StoreUrlError, match=message) as caught:
        Store.open(url, tmp_path)
    assert "hunter2" not in str(caught.value)


def test_a_refused_login_is_explained_without_its_password(mariadb, tmp_path):
    with pytest.raises(StoreError, match="Access denied") as caught:
        Store.open(mariadb.url("mysql").replace("root@", "root:hunter2@"), tmp_path)
    assert "hunter2" not in str(caught.value)


def test_a_missing_driver_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(StoreUrlError, match=r"pip install 'pymysql\[rsa\]'"):
        Store("mysql://127.0.0.1/db", tmp_path)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes\n" * 100)
    with pytest.raises(StoreError, match="not a database"):
        Store.open("sqlite:///notes.txt", tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "my notes\n" * 100


def test_another_programs_tables_are_not_adopted(tmp_path):
    other = sqlite3.connect(tmp_path / "shared.db")
    other.execute("CREATE TABLE runs (id)")
    other.close()
    with pytest.raises(StoreError, match="'runs' that aucwatch did not make"):
        Store.open("sqlite:///shared.db", tmp_path)


def test_a_postgresql_schema_can_hold_the_store(postgresql, tmp_path):
    url = postgresql.new_database()
    with Store(url, tmp_path) as shared, shared.engine.begin() as conn:
        conn.execute(text("CREATE TABLE runs (id int); CREATE SCHEMA aucwatch"))
    with Store.open(url + "?options=-csearch_path%3Daucwatch", tmp_path) as store:
        put(store, offline=[offline()])
        assert store.reading(lambda conn: conn.scalar(text("SELECT auc FROM aucwatch.daily_figures"))) == 0.7
