import subprocess
import sys
import time
from datetime import timedelta

import pytest
from aucwatch.models import engines, leases, writes
from aucwatch.models.errors import LeaseLostError, StoreUnavailableError
from aucwatch.models.ledger import utc_now
from aucwatch.models.store import Store
from aucwatch.models.tables.ledger import Lease
from sqlalchemy import select, update


class WouldWaitError(Exception):
    pass


def refuse_to_wait(_seconds):
    raise WouldWaitError


@pytest.fixture
def rival(store_url, tmp_path):
    with Store.open(store_url, tmp_path) as store:
        yield store


def alter_lease(store, **values):
    store.writing(lambda conn: conn.execute(update(Lease).values(values)))


def ended_pid():
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as process:
        return process.pid


def test_a_live_holder_keeps_others_waiting_until_it_is_done(any_store, rival):
    with any_store.lease(), pytest.raises(WouldWaitError), rival.lease(refuse_to_wait):
        pass
    with rival.lease(refuse_to_wait) as waited:
        assert not waited


def test_a_dead_holder_is_noticed_at_once_but_only_on_its_own_host(any_store, rival):
    any_store.writing(lambda conn: leases.claim(conn, "killed"))
    host = any_store.reading(lambda conn: conn.scalar(select(Lease.host)))
    alter_lease(any_store, pid=ended_pid(), host="elsewhere")
    with pytest.raises(WouldWaitError), rival.lease(refuse_to_wait):
        pass
    alter_lease(any_store, host=host)
    with rival.lease(refuse_to_wait) as waited:
        assert not waited


def test_a_holder_that_wakes_after_its_lease_expired_writes_nothing(any_store, rival):
    with any_store.lease():
        alter_lease(rival, heartbeat=utc_now() - timedelta(seconds=leases.EXPIRY_SECONDS + 5))
        with rival.lease(refuse_to_wait), pytest.raises(LeaseLostError):
            any_store.writing(lambda conn: writes.mark_analysis_due(conn, {"feed"}))
    assert rival.reading(writes.analysis_due) == set()


def test_a_holder_that_is_busy_reading_keeps_its_lease(any_store, rival, monkeypatch):
    monkeypatch.setattr(leases, "HEARTBEAT_SECONDS", 0.02)
    long_ago = utc_now() - timedelta(hours=1)
    with any_store.lease():
        alter_lease(rival, heartbeat=long_ago)
        deadline = time.monotonic() + 30
        while rival.reading(lambda conn: conn.scalar(select(Lease.heartbeat))) == long_ago:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        with pytest.raises(WouldWaitError), rival.lease(refuse_to_wait):
            pass


@pytest.mark.parametrize("kind", ["postgresql", "mariadb", "mysql"])
def test_a_writer_that_vanished_in_a_transaction_is_cut_off(request, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(engines, "_ABANDONED_SECONDS", 1)
    with Store.open(request.getfixturevalue(kind).new_database(), tmp_path) as store:
        with pytest.raises(StoreUnavailableError), store.write() as silent:
            writes.mark_analysis_due(silent, {"lost"})
            store.writing(lambda conn: writes.mark_analysis_due(conn, {"kept"}))
        assert store.reading(writes.analysis_due) == {"kept"}
