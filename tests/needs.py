"""Programs that some tests need and not every machine has."""

import os
import shutil
import sys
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
    return _missing(f"{program} is not installed")


def require_mysql():
    """The server that `make mysql` installs. A `mysqld` on the PATH is often MariaDB's."""
    server = Path(sys.prefix, "mysql", "bin", "mysqld")
    return str(server) if server.exists() else _missing("MySQL is not installed; run `make mysql`")


def _missing(reason):
    if os.environ.get("AUCWATCH_REQUIRE_TOOLS") == "1":
        pytest.fail(reason)
    pytest.skip(reason)
