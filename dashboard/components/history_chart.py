"""The panels and marks of the day-by-day chart that Tracking and Alerts share."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from ...pipeline import queries
from ...pipeline.common.metric import Metric
from ...pipeline.config.tasks import rate_name
from ...pipeline.queries import Row
from .. import formats
from ..charts.base import PERCENT
from ..charts.series import Mark, Panel
from ..context import PageContext
from .line_task import LineTaskSelection

_SMALL_PANEL_HEIGHT = 110  # pixels, for a rate that is there only for reference


def history_panels(
    context: PageContext,
    line_task: LineTaskSelection,
    first: date,
    last: date,
    metric: Metric,
    source: str | None,
) -> list[Panel]:
    """The metric from this source above the online rate. A side that has no results has no panel."""
    selection = line_task.rows(first, last)
    history = context.cached(queries.history, selection)
    panels = []
    if source is not None:
        title = f"{metric.label} (lower is better)" if metric.better == "lower" else metric.label
        rows = history.offline[history.offline["source"] == source]
        bounds = (metric.scale.low, metric.scale.high)
        panels.append(Panel(title, rows, metric.name, formats.level_of(metric), {}, bounds=bounds))
    if not history.online.empty:
        rate = Panel(rate_name(line_task.task), history.online, "rate", formats.rate, {"tickformat": PERCENT})
        panels.append(rate)
        if task := _per_impression_task(context, line_task):
            rows = context.cached(queries.history, replace(selection, task=task)).online
            title = f"{rate_name(task)} (per impression)"
            panels.append(replace(rate, title=title, rows=rows, height=_SMALL_PANEL_HEIGHT))
    return panels


def _per_impression_task(context: PageContext, line_task: LineTaskSelection) -> str | None:
    """Conversions per click fall when a model wins extra clicks, so those per impression go beside them."""
    tasks = context.config.all_tasks
    own = tasks.get(line_task.task)
    if own is None or own.over is None:
        return None
    same_event = (name for name, task in tasks.items() if task.event == own.event and not task.over)
    return next((name for name in same_event if ("online", name) in line_task.contents.task_days), None)


def marks(lifts: Sequence[Row], alerts: Sequence[Row], last: date) -> list[Mark]:
    """One for the start of each experiment, and one for each alert."""
    launches = [
        Mark(row["from"].date(), f"{row['model']} against {row['baseline']}") for row in lifts if row["from"]
    ]
    return launches + [
        Mark(
            _without_time(row["fired"]),
            f"{formats.label(row['kind'])}, {row['model'] or 'whole line'}",
            (_without_time(row["began"]), _without_time(row["resolved"] or last)),
        )
        for row in alerts
    ]


def _without_time(day: date) -> date:
    return date(day.year, day.month, day.day)
