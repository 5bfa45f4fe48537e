from dataclasses import replace
from pathlib import Path

import pytest
from aucwatch.pipeline.common.errors import AucwatchError
from aucwatch.pipeline.config import Config, OfflineSource
from aucwatch.pipeline.metrics.from_logs import results_from_logs

from tests.disks import files_up_to
from tests.pipeline.metrics.logs import CRAMPED, batch_of, random_log


def compute(log, spill_dir, limits=CRAMPED, progress=None):
    batch, source = batch_of(log), OfflineSource(scores={"ctr": "score"})
    config = Config(spill_dir=str(spill_dir))
    return results_from_logs([lambda: iter([batch])], config, source, limits=limits, progress=progress).days


def open_files_in(folder):
    return [file for file in Path("/proc/self/fd").iterdir() if file.resolve().parent == folder]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux's /proc")
def test_spill_files_have_no_name_for_a_kill_to_leave_behind(tmp_path):
    seen = {}

    def look(stage, _done):
        seen[stage] = bool(open_files_in(tmp_path)), list(tmp_path.iterdir())

    compute(random_log(0), tmp_path, progress=look)
    assert seen["ranking"] == (True, [])
    assert open_files_in(tmp_path) == []


def test_a_spill_folder_is_called_full_only_if_it_is(tmp_path):
    compute(random_log(0), tmp_path)  # so that the kernels are loaded while files can still be written
    full = f"Cannot spill rows to {tmp_path}.*disk is full.*`spill_dir`"
    with files_up_to(1000), pytest.raises(AucwatchError, match=full):
        compute(random_log(0), tmp_path)
    with pytest.raises(AucwatchError, match=r"No such file or directory\. Set `spill_dir` to a folder that"):
        compute(random_log(0), tmp_path / "absent")


def test_each_group_leaves_its_memory_to_the_next(tmp_path):
    log = random_log(0, 8000).assign(model=[f"m{index}" for index in range(20)] * 400)
    # Collecting takes up to 26 bytes a row. Ranking takes over 50 more, but for one group at a time.
    limits = replace(CRAMPED, memory_bytes=40 * len(log))
    (day,) = compute(log, tmp_path / "absent", limits)  # where spilling would fail
    assert [row["rows"] for row in day.offline] == [400] * 20
