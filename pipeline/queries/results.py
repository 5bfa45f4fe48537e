"""Daily results, experiments, verdicts and forecasts, under the names that users see.

Every metric of the list has its fields here, null where the store holds none.
"""

from collections.abc import Iterable
from dataclasses import asdict, replace

import pandas as pd
from sqlalchemy import Connection

from ...models import more_metrics, reads, tracking
from ...models.tables.metrics import OfflineMetric, OfflinePair, OfflineSlice
from ..common.metrics import METRICS
from ..config import Task
from ..text import queries as text
from .selection import Selection

_ONLINE_KEY = ["day", "business_line", "model"]
_OFFLINE_KEY = ["day", "source", "business_line", "model", "task"]
_METRIC_FIELDS = [field for metric in METRICS.values() for field in metric.fields]
_DELTA_FIELDS = [field for metric in METRICS.values() for field in metric.delta_fields]


def offline(conn: Connection, selection: Selection) -> pd.DataFrame:
    rows = reads.offline(conn, columns=_fields(OfflineMetric, _METRIC_FIELDS), **asdict(selection))
    return _sorted(_with_earlier_settings(rows), _OFFLINE_KEY)


def slices(conn: Connection, selection: Selection) -> pd.DataFrame:
    """Each with the basis and the flags of its day."""
    flags = ["basis", "provisional", "partial", "earlier_settings"]
    days = reads.offline(conn, columns=[*_OFFLINE_KEY, *flags], **asdict(selection))
    rows = reads.slices(conn, columns=_fields(OfflineSlice, _METRIC_FIELDS), **asdict(selection))
    return _sorted(rows.merge(days, on=_OFFLINE_KEY), [*_OFFLINE_KEY, "slice", "value"])


def pairs(conn: Connection, selection: Selection) -> pd.DataFrame:
    rows = reads.pairs(conn, columns=_fields(OfflinePair, _DELTA_FIELDS), **asdict(selection))
    return _sorted(rows, ["day", "source", "business_line", "model", "other", "task"])


def curves(conn: Connection, selection: Selection) -> pd.DataFrame:
    return reads.curves(conn, **asdict(selection))


def online(conn: Connection, selection: Selection, tasks: dict[str, Task]) -> pd.DataFrame:
    """A row per day, line and model, with each event's count and each task's rate."""
    numbers = ["impressions", "trials", "events", "rate"]
    remarks = ["reason", "provisional", "partial", "earlier_settings"]
    rows = reads.online(
        conn,
        columns=[*_ONLINE_KEY, "task", "served", *numbers, *remarks],
        every_source=selection.source is not None,
        **asdict(replace(selection, task=None)),
    )
    if selection.task is not None:
        rows = rows.merge(rows.loc[rows["task"] == selection.task, _ONLINE_KEY], on=_ONLINE_KEY)
    # Several tasks may hold one count. It is taken from the first that has it, so reports go first.
    rows = rows.sort_values("served", kind="stable")

    def of_tasks(column: str, names: list[str]) -> pd.Series:
        return rows[column].where(rows["task"].isin(names))

    fields: dict[str, pd.Series] = {"impressions": rows["impressions"]}
    flags: dict[str, pd.Series] = {}
    for count, event in {task.count_name: task.event for task in tasks.values()}.items():
        own = [name for name, task in tasks.items() if task.event == event]
        following = [name for name, task in tasks.items() if task.over == event]
        fields[count] = of_tasks("events", own).fillna(of_tasks("trials", following))
        if event != "click":
            flags[f"{count}_provisional"] = rows["provisional"] & rows["task"].isin(own)
    fields |= {name: of_tasks("rate", [name]) for name in [*tasks, *sorted(set(rows["task"]) - set(tasks))]}
    flags["partial"] = rows["partial"]
    keys = [rows[name] for name in _ONLINE_KEY]
    table = pd.DataFrame(fields).groupby(keys).first().join(pd.DataFrame(flags).groupby(keys).any())
    undefined = rows[rows["rate"].isna()].dropna(subset="reason").sort_values("task")
    reasons = undefined.assign(reason=list(map(text.task_reason, undefined["task"], undefined["reason"])))
    table = table.join(reasons.groupby(_ONLINE_KEY)["reason"].agg(text.several_reasons))
    table["earlier_settings"] = rows["earlier_settings"].groupby(keys).first()
    return _with_earlier_settings(table.reset_index())


def lifts(conn: Connection, selection: Selection) -> pd.DataFrame:
    """A row per experiment. With days selected, those that overlap them."""
    rows = tracking.lifts(conn, **selection.only("lifts", "business_line", "model", "task", "first", "last"))
    return rows.reindex(columns=_readable([*rows.columns, *_DELTA_FIELDS]))


def verdicts(conn: Connection, selection: Selection) -> pd.DataFrame:
    return tracking.tracking(conn, **selection.only("tracking", "business_line", "model", "task"))


def verdicts_beside_all_lines(conn: Connection, selection: Selection) -> pd.DataFrame:
    """The selected line's verdicts, then those over all lines together."""
    overall = verdicts(conn, replace(selection, business_line=""))
    return pd.concat([verdicts(conn, selection), overall], ignore_index=True)


def forecasts(conn: Connection, selection: Selection) -> pd.DataFrame:
    return tracking.forecasts(conn, **selection.only("forecasts", "business_line", "model", "task"))


def forecast_record(conn: Connection, selection: Selection) -> pd.DataFrame:
    return tracking.forecast_record(conn, **selection.only("forecasts", "business_line", "model", "task"))


def _with_earlier_settings(rows: pd.DataFrame) -> pd.DataFrame:
    changed = rows[rows["earlier_settings"].notna()]
    if changed.empty:
        return rows
    reasons = map(
        text.measured_before_change, changed["earlier_settings"], changed["reason"].astype(object).fillna("")
    )
    return rows.assign(reason=pd.Series(list(reasons), changed.index).combine_first(rows["reason"]))


def _fields(table: type[OfflineMetric | OfflineSlice | OfflinePair], metrics: list[str]) -> list[str]:
    return _readable([*table.__table__.columns.keys(), *metrics])


def _readable(fields: Iterable[str]) -> list[str]:
    """Each once, less those that only aucwatch can read."""
    internal = ("phrases", more_metrics.COLUMN)
    return [
        name for name in dict.fromkeys(fields) if name not in internal and not more_metrics.is_binary(name)
    ]


def _sorted(rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """In the order of the key, whose columns lead, with `basis` beside the source that it describes."""
    leading = [*key[:2], "basis", *key[2:]] if "basis" in rows else key
    return rows[[*leading, *rows.columns.drop(leading)]].sort_values(key, ignore_index=True)
