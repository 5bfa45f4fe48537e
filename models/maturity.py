"""The days on which an outcome's amounts are still arriving.

A row's `provisional` is its task's, so a metric that rests on amounts needs this beside it.
"""

import json
from collections.abc import Collection, Mapping
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, select

from . import state
from .tables.metrics import OfflineMetric
from .writes import mark_analysis_due

_STATE = "immature_amounts"


class ImmatureDays(NamedTuple):
    first: date  # this day and all later ones
    stale: Collection[tuple[str, date]]  # earlier ones, by source, that were read too soon


def immature_days(conn: Connection) -> dict[str, ImmatureDays]:
    """By outcome, as of the last run."""
    return {
        outcome: ImmatureDays(
            date.fromisoformat(first), {(source, date.fromisoformat(day)) for source, day in stale}
        )
        for outcome, (first, stale) in json.loads(state.get(conn, _STATE) or "{}").items()
    }


def set_immature_days(conn: Connection, now: Mapping[str, ImmatureDays]) -> None:
    """Lines with offline results on a day that has matured, or has ceased to be mature, become due."""
    before, day = immature_days(conn), OfflineMetric.day
    for outcome in now.keys() & before.keys():
        earlier, later = sorted([before[outcome].first, now[outcome].first])
        restated = {when for _, when in set(before[outcome].stale) ^ set(now[outcome].stale)}
        changed = (day >= earlier) & (day < later) | day.in_(restated)
        mark_analysis_due(
            conn, set(conn.scalars(select(OfflineMetric.business_line).where(changed).distinct()))
        )
    stored = {outcome: (first, list(stale)) for outcome, (first, stale) in now.items()}
    state.put(conn, _STATE, json.dumps(stored, default=date.isoformat))
