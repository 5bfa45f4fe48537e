import numpy as np
import pytest
from aucwatch.pipeline.metrics.engine.blocks import records_of
from aucwatch.pipeline.metrics.engine.radix_sort import by_score

SCORES = {
    "any bits": lambda rng, n, kind: rng.integers(0, 256, (n, kind.itemsize), np.uint8).view(kind).ravel(),
    "one narrow range": lambda rng, n, kind: rng.uniform(0.04, 0.041, n),
    "around zero": lambda rng, n, kind: rng.integers(-3, 4, n) * np.finfo(kind).smallest_subnormal,
    "one value": lambda rng, n, kind: np.full(n, rng.choice([0, -0.5])),
    "neighbours, far from others": lambda rng, n, kind: (
        rng.choice([-1e30, 0, 1e-30, 1], n) * (1 + rng.integers(0, 9, n) * np.finfo(kind).eps)
    ),
}


@pytest.mark.parametrize("kind", ["f4", "f8"])
@pytest.mark.parametrize("scores", SCORES)
def test_records_come_out_as_from_a_stable_sort(scores, kind):
    rng, dtype = np.random.default_rng(0), np.dtype([("user", "u8"), ("score", kind)], align=True)
    for size in (1, 2, 3, 64, 1000, 70_000):
        values = SCORES[scores](rng, size, np.dtype(kind))
        records = np.zeros(size, dtype)
        records["user"], records["score"] = np.arange(size), np.where(np.isfinite(values), values, 1)
        ordered = records_of(by_score(records.view(np.uint8).reshape(size, -1), dtype), dtype)
        assert ordered["user"].tolist() == records["score"].argsort(kind="stable").tolist()
