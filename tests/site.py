"""A folder with a config and small simulated logs."""

import os
from datetime import date, timedelta
from itertools import count

import numpy as np
import pandas as pd
from aucwatch.models import reads
from aucwatch.pipeline.config import load_config
from aucwatch.pipeline.run import run
from aucwatch.pipeline.stores import open_store

from tests.command import aucwatch, show

LOG = """
[[offline]]
name = "serving"
path = "logs/{date}.csv"
served = true
scores = { ctr = "pctr", cvr = "pcvr" }
"""
REPORT = """
[[online]]
name = "report"
path = "report.csv"
"""
_ticks = count(1_700_000_000)


def day(number):
    return date(2026, 3, 1) + timedelta(number - 1)


def log_rows(number, *, rows=1200, hours=range(24), models=("dnn", "din"), seed=0):
    rng = np.random.default_rng([number, seed])
    pctr = rng.uniform(0.05, 0.6, rows)
    click = rng.random(rows) < pctr
    return pd.DataFrame(
        {
            "time": pd.Timestamp(day(number)) + pd.to_timedelta(rng.choice(hours, rows) * 60 + 30, "min"),
            "business_line": "feed",
            "model": rng.choice(models, rows),
            "user": rng.integers(0, 300, rows),
            "position": rng.integers(1, 3, rows),
            "click": click.astype(int),
            "conversion": (click & (rng.random(rows) < pctr)).astype(int),
            "pctr": pctr,
            "pcvr": pctr,
        }
    )


def report_rows(numbers, *, clicks=500, model="dnn"):
    counts = {"impressions": 10_000, "clicks": clicks, "conversions": 50}
    return pd.DataFrame(
        [{"time": day(n), "business_line": "feed", "model": model, **counts} for n in numbers]
    )


class Site:
    def __init__(self, folder, settings, store_url=None):
        self.folder, self.path, self.store_url = folder, folder / "aucwatch.toml", store_url
        self.configure(settings)

    def configure(self, settings):
        store = f'store = "{self.store_url}"\n' if self.store_url else ""
        self.path.write_text(store + settings, encoding="utf-8")

    @property
    def config(self):
        return load_config(self.path)

    def write(self, name, rows):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        rows.to_csv(path, index=False)
        os.utime(path, (next(_ticks),) * 2)  # two writes may fall in one tick of the file system's clock
        return path

    def log(self, *numbers, **shape):
        return [self.write(f"logs/{day(n)}.csv", log_rows(n, **shape)) for n in numbers]

    def run(self, today, **options):
        return run(self.config, today=day(today), **options)

    def read(self, table="offline", **filters):
        with open_store(self.config) as store, store.read() as conn:
            return getattr(reads, table)(conn, **filters)

    def command(self, *arguments, **options):
        return aucwatch(*arguments, config=self.path, **options)

    def show(self, *arguments):
        return show(*arguments, config=self.path)

    def statuses(self):
        """Of the latest record of each day, by its number; None stands for the source as a whole."""
        runs = self.read("runs")
        numbers = [None if pd.isna(stamp) else (stamp.date() - day(0)).days for stamp in runs["day"]]
        return dict(zip(numbers, runs["status"], strict=True))

    def by_day(self, column, task="ctr", table="online"):
        rows = self.read(table, task=task)
        return {
            (stamp.date() - day(0)).days: total for stamp, total in rows.groupby("day")[column].sum().items()
        }

    def open_alerts(self, kind):
        return [each for each in self.show("alerts") if each["kind"] == kind and each["resolved"] is None]
