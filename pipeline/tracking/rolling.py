"""The daily correlation over a moving window."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..common.metric import Metric
from ..stats.history import OnlineHistory, line_histories
from .daily import CannotTellError, Innovations, innovations, usable_days
from .inputs import PRIMARY_METRIC
from .task import TrackedOutcome

WINDOW_DAYS = 42  # six weeks: the interval is then about ±0.3, and a change shows within a quarter

_COLUMNS = ["model", "day", "n", "r", "r_low", "r_high"]


def rolling_correlation(
    offline: pd.DataFrame,
    online: pd.DataFrame,
    metric: Metric = PRIMARY_METRIC,
    outcome: str | None = None,
    sign: int = 1,
    window: int = WINDOW_DAYS,
) -> pd.DataFrame:
    """Columns `model day n r r_low r_high`, for the stored rows of one business line and task.

    They are against the task's own rate, or else against `outcome`, for which `sign` is -1 if lower is
    better. A window ends on `day`. One with under half of its days gives NaN, so that a chart shows the gap.
    """
    frames = []
    for line, task in [(one, task) for one in line_histories(offline, online) for task in one.tasks]:
        against = TrackedOutcome(task.task, task)
        if outcome and outcome != task.task:
            amounts = line.outcomes.get(outcome, OnlineHistory())
            against = TrackedOutcome(outcome, amounts, is_amount=True, sign=sign)
        for model in against.history.online.models:
            if days := usable_days(task, against, model, metric):
                with suppress(CannotTellError):
                    found = innovations(days, metric, against)
                    frames.append(pd.DataFrame({"model": model} | _windows(found, window)))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame({name: [] for name in _COLUMNS})


def _windows(found: Innovations, window: int) -> dict[str, Any]:
    """Pearson's formula on the ranks, from running sums."""
    ends = np.arange(found.day[0] + (window - 1) // 2, found.day[-1] + 1)
    x, y = found.offline, found.online
    totals = np.cumsum(np.pad([np.ones_like(x), x, y, x * x, y * y, x * y], ((0, 0), (1, 0))), axis=1)
    stop, start = np.searchsorted(found.day, [ends, ends - window], "right")
    n, sx, sy, sxx, syy, sxy = totals[:, stop] - totals[:, start]
    variances = (n * sxx - sx**2) * (n * syy - sy**2)
    variances[(n < window / 2) | (variances <= 0)] = np.nan
    r, low, high = found.correlation((n * sxy - sx * sy) / np.sqrt(variances), n)
    days = ends.astype(int).astype("datetime64[D]").astype("datetime64[s]")
    return {"day": days, "n": n.astype(int), "r": r, "r_low": low, "r_high": high}
