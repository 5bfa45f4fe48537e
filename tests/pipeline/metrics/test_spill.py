import resource
import signal

import pytest
from aucwatch.pipeline.common.errors import AucwatchError
from aucwatch.pipeline.config import Config, OfflineSource
from aucwatch.pipeline.metrics.engine import slabs, spool
from aucwatch.pipeline.metrics.from_logs import results_from_logs

from tests.pipeline.metrics.logs import batch_of, offline, random_log


def test_spill_files_have_no_name_for_a_kill_to_leave_behind(tmp_path, cramped, monkeypatch):
    seen, append = [], spool._SpillFile.append

    def look_and_append(file, rows):
        seen.append((file, list(tmp_path.iterdir())))
        return append(file, rows)

    monkeypatch.setattr(spool._SpillFile, "append", look_and_append)
    offline(random_log(0), config=Config(spill_dir=str(tmp_path)))
    assert seen
    assert all(not names and file._file.closed for file, names in seen)


def test_a_disk_that_takes_no_more_is_a_clear_error(tmp_path, cramped):
    batch, limits = batch_of(random_log(0)), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(AucwatchError, match=f"Cannot spill rows to {tmp_path}.*`spill_dir`"):
            results_from_logs(
                [lambda: iter([batch])],
                Config(spill_dir=str(tmp_path)),
                OfflineSource(scores={"ctr": "score"}),
            )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_each_run_gives_its_memory_back_for_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(slabs, "BUDGET_BYTES", 2 * slabs.SLAB_BYTES)
    nowhere = Config(spill_dir=str(tmp_path / "absent"))  # so that spilling would fail
    for seed in range(4):
        assert offline(random_log(seed), config=nowhere)["rows"] == 400
