"""The daily correlation over a moving window."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..common.metrics import COMPARED_METRICS
from ..stats.history import line_histories
from .daily import CannotTellError, Innovations, innovations, usable_days
from .inputs import PRIMARY_METRIC

WINDOW_DAYS = 42  # six weeks: the interval is then about ±0.3, and a change shows within a quarter

_COLUMNS = ["model", "day", "n", "r", "r_low", "r_high"]


def rolling_correlation(
    offline: pd.DataFrame, online: pd.DataFrame, metric: str = PRIMARY_METRIC.name, window: int = WINDOW_DAYS
) -> pd.DataFrame:
    """Columns `model day n r r_low r_high`, for the stored rows of one business line and task.

    A window ends on `day`. One with under half of its days gives NaN, so that a chart shows the gap.
    """
    frames, chosen = [], COMPARED_METRICS[metric]
    for task in (task for line in line_histories(offline, online) for task in line.tasks):
        for model in task.online.models:
            if days := usable_days(task, model, chosen):
                with suppress(CannotTellError):
                    frames.append(
                        pd.DataFrame({"model": model} | _windows(innovations(days, chosen), window))
                    )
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
