"""The tables behind `aucwatch show`, under the names that users see."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from ..models import reads, tracking
from ..models.alerts import read_alerts
from ..models.tables.metrics import OfflineMetric, OfflinePair
from .common.errors import ConfigError
from .config import Config, Task

_KEY = ["day", "business_line", "model"]
_OFFLINE_KEY = ["day", "source", "business_line", "model", "task"]


@dataclass(frozen=True)
class Selection:
    business_line: str | None = None
    model: str | None = None
    task: str | None = None
    source: str | None = None
    first: date | None = None
    last: date | None = None

    def only(self, what: str, *usable: str) -> dict[str, Any]:
        """Refuses a filter that the view would otherwise ignore."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        for name in given.keys() - usable:
            noun = "day" if name in ("first", "last") else name.replace("_", " ")
            raise ConfigError(f"`show {what}` cannot be filtered by {noun}")
        return given


def offline(conn: Connection, selection: Selection) -> pd.DataFrame:
    rows = reads.offline(conn, columns=_readable(OfflineMetric), **asdict(selection))
    rows["reason"] = _with_earlier_settings(rows["reason"], rows["earlier_settings"])
    return _led_by(rows, ["day", "source", "basis", "business_line", "model", "task"], _OFFLINE_KEY)


def slices(conn: Connection, selection: Selection) -> pd.DataFrame:
    days = reads.offline(
        conn,
        columns=[*_OFFLINE_KEY, "basis", "provisional", "partial", "earlier_settings"],
        **asdict(selection),
    )
    rows = reads.slices(conn, **asdict(selection)).merge(days, on=_OFFLINE_KEY)
    leading = ["day", "source", "basis", "business_line", "model", "task", "slice", "value"]
    return _led_by(rows, leading, [*_OFFLINE_KEY, "slice", "value"])


def pairs(conn: Connection, selection: Selection) -> pd.DataFrame:
    rows = reads.pairs(conn, columns=_readable(OfflinePair), **asdict(selection))
    key = ["day", "source", "business_line", "model", "other", "task"]
    return _led_by(rows, key, key)


def online(conn: Connection, selection: Selection, tasks: dict[str, Task]) -> pd.DataFrame:
    """A row per day, line and model, with each event's count and each task's rate."""
    figures = ["impressions", "trials", "events", "rate", "reason"]
    columns = [*_KEY, "task", "served", *figures, "provisional", "partial", "earlier_settings"]
    rows = reads.online(
        conn, columns=columns, every_source=selection.source is not None, **asdict(selection) | {"task": None}
    )
    if selection.task is not None:
        keys = rows.loc[rows["task"] == selection.task, _KEY]
        rows = rows.merge(keys, on=_KEY)
    # Each count is taken from the first row that has it: a report's before the served rows'.
    rows = rows.sort_values("served", kind="stable")

    def first(column: str, of_tasks: list[str]) -> pd.Series:
        return rows[column].where(rows["task"].isin(of_tasks))

    fields: dict[str, pd.Series] = {"impressions": rows["impressions"]}
    flags: dict[str, pd.Series] = {}
    for count, event in {task.count_name: task.event for task in tasks.values()}.items():
        own = [name for name, task in tasks.items() if task.event == event]
        following = [name for name, task in tasks.items() if task.over == event]
        fields[count] = first("events", own).fillna(first("trials", following))
        if event != "click":
            flags[f"{count}_provisional"] = rows["provisional"] & rows["task"].isin(own)
    fields |= {name: first("rate", [name]) for name in [*tasks, *sorted(set(rows["task"]) - set(tasks))]}
    flags["partial"] = rows["partial"]
    keys = [rows[name] for name in _KEY]
    table = pd.DataFrame(fields).groupby(keys).first().join(pd.DataFrame(flags).groupby(keys).any())
    undefined = rows[rows["rate"].isna()].dropna(subset="reason").sort_values("task")
    reasons = undefined.assign(reason=undefined["task"].astype(str) + ": " + undefined["reason"].astype(str))
    table = table.join(reasons.groupby(_KEY)["reason"].agg("; ".join))
    table["earlier_settings"] = rows["earlier_settings"].groupby(keys).first()
    return table.assign(
        reason=_with_earlier_settings(table["reason"], table["earlier_settings"])
    ).reset_index()


def runs(conn: Connection, selection: Selection) -> pd.DataFrame:
    from .sources.label_join.matches import match_rates

    rows = reads.runs(conn, **selection.only("runs", "source", "first", "last")).drop(columns="id")
    days = reads.source_days(conn, columns=["source", "day", "label_matches"]).dropna()
    lowest = {
        (source, pd.Timestamp(day)): min((rate for rate in rates.values() if rate is not None), default=None)
        for source, own in days.groupby("source")
        for day, rates in match_rates(
            dict(zip(own["day"].dt.date, own["label_matches"], strict=True))
        ).items()
    }
    # Only the stored figures have one, so only a day's latest record shows it.
    is_latest = ~rows.duplicated(["source", "day"], keep="last")
    found = pd.Series([lowest.get(key) for key in zip(rows["source"], rows["day"], strict=True)], dtype=float)
    return rows.assign(match_rate=found.where(is_latest))


def view(
    conn: Connection, config: Config, what: str, selection: Selection, *, notes: bool = False
) -> pd.DataFrame:
    subject = ("business_line", "model", "task")
    views: dict[str, Callable[[], pd.DataFrame]] = {
        "offline": lambda: offline(conn, selection),
        "slices": lambda: slices(conn, selection),
        "pairs": lambda: pairs(conn, selection),
        "online": lambda: online(conn, selection, config.all_tasks),
        "lifts": lambda: tracking.lifts(conn, **selection.only(what, *subject, "first", "last")),
        "tracking": lambda: tracking.tracking(conn, **selection.only(what, *subject)),
        "forecasts": lambda: tracking.forecasts(conn, **selection.only(what, *subject)),
        "alerts": lambda: read_alerts(conn, notes=notes, **asdict(selection)),
        "runs": lambda: runs(conn, selection),
    }
    return views[what]()


def _with_earlier_settings(reasons: pd.Series, settings: pd.Series) -> pd.Series:
    if settings.isna().all():
        return reasons
    notes = ("measured before a change of " + settings.dropna().astype(str)).reindex(reasons.index)
    return (reasons.dropna().astype(str) + "; " + notes).fillna(notes).fillna(reasons)


def _readable(table: type[OfflineMetric | OfflinePair]) -> list[str]:
    return [
        column.name
        for column in table.__table__.columns
        if not column.name.endswith(("_buckets", "phrases", "more_metrics"))
    ]


def _led_by(rows: pd.DataFrame, leading: list[str], order: list[str]) -> pd.DataFrame:
    return rows[[*leading, *rows.columns.drop(leading)]].sort_values(order, ignore_index=True)
