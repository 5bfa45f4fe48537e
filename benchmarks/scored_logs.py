"""Simulated days of scored impressions, in the shapes that the speed benchmarks time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.special import expit

DAY = date(2026, 3, 1)
ROW_GROUP = 1 << 20
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Shape:
    """The default is the headline: 3 models in 4 lines, about 20 rows a user, float32, about 5% clicks."""

    line_shares: tuple[float, ...] = (0.6, 0.2, 0.15, 0.05)
    models: int = 3
    score_type: str = "float32"
    score_digits: int | None = None
    text_users: bool = False
    whale_share: float = 0
    base_logit: float = -3.35
    weighted: bool = False
    paired_models: int = 0
    purchases: bool = False  # conversions, their scores, and two columns to slice by
    request_items: int = 1  # above 1, rows come in requests, and purchases have a value
    impression_ids: bool = False
    days: int = 0  # spread rows over this many days, in a `time` column


def batches(shape: Shape, rows: int, seed: int, batch_rows: int = ROW_GROUP) -> Iterator[pa.Table]:
    for start in range(0, rows, batch_rows):
        yield _batch(shape, np.random.default_rng([seed, start]), start, min(batch_rows, rows - start), rows)


def write_parquet(path: Path, shape: Shape, rows: int, seed: int) -> None:
    schema = next(batches(shape, 1, seed)).schema
    # Without Arrow's own schema the names are plain strings, as Spark or Hive would write them.
    with pq.ParquetWriter(path, schema, compression="snappy", store_schema=False) as writer:
        for batch in batches(shape, rows, seed):
            writer.write_table(batch)


def _names(prefix: str, indices: np.ndarray, count: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(
        indices.astype(np.int32), [f"{prefix}_{index}" for index in range(count)]
    )


def _batch(shape: Shape, rng: np.random.Generator, start: int, size: int, rows: int) -> pa.Table:
    # The busiest 1% of users have 10% of the rows. Each user stays with one model, as in an A/B test.
    def per_request(values: np.ndarray) -> np.ndarray:
        return values[: size // shape.request_items + 1].repeat(shape.request_items)[:size]

    user = (rng.random(size) ** 2 * max(rows // 20, 1)).astype(np.uint64)
    user[rng.random(size) < shape.whale_share] = 0
    user = per_request(user)
    user_id = ((user + np.uint64(1)) * _SPREAD).view(np.int64)
    logit = shape.base_logit + rng.standard_normal(size, np.float32) * 0.9 + (user % 7 - 3.0) * 0.15
    click = rng.random(size) < expit(logit)

    def score(logit: np.ndarray) -> np.ndarray:
        chance = expit(logit + rng.standard_normal(size, np.float32) * 0.4)
        return (chance if shape.score_digits is None else chance.round(shape.score_digits)).astype(
            shape.score_type
        )

    line = np.searchsorted(np.cumsum(shape.line_shares)[:-1], per_request(rng.random(size)))
    columns = {
        "business_line": _names("line", line, len(shape.line_shares)),
        "model": _names("model", user % shape.models, shape.models),
        "user": pa.array(user_id),
        "click": click.astype(np.int8),
        "pctr": score(logit),
    }
    if shape.text_users:
        columns["user"] = pc.binary_join_element_wise("device", columns["user"].cast(pa.string()), ":")
    if shape.weighted:
        columns["weight"] = rng.uniform(0.5, 4, size)
    if shape.paired_models:
        del columns["model"], columns["pctr"]
        columns |= {f"p_{index}": score(logit) for index in range(shape.paired_models)}
    if shape.purchases:
        intent = rng.normal(-3, 1.5, size)
        columns["conversion"] = (click & (rng.random(size) < expit(intent))).astype(np.int8)
        columns |= {"pcvr": score(intent), "pctcvr": score(logit + intent)}
        columns["position"] = rng.integers(1, 11, size, np.int8)
        columns["platform"] = _names("platform", per_request(rng.integers(0, 3, size)), 3)
    if shape.request_items > 1:
        columns["request"] = per_request(rng.integers(0, 1 << 63, size))
    if shape.request_items > 1 and shape.purchases:
        columns["position"] = (np.arange(size) % shape.request_items + 1).astype(np.int8)
        columns["revenue"] = columns["conversion"] * rng.lognormal(3, 1.2, size).round(2)
    if shape.impression_ids:
        columns["impression_id"] = (np.arange(start, start + size, dtype=np.uint64) * _SPREAD).view(np.int64)
    if shape.days:
        seconds = np.arange(start, start + size) * (shape.days * 86_400) // rows
        columns["time"] = np.datetime64(DAY, "s") + seconds
    return pa.table(columns)
