"""A line and task's daily figures, on the chart that Tracking and Alerts share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from ..models import reads
from ..pipeline.config.tasks import rate_name
from . import formats
from .charts.base import PERCENT
from .charts.series import Mark, Panel
from .formats import Row
from .subject import Subject
from .visit import Visit

METRICS = {"auc": "AUC", "gauc": "GAUC", "ne": "NE"}

_DAILY = ("day", "model", "provisional", "partial", "earlier_settings")
_OFFLINE = (*_DAILY, "source", "basis", *METRICS, *(f"{metric}_se" for metric in METRICS))
_ONLINE = (*_DAILY, "trials", "rate", "rate_se")


@dataclass(frozen=True)
class History:
    offline: pd.DataFrame
    online: pd.DataFrame
    bases: dict[str, str]  # of each offline source
    models: list[str]  # by traffic on the last day, then on all days

    def drawable(self, source: str | None) -> list[str]:
        """The models that have online figures, or offline ones from this source."""
        held = {
            *self.online["model"].unique(),
            *self.offline["model"][self.offline["source"] == source].unique(),
        }
        return [model for model in self.models if model in held]


def read_history(conn: Connection, line: str, task: str, first: date, last: date) -> History:
    wanted: dict[str, Any] = {"business_line": line, "task": task, "first": first, "last": last}
    offline = reads.offline(conn, columns=_OFFLINE, **wanted)
    online = reads.online(conn, columns=_ONLINE, **wanted)
    models = list(dict.fromkeys([*_by_traffic(online), *sorted(offline["model"].unique())]))
    bases = dict(zip(offline["source"].tolist(), offline["basis"].tolist(), strict=True))
    return History(offline, online, bases, models)


def _by_traffic(online: pd.DataFrame) -> list[str]:
    trials = online["trials"].fillna(1)  # where a report gives only rates, days of service stand in
    traffic = pd.DataFrame({"now": trials * (online["day"] == online["day"].max()), "ever": trials})
    totals = traffic.groupby(online["model"]).sum()
    return totals.sort_values(["now", "ever"], ascending=False, kind="stable").index.tolist()


def history_panels(
    visit: Visit, subject: Subject, first: date, last: date, metric: str, source: str | None
) -> list[Panel]:
    history = visit.cached(read_history, subject.name, subject.task, first, last)
    panels = []
    if source is not None:
        title = f"{METRICS[metric]}{' (lower is better)' if metric == 'ne' else ''}"
        rows = history.offline[history.offline["source"] == source]
        panels.append(
            Panel(title, rows, metric, formats.decimal, {}, ceiling=math.inf if metric == "ne" else 1)
        )
    if not history.online.empty:
        rate = {"tickformat": PERCENT}
        panels.append(Panel(rate_name(subject.task), history.online, "rate", formats.rate, rate))
        if twin := _per_impression_task(visit, subject):
            rows = visit.cached(read_history, subject.name, twin, first, last).online
            panels.append(Panel(f"{rate_name(twin)} (per impression)", rows, "rate", formats.rate, rate, 110))
    return panels


def _per_impression_task(visit: Visit, subject: Subject) -> str | None:
    """Conversions per click fall when a model wins extra clicks, so those per impression go beside them."""
    tasks = visit.config.all_tasks
    if subject.task not in tasks or tasks[subject.task].over is None:
        return None
    twins = (
        name for name, task in tasks.items() if task.event == tasks[subject.task].event and not task.over
    )
    return next((name for name in twins if ("online", name) in subject.line.days), None)


def marks(lifts: Sequence[Row], alerts: Sequence[Row], last: date) -> list[Mark]:
    launches = [
        Mark(row["from"].date(), f"{row['model']} against {row['baseline']}") for row in lifts if row["from"]
    ]
    return launches + [
        Mark(
            _day(row["fired"]),
            f"{formats.label(row['kind'])}, {row['model'] or 'whole line'}",
            (_day(row["began"]), _day(row["resolved"] or last)),
        )
        for row in alerts
    ]


def _day(day: date) -> date:
    return date(day.year, day.month, day.day)
