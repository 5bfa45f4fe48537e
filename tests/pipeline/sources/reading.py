"""Write small inputs, and read them as a run would, without a store."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aucwatch.pipeline.compute import compute, read_input
from aucwatch.pipeline.config import load_config
from aucwatch.pipeline.sources.reading import readings_of
from aucwatch.pipeline.sources.source import Source
from aucwatch.pipeline.text import with_sentences
from sklearn.metrics import roc_auc_score

START = datetime(2026, 3, 12, tzinfo=UTC)


def impressions(rows=600, days=1, seed=0):
    """Sorted by time, with unique request ids."""
    random = np.random.default_rng(seed)
    score = random.random(rows).round(4)
    return pd.DataFrame(
        {
            "time": START + pd.to_timedelta(np.sort(random.integers(0, days * 86400, rows)), "s"),
            "business_line": random.choice(["feed", "ads"], rows),
            "model": random.choice(["a", "b"], rows),
            "user": random.integers(0, 30, rows) + 1234567890123456700,
            "request_id": np.arange(rows) + 1000,
            "click": (random.random(rows) < score).astype(int),
            "pctr": score,
        }
    )


def put(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pd.DataFrame):
        if name.endswith(".parquet"):
            content = pa.Table.from_pandas(content, preserve_index=False)
        else:
            content = content.to_csv(index=False)
    if isinstance(content, pa.Table):
        pq.write_table(content, path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def by_utc_date(folder, template, rows, column="time"):
    for day, part in rows.groupby(rows[column].dt.date):
        put(folder, template.format(date=day), part)


def scored(path, more="", top=""):
    return f'{top}\n[[offline]]\npath = "{path}"\nscores = {{ ctr = "pctr" }}\nserved = true\n{more}'


def report(path="r.csv", more=""):
    return f'[[online]]\npath = "{path}"\nvalues = {{ business_line = "feed" }}\n{more}'


def source_of(folder, toml):
    config = load_config(put(folder, "aucwatch.toml", toml))
    return Source(config, config.sources[0])


def read(folder, toml, first=None, last=None):
    readings = readings_of(source_of(folder, toml), first, last)
    return [
        day for reading in readings for day in compute(read_input(reading, lambda _day: True)) if day.rows
    ]


def batched(folder, toml):
    """The rows that the engine would be given."""
    logs = [read_input(reading, lambda _day: True) for reading in readings_of(source_of(folder, toml))]
    batches = [batch for log in logs for part in log.parts() for batch in part()]
    return pd.concat([batch.rows.to_pandas() for batch in batches], ignore_index=True)


def cells(days, table, *fields, task="ctr"):
    assert not [problem for day in days for problem in day.problems]
    return {
        (str(day.day), row["business_line"], row["model"]): tuple(row.get(field) for field in fields)
        for day in days
        for row in map(with_sentences, getattr(day, table))
        if row["task"] == task
    }


def assert_measures(days, rows, zone="UTC", offset=0):
    """Against pandas and scikit-learn."""
    local = (rows["time"].dt.tz_convert(zone) + timedelta(offset)).dt.date.astype(str)
    expected = {
        key: (len(group), pytest.approx(roc_auc_score(group["click"], group["pctr"]), abs=1e-12))
        if group["click"].nunique() == 2
        else (len(group), None)
        for key, group in rows.groupby([local, "business_line", "model"])
    }
    assert cells(days, "offline", "rows", "auc") == expected
