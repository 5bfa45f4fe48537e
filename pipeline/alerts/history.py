"""One business line's stored figures, as arrays of models by calendar days."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .windows import Flags, Floats

_KEY = ["business_line", "task", "day", "model", "source"]
OFFLINE_COLUMNS = [
    *_KEY,
    *("basis", "partial", "provisional", "rows", "positives", "auc", "auc_se", "gauc", "gauc_se"),
    *("calibration", "mean_score", "min_score", "max_score", "sampling_rate"),
]
ONLINE_COLUMNS = [
    *_KEY,
    *("served", "partial", "provisional"),
    *("impressions", "trials", "events", "rate", "rate_se", "rate_buckets"),
]
PAIR_COLUMNS = [*_KEY, "other", "auc_delta_se"]

Columns = dict[str, NDArray[Any]]


@dataclass
class Feed:
    """One task's figures from one source. Those of different sources are never compared."""

    task: str
    source: str
    basis: str  # offline: shared, served or reported; online: report or served
    present: Flags
    _cells: tuple[NDArray[np.intp], NDArray[np.intp]]
    _rows: Columns
    paired_se: dict[tuple[int, int], Floats] = field(default_factory=dict)

    def __getitem__(self, column: str) -> NDArray[Any]:
        """NaN, False or None where there is no row."""
        given = self._rows[column]
        grid = np.full(self.present.shape, {"b": False, "O": None}.get(given.dtype.kind, np.nan))
        grid[self._cells] = given
        return grid


@dataclass
class LineHistory:
    name: str
    start: date
    days: int
    models: list[str]
    offline: list[Feed]
    online: list[Feed]
    delivered: dict[str, Flags]  # the days that each source holds in full, for any line

    def date_of(self, day: int) -> date:
        return self.start + timedelta(day)

    def day_of(self, when: date) -> int:
        return (when - self.start).days


def line_histories(
    offline: pd.DataFrame,
    online: pd.DataFrame,
    pairs: pd.DataFrame,
    delivered: Mapping[str, Sequence[date]],
    last: date,
) -> Iterator[LineHistory]:
    """The frames hold the `*_COLUMNS`, and no day after `last`."""
    tables = [_by_line(frame) for frame in (offline, online, pairs)]
    stored_days = {source: np.array(given, "datetime64[D]") for source, given in delivered.items()}
    for name in sorted(tables[0].keys() | tables[1].keys()):
        scored, counted, paired = (table.get(name) for table in tables)
        sides = [side for side in (scored, counted) if side is not None]
        start = min(side["day"].min() for side in sides)
        days = (last - start.item()).days + 1
        models = sorted({model for side in sides for model in side["model"].tolist()})
        calendar = start + np.arange(days)
        held = {source: np.isin(calendar, given) for source, given in stored_days.items()}
        line = LineHistory(name, start.item(), days, models, [], [], held)
        if scored is not None:
            line.offline = [_feed(line, rows) for rows in _split(scored, "task", "source", "basis")]
        if counted is not None:
            counted["basis"] = np.where(counted["served"], "served", "report")
            line.online = [_feed(line, rows) for rows in _split(counted, "task", "source", "basis")]
        if paired is not None:
            _add_pairs(line, paired)
        yield line


def _by_line(frame: pd.DataFrame) -> dict[str, Columns]:
    columns = {str(name): column.to_numpy() for name, column in frame.items()}
    columns["day"] = columns["day"].astype("datetime64[D]")
    return {rows["business_line"][0]: rows for rows in _split(columns, "business_line")}


def _split(columns: Columns, *keys: str) -> Iterator[Columns]:
    """Groups rows without pandas' cost per group, which would be most of the time spent here."""
    if not len(columns["day"]):
        return
    codes = np.zeros(len(columns["day"]), np.intp)
    for key in keys:
        own, names = pd.factorize(columns[key], sort=True)
        codes = codes * len(names) + own
    order = np.argsort(codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield {name: column[rows] for name, column in columns.items()}


def _day_indices(line: LineHistory, rows: Columns) -> NDArray[np.intp]:
    return (rows["day"] - np.datetime64(line.start)).astype(np.intp)


def _feed(line: LineHistory, rows: Columns) -> Feed:
    index = {model: position for position, model in enumerate(line.models)}
    cells = np.array([index[model] for model in rows["model"].tolist()]), _day_indices(line, rows)
    present = np.zeros((len(line.models), line.days), bool)
    present[cells] = True
    return Feed(rows["task"][0], rows["source"][0], str(rows["basis"][0]), present, cells, rows)


def _add_pairs(line: LineHistory, paired: Columns) -> None:
    feeds = {(feed.task, feed.source): feed for feed in line.offline if feed.basis == "shared"}
    for rows in _split(paired, "task", "source", "model", "other"):
        feed = feeds.get((rows["task"][0], rows["source"][0]))
        if feed is not None:
            low, high = sorted(line.models.index(rows[key][0]) for key in ("model", "other"))
            errors = feed.paired_se.setdefault((low, high), np.full(line.days, np.nan))
            errors[_day_indices(line, rows)] = rows["auc_delta_se"]
