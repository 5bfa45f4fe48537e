"""Programs that some tests need and not every machine has."""

import os
import shutil
from pathlib import Path

import pytest


def require(program):
    """The program's path. Without it the test is skipped, or fails if AUCWATCH_REQUIRE_TOOLS=1."""
    # Debian keeps servers off an ordinary user's PATH.
    folders = [
        *os.get_exec_path(),
        "/usr/sbin",
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
    ]
    if found := shutil.which(program, path=os.pathsep.join(map(str, folders))):
        return found
    if os.environ.get("AUCWATCH_REQUIRE_TOOLS") == "1":
        pytest.fail(f"{program} is not installed")
    pytest.skip(f"{program} is not installed")
