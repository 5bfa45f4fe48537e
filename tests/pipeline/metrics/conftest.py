import pytest
from aucwatch.pipeline.metrics import from_logs as engine
from aucwatch.pipeline.metrics.engine import dealing, plan, shuffle, slabs


@pytest.fixture
def cramped(monkeypatch):
    """Make a few hundred rows take the path of a few hundred million: ranges, shards, threads and disk."""
    monkeypatch.setattr(plan, "RANGE_ROWS", 37)
    monkeypatch.setattr(plan, "SHARD_ROWS", 61)
    monkeypatch.setattr(shuffle, "BLOCK_ROWS", 23)
    monkeypatch.setattr(engine, "SMALL_GROUP_ROWS", 0)
    monkeypatch.setattr(slabs, "BUDGET_BYTES", 6000)
    monkeypatch.setattr(slabs, "SLAB_BYTES", 600)
    monkeypatch.setattr(dealing, "_LONG_PILE_BYTES", 300)


@pytest.fixture(params=["roomy", "cramped"])
def any_room(request):
    if request.param == "cramped":
        request.getfixturevalue("cramped")
