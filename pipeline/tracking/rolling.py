"""The daily correlation over a moving window."""

import pandas as pd

WINDOW_DAYS = 42


def rolling_correlation(
    offline: pd.DataFrame, online: pd.DataFrame, metric: str = "auc", window: int = WINDOW_DAYS
) -> pd.DataFrame:
    """Columns `model day n r r_low r_high`, for the stored rows of one business line and task."""
    return pd.DataFrame(columns=["model", "day", "n", "r", "r_low", "r_high"])
