"""What the analysis concluded: lifts, verdicts and forecasts, each for a task and an outcome."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from ...models import tracking
from ..config import Config
from .fields import delta_fields, readable
from .selection import Selection

_FILTERS = ("business_line", "model", "task", "outcome")


def lifts(conn: Connection, config: Config, selection: Selection) -> pd.DataFrame:
    """A row per experiment and outcome. With days selected, the experiments that overlap them."""
    rows = tracking.lifts(conn, **selection.only("lifts", *_FILTERS, "first", "last"))
    return rows.reindex(columns=readable([*rows.columns, *delta_fields(config)]))


def verdicts(conn: Connection, selection: Selection) -> pd.DataFrame:
    rows = tracking.tracking(conn, **replace(selection, view=None).only("tracking", *_FILTERS))
    return rows if selection.view is None else rows[rows["view"] == selection.view]


def verdicts_beside_all_lines(conn: Connection, selection: Selection) -> pd.DataFrame:
    """The selected line's verdicts, then those over all lines together."""
    overall = verdicts(conn, replace(selection, business_line=""))
    return pd.concat([verdicts(conn, selection), overall], ignore_index=True)


def forecasts(conn: Connection, selection: Selection) -> pd.DataFrame:
    return read_outcome(tracking.forecasts, conn, **selection.only("forecasts", *_FILTERS))


def forecast_record(conn: Connection, selection: Selection) -> pd.DataFrame:
    return read_outcome(tracking.forecast_record, conn, **selection.only("forecasts", *_FILTERS))


def read_outcome(
    read: Callable[..., pd.DataFrame], conn: Connection, outcome: str | None = None, **filters: Any
) -> pd.DataFrame:
    """For a reader that has no such filter of its own."""
    rows = read(conn, **filters)
    return rows if outcome is None else rows[rows["outcome"] == outcome].reset_index(drop=True)
