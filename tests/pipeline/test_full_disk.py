import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from aucwatch.models import state
from aucwatch.models.errors import StoreError
from aucwatch.pipeline.common.errors import AucwatchError
from aucwatch.pipeline.metrics.engine.spool import Spool

from tests.site import LOG, Site

FULL_STORE = r"aucwatch\.db: cannot write, as its disk is full.*`store`"


@contextmanager
def files_up_to(size):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("size", [1000, 100_000, 200_000])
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


def test_a_spill_folder_is_called_full_only_if_it_is(tmp_path):
    rows = np.zeros((100, 100), np.uint8)
    with files_up_to(1000), pytest.raises(AucwatchError, match=r"disk is full.*`spill_dir`"):
        Spool(tmp_path)._spill(rows)
    with pytest.raises(AucwatchError, match=r"No such file or directory\. Set `spill_dir` to a folder that"):
        Spool(tmp_path / "absent")._spill(rows)


def test_compiled_code_that_cannot_be_cached_still_runs(tmp_path):
    program = """
import pandas as pd
from aucwatch.pipeline import evaluate
table = {"time": "2026-03-01", "business_line": 1, "model": 1, "click": [0, 1, 0, 1], "score": [1, 2, 3, 4]}
print(evaluate(pd.DataFrame(table), scores={"ctr": "score"})["auc"].item())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    with files_up_to(100):
        result = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, text=True
        )
    assert result.stdout == "0.75\n", result.stderr
