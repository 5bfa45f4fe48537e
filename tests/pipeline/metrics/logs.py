"""Simulated logs, and a short way from a DataFrame to the engine."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from aucwatch.pipeline.common.batches import Batch
from aucwatch.pipeline.config import Config, OfflineSource
from aucwatch.pipeline.metrics.engine.limits import EngineLimits
from aucwatch.pipeline.metrics.from_logs import results_from_logs

PAIRED = {"ctr": {"a": "score", "b": "other"}}
REVENUE = Config(outcomes={"revenue": {}})
DAY = date(2026, 3, 1)
# A few hundred rows then take the path of a few hundred million: windows, shards, threads and disk.
CRAMPED = EngineLimits(
    memory_bytes=6000,
    buffer_bytes=600,
    own_buffer_bytes=300,
    window_bytes=12_000,
    shard_rows=61,
    bundle_rows=23,
    cohort_rows=900,
)


def random_log(seed, rows=400):
    """Each seed has its own mix of ties, weights, class balance, blank users and score width."""
    rng = np.random.default_rng(seed)
    score = rng.beta(1, rng.choice([1, 6]), rows)
    click = (rng.random(rows) < score).astype(int)
    other = np.clip(score + rng.normal(0, 0.1, rows), 0, 1)
    digits, width = rng.choice([1, 2, 17]), rng.choice(["f4", "f8"])
    score[rng.random(rows) < rng.choice([0, 0.5])] = 0.3
    users = pd.Series([f"u{user}" for user in rng.zipf(1.3, rows) % 50], dtype=object)
    return pd.DataFrame(
        {
            "score": score.round(digits).astype(width),
            "other": other.round(digits).astype(width),
            "click": click,
            "user": users.where(rng.random(rows) >= rng.choice([0, 0.2])),
            "weight": rng.lognormal(0, rng.choice([0, 1]), rows),
            "platform": rng.choice(["ios", "android", "web"], rows),
        }
    )


def request_log(seed, rows=400):
    """Request ids repeat between users, or are blank. Half the clicks have revenue, and a few other rows."""
    rng, log = np.random.default_rng([seed, 1]), random_log(seed, rows)
    requests = pd.Series(rng.integers(0, 6, rows), dtype="Int64").where(rng.random(rows) > 0.05)
    buys = rng.random(rows) < np.where(log.click, 0.5, 0.02)
    return log.assign(request=requests, revenue=buys * rng.lognormal(3, 1.5, rows).round(2))


def assert_matches(row, expected):
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-10)


def batch_of(frame):
    defaults = {"day": DAY, "business_line": "feed", "model": "dnn"}
    frame = frame.assign(**{name: value for name, value in defaults.items() if name not in frame})
    columns = {}
    for name in frame:
        values = pa.array(frame[name])
        if name in defaults:
            columns[name] = values.dictionary_encode()
        elif name in ("click", "conversion"):
            columns[f"label:{name}"] = values.cast(pa.int8())
        elif name == "platform":
            columns[f"slice:{name}"] = values.dictionary_encode()
        elif name == "revenue":
            columns[f"amount:{name}"] = values.cast(pa.float64())
        elif name in ("user", "request"):
            columns[name] = values.cast(pa.string()) if values.null_count == len(values) else values
        else:
            columns[name if name == "weight" else f"score:{name}"] = values.cast(
                values.type if pa.types.is_floating(values.type) else pa.float64()
            )
    return Batch(pa.record_batch(columns), "log.csv")


def day_results(frame, *, batch_rows=None, config=None, limits=None, **settings):
    step = batch_rows or len(frame)
    parts = [
        lambda start=start: iter([batch_of(frame[start : start + step])])
        for start in range(0, len(frame), step)
    ]
    (results,), _ = results_from_logs(
        parts, config or Config(), OfflineSource(**{"scores": {"ctr": "score"}} | settings), limits=limits
    )
    return results


def offline(frame, **settings):
    (row,) = day_results(frame, **settings).offline
    return row
