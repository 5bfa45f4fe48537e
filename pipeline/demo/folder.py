"""Write the demo's logs and config into a folder."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..common.errors import ConfigError
from . import story
from .simulator import CONVERSION_DAYS, REPLAY_NEGATIVES_KEPT, Market

SEED = 1
_STAMP = ".aucwatch-demo.json"  # marks the folder as the demo's, and says which days it holds
_CONFIG = f"""\
# Written by `aucwatch demo`. The logs beside this file are simulated.
conversion_days = {CONVERSION_DAYS}

# Live traffic: each row is scored by the model that served it.
[[offline]]
name = "serving"
path = "logs/served/{{date}}/{{business_line}}.parquet"
served = true
scores = {{ ctr = "pctr", cvr = "pcvr" }}
slices = ["platform", "position"]

# Items shown at random, then scored by every model, also by a candidate with no traffic.
[[offline]]
name = "replay"
path = "logs/replay/{{date}}/{{business_line}}.parquet"
scores = {{ ctr = "pctr_{{model}}", cvr = "pcvr_{{model}}" }}
negative_sampling = {{ ctr = {REPLAY_NEGATIVES_KEPT} }}

[dashboard]
notice = "Simulated data, made by aucwatch demo. No real users or models are behind these results."
"""


def write_demo(
    config: Path, today: date, *, seed: int = SEED, progress: Callable[[float], None] = lambda _: None
) -> None:
    """Bring the logs beside `config` up to yesterday. A config that is there is kept."""
    folder = config.parent
    first, written_on = _claim(config, today)
    if not config.exists():
        config.write_text(_CONFIG, "utf-8")
    if written_on >= today:
        return

    def write_day(job: tuple[int, Market]) -> None:
        day, market = job
        calendar_day = first + timedelta(day)
        logs = market.logs(day, calendar_day, days_since=(today - calendar_day).days - 1)
        for source, log in zip(("served", "replay"), logs, strict=True):
            _write(log, folder / "logs" / source / str(calendar_day) / f"{market.line.name}.parquet")

    # The last days are written again, as their late purchases have arrived since.
    days = range(max(0, (written_on - first).days - CONVERSION_DAYS), (today - first).days)
    jobs = list(product(days, [Market(line, seed) for line in story.LINES]))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for done, _ in enumerate(pool.map(write_day, jobs), 1):
            progress(done / len(jobs))
    _stamp(folder, first, today)


def _claim(config: Path, today: date) -> tuple[date, date]:
    """The demo's first day, and the day on which its logs were last complete."""
    folder = config.parent
    if not (folder / _STAMP).exists():
        taken = [name for name in (config.name, "aucwatch.db", "logs") if (folder / name).exists()]
        if taken:
            raise ConfigError(f"{folder / taken[0]} is not the demo's; choose another folder with --dir")
        folder.mkdir(parents=True, exist_ok=True)
        first = today - timedelta(story.DAYS)
        _stamp(folder, first, first)
    stamp = json.loads((folder / _STAMP).read_text("utf-8"))
    first = date.fromisoformat(stamp["first"])
    return first, date.fromisoformat(stamp["written_on"]) if (folder / "logs").exists() else first


def _stamp(folder: Path, first: date, written_on: date) -> None:
    (folder / _STAMP).write_text(json.dumps({"first": str(first), "written_on": str(written_on)}), "utf-8")


def _write(log: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    repetitive = ["time", "model", "platform", "position"]  # a dictionary of scores would only cost time
    pq.write_table(log, path, use_dictionary=repetitive)  # pyright: ignore[reportArgumentType]
