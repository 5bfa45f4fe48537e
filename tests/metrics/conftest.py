import pytest
from aucwatch.pipeline.metrics import engine, plan, shuffle


@pytest.fixture
def cramped(monkeypatch):
    """Make a few hundred rows take the path of a few hundred million: ranges, shards, threads and disk."""
    monkeypatch.setattr(plan, "RANGE_ROWS", 37)
    monkeypatch.setattr(plan, "SHARD_ROWS", 61)
    monkeypatch.setattr(shuffle, "BLOCK_ROWS", 23)
    monkeypatch.setattr(engine, "SMALL_GROUP_ROWS", 0)
    monkeypatch.setattr(engine, "COLLECTED_BYTES", 2000)
    monkeypatch.setattr(engine, "SHUFFLE_BYTES", 2000)


@pytest.fixture(params=["roomy", "cramped"])
def any_room(request):
    if request.param == "cramped":
        request.getfixturevalue("cramped")
