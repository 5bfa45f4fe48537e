"""The daily correlation over a moving window."""

from contextlib import suppress

import numpy as np
import pandas as pd

from .daily import CannotTell, daily_moves, usable_days
from .line import split_lines

WINDOW_DAYS = 42


def rolling_correlation(
    offline: pd.DataFrame, online: pd.DataFrame, metric: str = "auc", window: int = WINDOW_DAYS
) -> pd.DataFrame:
    """Columns `model day n r r_low r_high`, for the stored rows of one business line and task.

    A window ends on `day`. One with under half of its days gives NaN, so that a chart shows the gap.
    """
    columns: dict[str, list[np.ndarray]] = {
        name: [] for name in ("model", "day", "n", "r", "r_low", "r_high")
    }
    for line in split_lines(offline, online, pd.DataFrame()):
        for model in line.online:
            with suppress(CannotTell):
                moves = daily_moves(*usable_days(line, model, metric)[1:], metric)
                ends = np.arange(moves.day[0] + (window - 1) // 2, moves.day[-1] + 1)
                x, y = moves.offline, moves.online
                totals = np.cumsum(
                    np.pad([np.ones_like(x), x, y, x * x, y * y, x * y], ((0, 0), (1, 0))), axis=1
                )
                stop, start = np.searchsorted(moves.day, [ends, ends - window], "right")
                n, sx, sy, sxx, syy, sxy = totals[:, stop] - totals[:, start]
                spread = (n * sxx - sx**2) * (n * syy - sy**2)
                spread[(n < window / 2) | (spread <= 0)] = np.nan
                figures = moves.correlation((n * sxy - sx * sy) / np.sqrt(spread), n)
                days = ends.astype(int).astype("datetime64[D]").astype("datetime64[s]")
                found = (np.full(len(ends), model, object), days, n.astype(int), *figures)
                for held, values in zip(columns.values(), found, strict=True):
                    held.append(values)
    return pd.DataFrame({name: np.concatenate(held) if held else [] for name, held in columns.items()})
