"""A metric that rests on an outcome's amounts, such as revenue AUC, is final only when they are."""

import pandas as pd
from sqlalchemy import Connection

from ...models.maturity import immature_days
from ..config import Config


def immature_rows(conn: Connection, config: Config, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """By the name of each such metric, the rows on which its amounts are still arriving.

    `rows` are offline results, pairs or slices, with `day` and `source`.
    """
    by_outcome, flags = immature_days(conn), {}
    for name, metric in config.all_metrics.items():
        if metric.outcome is not None and (days := by_outcome.get(metric.outcome)):
            flags[name] = rows["day"] >= pd.Timestamp(days.first)
            if days.stale:
                stale = [(source, pd.Timestamp(day)) for source, day in days.stale]
                flags[name] |= pd.MultiIndex.from_frame(rows[["source", "day"]]).isin(stale)
    return flags


def without_immature(conn: Connection, config: Config, rows: pd.DataFrame) -> pd.DataFrame:
    """The same rows, with such a metric's value, difference, errors and buckets null until it is final."""
    blanked = {
        field: rows[field].mask(immature)
        for name, immature in immature_rows(conn, config, rows).items()
        for value in (name, f"{name}_delta")
        for field in (value, f"{value}_se", f"{value}_buckets")
        if field in rows
    }
    return rows.assign(**blanked)
