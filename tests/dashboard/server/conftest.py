from contextlib import ExitStack

import pytest
from aucwatch.dashboard.server.listener import serving
from aucwatch.pipeline.config import Config


@pytest.fixture
def site(store, tmp_path):
    """Starts a server with these `[dashboard]` settings, and gives its address."""
    with ExitStack() as servers:
        yield lambda notify=(), **settings: servers.enter_context(
            serving(Config(folder=tmp_path, notify=notify, dashboard=settings), store, "127.0.0.1", 0)
        )
