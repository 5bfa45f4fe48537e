"""Rebuild lifts, verdicts and forecasts from the stored daily figures."""

import pandas as pd
from sqlalchemy import Connection

from ..models import reads
from ..models import tracking as stored
from ..models.tables.tracking import Forecast, ForecastRecord, Lift, Tracking
from .config import Config
from .tracking.analysis import analyse, over_all_lines
from .tracking.intervals import METRIC_SIGNS

_KEY = ["business_line", "task", "day", "model"]
_FIGURES = [f"{metric}{{}}{suffix}" for metric in METRIC_SIGNS for suffix in ("", "_se", "_buckets")]
_OFFLINE = [*_KEY, "source", "basis", "rows", "positives", "sampling_rate", "provisional", "partial"]
_OFFLINE += [figure.format("") for figure in _FIGURES]
_PAIRS = [*_KEY, "source", "other", *(figure.format("_delta") for figure in _FIGURES)]
_ONLINE = [*_KEY, "impressions", "trials", "rate", "rate_se", "rate_buckets", "provisional", "partial"]


def update_tracking(conn: Connection, config: Config, *, lines: set[str] | None) -> None:
    """`lines` are the business lines whose figures changed; None means all."""
    result = analyse(
        reads.offline(conn, business_line=lines, columns=_OFFLINE),
        reads.online(conn, business_line=lines, columns=_ONLINE),
        reads.pairs(conn, business_line=lines, columns=_PAIRS),
        past=_past_experiments(config, lines),
        experiments=config.experiments,
        tasks=config.all_tasks,
    )
    stored.replace(conn, Lift, result.lifts, lines)
    stored.replace(conn, Tracking, result.tracking, lines)
    stored.replace(conn, Forecast, result.forecasts, lines)
    stored.replace(conn, ForecastRecord, result.forecast_record, lines)
    stored.replace(conn, Tracking, over_all_lines(stored.lifts(conn)), [stored.ALL_LINES])


def _past_experiments(config: Config, lines: set[str] | None) -> pd.DataFrame | None:
    if not config.past_experiments:
        return None
    from .sources.past import read_past_experiments  # its readers are slow to import

    past = read_past_experiments(config)
    return past if lines is None else past[past["business_line"].isin(lines)]
