"""Every table that `show`, the pages and their CSV downloads serve. None of them reads the store otherwise.

A query is a function of a connection and hashable arguments, so that the dashboard can cache its result.
"""

from collections.abc import Callable
from functools import partial

import pandas as pd
from sqlalchemy import Connection

from ...models.alerts import count_firing, get_alert
from ...models.catalog import last_days, lines, run_days, runs_without_a_day
from ...models.outbox import count_unsent, read_deliveries
from ...models.reads import version
from ...models.state import last_run
from ..config import Config
from .alert_lists import alerts, is_actionable, notes, open_alerts, resolved_alerts
from .line_history import History, LineContents, history, line_contents, rolling
from .records import Row, records
from .results import (
    curves,
    forecast_record,
    forecasts,
    lifts,
    offline,
    online,
    pairs,
    slices,
    verdicts,
    verdicts_beside_all_lines,
)
from .run_records import day_problems, day_statuses, runs
from .selection import Selection
from .summaries import TREND_DAYS, LineSummaries, LineSummary, Trend, latest_experiments, line_summaries

__all__ = [
    "TREND_DAYS",
    "History",
    "LineContents",
    "LineSummaries",
    "LineSummary",
    "Row",
    "Selection",
    "Trend",
    "alerts",
    "count_firing",
    "count_unsent",
    "curves",
    "day_problems",
    "day_statuses",
    "forecast_record",
    "forecasts",
    "get_alert",
    "history",
    "is_actionable",
    "last_days",
    "last_run",
    "latest_experiments",
    "lifts",
    "line_contents",
    "line_summaries",
    "lines",
    "named_table",
    "notes",
    "offline",
    "open_alerts",
    "pairs",
    "read_deliveries",
    "records",
    "resolved_alerts",
    "rolling",
    "run_days",
    "runs_without_a_day",
    "slices",
    "verdicts_beside_all_lines",
    "version",
]


def named_table(
    conn: Connection, config: Config, what: str, selection: Selection, *, with_notes: bool = False
) -> pd.DataFrame:
    """The table that `aucwatch show WHAT` prints."""
    tables: dict[str, Callable[[Connection, Selection], pd.DataFrame]] = {
        "offline": offline,
        "online": partial(online, tasks=config.all_tasks),
        "slices": slices,
        "pairs": pairs,
        "lifts": lifts,
        "tracking": verdicts,
        "forecasts": forecasts,
        "alerts": partial(alerts, with_notes=with_notes),
        "runs": runs,
    }
    return tables[what](conn, selection)
