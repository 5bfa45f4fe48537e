"""Where each business line stands on each task: its main model's latest figures, and its verdicts."""

from collections import Counter, defaultdict
from datetime import timedelta
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from ..models import catalog, reads, tracking
from ..pipeline.tracking.choice import choose
from . import formats
from .formats import Row

TREND_DAYS = 28

_MOST_EXPERIMENTS = 150
_KEYS = ["business_line", "task", "model"]
_DAILY = [*_KEYS, "day", "provisional", "partial"]

Key = tuple[str | None, str]  # a line (None: all lines together) and a task


def read_standings(conn: Connection) -> dict[Key, Row]:
    """Each has whichever it can of `model`, `auc`, `auc_trend`, `rate`, `rate_trend`, `lift` and `daily`."""
    offline = reads.offline(
        conn, columns=[*_DAILY, "source", "basis", "rows", "auc", "auc_se"], **_recent(conn, "offline")
    )
    online = reads.online(conn, columns=[*_DAILY, "trials", "rate"], **_recent(conn, "online"))
    leaders = _main_models(offline, online)
    standings: dict[Key, Row] = defaultdict(dict)
    for line, task, model in leaders.itertuples(index=False):
        standings[line, task]["model"] = model
    for key, rows in _grouped(offline.merge(leaders)).items():
        sources = Counter((row["source"], row["basis"]) for row in rows)
        best = choose([(basis, days) for (_, basis), days in sources.items()], "daily")
        source = list(sources)[best][0]
        standings[key] |= {"source": source} | _trend([row for row in rows if row["source"] == source], "auc")
    for key, rows in _grouped(online.merge(leaders)).items():
        standings[key] |= _trend(rows, "rate")
    verdicts = tracking.tracking(conn)
    for found in formats.records(verdicts[(verdicts["metric"] == "auc") & (verdicts["n"] > 0)]):
        standing = standings[found["business_line"], found["task"]]
        if found["view"] == "lift" or found["model"] == standing.get("model"):
            standing[found["view"]] = found
    return dict(standings)


def read_latest_experiments(conn: Connection, task: str) -> list[Row]:
    lifts = tracking.lifts(conn, task=task)
    latest = lifts[lifts["counted"]].sort_values("to", na_position="first").tail(_MOST_EXPERIMENTS)
    return formats.records(latest[[*_KEYS, "auc_delta", "online_lift"]])


def _recent(conn: Connection, side: str) -> dict[str, Any]:
    last = catalog.last_day(conn, side)
    return {"first": last and last - timedelta(TREND_DAYS - 1), "last": last}


def _main_models(offline: pd.DataFrame, online: pd.DataFrame) -> pd.DataFrame:
    """Of the models that have offline figures, the one with most traffic on the latest day."""
    scored = offline.drop_duplicates(_KEYS, keep="last")[[*_KEYS, "day", "rows"]].assign(scored=1)
    serving = online.drop_duplicates(_KEYS, keep="last")[[*_KEYS, "day", "trials"]]
    both = scored.merge(serving, on=_KEYS, how="outer", suffixes=("_scored", "_served"))
    ranked = both.sort_values(["scored", "day_served", "trials", "day_scored", "rows"], na_position="first")
    return ranked.drop_duplicates(["business_line", "task"], keep="last")[_KEYS]


def _grouped(rows: pd.DataFrame) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = defaultdict(list)
    for row in formats.records(rows):
        groups[row["business_line"], row["task"]].append(row)
    return groups


def _trend(rows: list[Row], figure: str) -> Row:
    """Provisional and partial days would read as a fall, so they count only when there are no others."""
    known = [row for row in rows if row[figure] is not None]
    settled = [row for row in known if not (row["provisional"] or row["partial"])]
    if not known:
        return {}
    values = {row["day"].toordinal(): row[figure] for row in settled or known}
    latest = max(settled or known, key=lambda row: row["day"])
    return {
        figure: latest[figure],
        f"{figure}_se": latest.get(f"{figure}_se"),
        f"{figure}_day": latest["day"],
        f"{figure}_settled": bool(settled),
        f"{figure}_trend": [values.get(day) for day in range(min(values), max(values) + 1)],
    }
