import os
import subprocess
import sys

import pytest

from tests.disks import files_up_to

PROGRAM = """
import numpy as np
from aucwatch.pipeline.common.jit import SCORES, kernel

@kernel(SCORES)
def first(scores):
    return scores[0]

@kernel(SCORES)
def unused(scores):
    return scores[1]

print(first(np.array([0.5], np.float32)), first(np.array([0.1])))
"""


@pytest.fixture
def run(tmp_path):
    """Runs the program from the folder `install`, and gives Numba's account of what it did with its cache."""
    for folder in ("install", "home", "tmp"):
        (tmp_path / folder).mkdir()
    (tmp_path / "install/program.py").write_text(PROGRAM)
    settings = {
        "XDG_CACHE_HOME": f"{tmp_path}/home/cache",
        "TMPDIR": f"{tmp_path}/tmp",
        "NUMBA_CACHE_DIR": "",
    }
    environment = os.environ | settings | {"NUMBA_DEBUG_CACHE": "1", "PYTHONDONTWRITEBYTECODE": "1"}

    def run():
        command = [sys.executable, tmp_path / "install/program.py"]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.stdout.endswith("0.5 0.1\n"), result.stderr
        return result.stdout

    return run


def test_a_read_only_install_keeps_the_kernels_that_it_used_in_a_private_folder(run, tmp_path):
    for blocked in ("install/__pycache__", "home/cache"):
        (tmp_path / blocked).touch()  # a file in a folder's place stops even root
    first, second = run(), run()
    assert (first.count("data saved"), second.count("data saved"), second.count("data loaded")) == (2, 0, 2)
    assert "unused" not in first
    (folder,) = (tmp_path / "tmp").iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700


def test_kernels_that_cannot_be_cached_still_run(run):
    with files_up_to(100):
        assert "data saved" not in run()
