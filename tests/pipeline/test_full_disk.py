import pytest
from aucwatch.models import state
from aucwatch.models.errors import StoreError

from tests.disks import files_up_to
from tests.site import LOG, Site

FULL_STORE = r"aucwatch\.db: cannot write, as its disk is full.*`store`"


@pytest.mark.parametrize("size", [1000, 100_000, 260_000])
def test_a_store_that_cannot_grow_says_so_and_loses_nothing(tmp_path, size):
    site = Site(tmp_path, LOG)
    site.log(1)
    site.run(today=2)
    first_day = site.read().to_dict("records")
    site.log(2, 3, 4, 5)
    with files_up_to(size), pytest.raises(StoreError, match=FULL_STORE):
        site.run(today=6)
    assert site.read()["auc"].isin([row["auc"] for row in first_day]).sum() == len(first_day)
    assert site.run(today=6).failures == []
    assert site.read()["day"].nunique() == 5


def test_a_failed_rollback_does_not_hide_the_cause(store):
    with pytest.raises(StoreError, match=FULL_STORE), store.write() as conn, conn.begin_nested():
        conn.exec_driver_sql("PRAGMA max_page_count = 1")  # SQLite's own stand-in for a full disk
        state.put(conn, "large", "x" * 100_000)
