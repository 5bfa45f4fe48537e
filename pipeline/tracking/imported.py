"""Experiments that finished before aucwatch came, as rows of lifts."""

import numpy as np
import pandas as pd

from .intervals import METRIC_SIGNS
from .lifts import with_interval

_PAIR = ["business_line", "task", "model", "baseline"]
_FIGURES = ["relaimpr", "online_lift", "online_lift_se"] + [
    f"{metric}_delta{suffix}" for metric in METRIC_SIGNS for suffix in ("", "_se")
]


def imported_lifts(past: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """A row that two files hold is taken once, and one that the logs also hold is not usable."""
    rows = past.reindex(columns=[*_PAIR, "from", "to", "source", "basis", *_FIGURES])
    rows = rows.drop_duplicates(ignore_index=True).astype(dict.fromkeys(_FIGURES, float))
    rows = rows.astype(dict.fromkeys(["from", "to"], "datetime64[s]"))
    for name in ("auc_delta", "online_lift"):
        rows = rows.assign(**with_interval(name, rows[name], rows[f"{name}_se"]))
    relaimpr_se = (rows["auc_delta_se"] * rows["relaimpr"] / rows["auc_delta"]).abs()

    incomplete = rows["auc_delta"].isna() | rows["online_lift"].isna()
    repeated = _also_measured(rows, measured[measured["usable"] == 1])
    reasons = pd.Series(None, rows.index, object)
    reasons[incomplete] = "the file gives no auc_delta or no online_lift"
    reasons[repeated] = "the same experiment is measured from the logs"
    return rows.assign(
        **with_interval("relaimpr", rows["relaimpr"], relaimpr_se),
        origin="imported",
        running=False,
        errors_from="reported",
        usable=~incomplete & ~repeated,
        reason=reasons,
    )


def _also_measured(rows: pd.DataFrame, measured: pd.DataFrame) -> np.ndarray:
    if measured.empty:
        return np.zeros(len(rows), bool)
    # With no dates, names that recur (control and treatment) stand for different experiments.
    alone = ~rows.duplicated(_PAIR, keep=False)
    both = rows.assign(alone=alone).reset_index().merge(measured, on=_PAIR, suffixes=("", "_measured"))
    first, last = both["from"].fillna(both["to"]), both["to"].fillna(both["from"])
    same = (first <= both["to_measured"]) & (last >= both["from_measured"]) | first.isna() & both["alone"]
    return rows.index.isin(both["index"][same])
