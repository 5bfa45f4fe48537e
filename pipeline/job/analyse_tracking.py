"""Rebuild lifts, verdicts and forecasts from the stored daily figures."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby

import pandas as pd
from sqlalchemy import Connection

from ...models import reads
from ...models import tracking as stored
from ...models.tables.tracking import Forecast, ForecastRecord, Lift, Tracking
from ..config import Config
from ..stats.online_rates import read_online_rates
from ..tracking.analysis import analyse, over_all_lines
from ..tracking.intervals import METRIC_SIGNS

_KEY = ["business_line", "task", "day", "model"]
_FIGURES = [f"{metric}{{}}{suffix}" for metric in METRIC_SIGNS for suffix in ("", "_se", "_buckets")]
_ABOUT_OFFLINE = [*_KEY, "source", "basis", "sampling_rate", "provisional", "partial"]
_OFFLINE = [*_ABOUT_OFFLINE, "rows", "positives", *(figure.format("") for figure in _FIGURES)]
_PAIRS = [*_KEY, "source", "other", *(figure.format("_delta") for figure in _FIGURES)]
BATCH_ROWS = 100_000  # lines are read a few at a time, so that memory does not grow with the store


def update_tracking(conn: Connection, config: Config, *, lines: set[str] | None) -> None:
    """`lines` are the business lines whose figures changed; None means all."""
    past = _past_experiments(config)
    sizes = Counter(past["business_line"]) + stored.rows_by_line(conn)
    stored.clear(conn, lines)
    for batch in _batches({line: size for line, size in sizes.items() if lines is None or line in lines}):
        online, logged = read_online_rates(conn, config, business_line=batch)
        result = analyse(
            reads.offline(conn, business_line=batch, columns=_OFFLINE),
            online,
            reads.pairs(conn, business_line=batch, columns=_PAIRS),
            logged=logged,
            past=past[past["business_line"].isin(batch)],
            experiments=config.experiments,
            tasks=config.all_tasks,
        )
        stored.add(conn, Lift, result.lifts)
        stored.add(conn, Tracking, result.tracking)
        stored.add(conn, Forecast, result.forecasts)
        stored.add(conn, ForecastRecord, result.forecast_record)
    stored.add(conn, Tracking, over_all_lines(stored.lifts(conn)))


def _batches(sizes: dict[str, int]) -> Iterator[set[str]]:
    so_far = dict(zip(sizes, accumulate(sizes.values()), strict=True))
    return (set(batch) for _, batch in groupby(sizes, lambda line: so_far[line] // BATCH_ROWS))


def _past_experiments(config: Config) -> pd.DataFrame:
    if not config.past_experiments:
        return pd.DataFrame({"business_line": []})
    from ..sources.reports.past_experiments import read_past_experiments  # its readers are slow to import

    return read_past_experiments(config)
