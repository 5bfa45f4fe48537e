"""Whether numbers with no % sign are fractions or percentages. What the data cannot settle is refused."""

import numpy as np
import pandas as pd

from ...common.errors import InputError
from ...config import Config, OfflineSource, SourceConfig, Task

FRACTION, PERCENT = 1, 100  # what a bare number is divided by
_AGREES = 3  # the factor within which rounded numbers agree; the wrong reading is out by 100
_FLOAT32 = 2e-7  # relative precision


def with_fractions(rows: pd.DataFrame, source: SourceConfig, config: Config) -> pd.DataFrame:
    bare = [name.removeprefix("bare_") for name in rows.columns if name.startswith("bare_")]
    if isinstance(source, OfflineSource):
        return _with_scales(rows, _auc_scales(rows, source, config))
    rates = {name: config.all_tasks[name] for name in bare}
    if source.percent is not None or not any(_needs_scale(rows, *rate).any() for rate in rates.items()):
        return _with_scales(rows, dict.fromkeys(bare, PERCENT if source.percent else FRACTION))
    # Each export must show its own scale, as the next may have been written in another way.
    exports = (_with_scales(own, _rate_scales(own, rates, source)) for _, own in rows.groupby("export"))
    return pd.concat(exports).sort_index()


def _with_scales(rows: pd.DataFrame, scales: dict[str, int]) -> pd.DataFrame:
    return rows.assign(**{name: scaled(rows, name, scale) for name, scale in scales.items()})


def scaled(rows: pd.DataFrame, name: str, scale: int) -> pd.Series:
    return (rows[f"bare_{name}"] / scale).fillna(rows[name])


def ambiguous(origin: str, column: str, example: float) -> InputError:
    return InputError(
        f"{origin}, column {column!r}: nothing shows whether its numbers are fractions or percentages; set"
        " percent = true if 1 means 1%, or percent = false if 0.01 does",
        f"{example:g}",
        setting="percent",
    )


def _refusal(rows: pd.DataFrame, name: str, source: SourceConfig) -> InputError:
    row = rows.iloc[int(rows[f"bare_{name}"].argmax())]
    return ambiguous(row["origin"], str(source.columns.get(name, name)), row[f"bare_{name}"])


def _auc_scales(rows: pd.DataFrame, source: OfflineSource, config: Config) -> dict[str, int]:
    """For metrics that cannot exceed 1. Each one's error is written as the metric is."""
    scales = {}
    for name in (
        name for name, metric in config.all_metrics.items() if metric.scale.high == 1 and name in rows
    ):
        in_percent = rows[f"bare_{name}"].min() > 1 if source.percent is None else source.percent
        scales[name] = PERCENT if in_percent else FRACTION
        if (error := f"{name}_se") in rows:
            scales[error] = scales[name]
            beside_sign = rows[name].notna() & rows[f"bare_{name}"].isna() & (rows[f"bare_{error}"] > 0)
            if source.percent is None and beside_sign.any():
                raise _refusal(rows, error, source)
    return scales


def _counts(rows: pd.DataFrame, task: Task) -> pd.DataFrame:
    columns = [task.count_name, f"{task.over or 'impression'}s"]
    return rows.reindex(columns=columns).set_axis(["events", "trials"], axis=1)


def _needs_scale(rows: pd.DataFrame, name: str, task: Task) -> pd.Series:
    """Counts win over a rate."""
    return _counts(rows, task).isna().any(axis=1) & (rows[f"bare_{name}"] > 0)


def _rate_scales(rows: pd.DataFrame, tasks: dict[str, Task], source: SourceConfig) -> dict[str, int]:
    shown = {
        name: _scale_by_counts(rows[f"bare_{name}"], _counts(rows, task))
        or _scale_by_size(rows[f"bare_{name}"])
        or _scale_by_product(rows, name)
        for name, task in tasks.items()
    }
    for name, task in tasks.items():
        if not shown[name] and len(needed := rows[_needs_scale(rows, name, task)]):
            whole = _only_fractions_give_whole_events(
                needed[f"bare_{name}"], _counts(needed, task)["trials"], task
            )
            if PERCENT in shown.values() or not whole:
                raise _refusal(needed, name, source)
    return {name: scale or FRACTION for name, scale in shown.items()}


def _scale_that_agrees(ratios: dict[int, pd.Series]) -> int | None:
    """`ratios` would be 1 under the right scale."""
    typical = {scale: ratio[(ratio > 0) & np.isfinite(ratio)].median() for scale, ratio in ratios.items()}
    agreeing = [scale for scale, ratio in typical.items() if 1 / _AGREES < ratio < _AGREES]
    return agreeing[0] if len(agreeing) == 1 else None


def _scale_by_counts(bare: pd.Series, counts: pd.DataFrame) -> int | None:
    ratio = bare * counts["trials"] / counts["events"]
    return _scale_that_agrees({scale: ratio / scale for scale in (FRACTION, PERCENT)})


def _scale_by_size(bare: pd.Series) -> int | None:
    """Most rates are above 1, and none is so much smaller that it could be a fraction among them."""
    bare = bare[bare > 0]
    return PERCENT if bare.median() > 1 and bare.min() * PERCENT > bare.median() * _AGREES else None


def _scale_by_product(rows: pd.DataFrame, name: str) -> int | None:
    rates = ("ctr", "cvr", "ctcvr")
    if name not in rates or not all(rate in rows for rate in rates):
        return None
    ratios = {}
    for scale in (FRACTION, PERCENT):
        ctr, cvr, ctcvr = (scaled(rows, rate, scale) for rate in rates)
        ratios[scale] = ctr * cvr / ctcvr
    return _scale_that_agrees(ratios)


def _only_fractions_give_whole_events(bare: pd.Series, trials: pd.Series, task: Task) -> bool:
    """0.0312 of 10,000 impressions is 312 clicks; 0.0312% of them would be 3.12.

    Two decimals prove nothing, as people write percentages so. Conversions may be fractional, so they
    must come out whole with no allowance for rounding.
    """
    last_digit = pd.Series(0.0, bare.index)
    for decimals in range(8, 0, -1):
        last_digit[(bare.round(decimals) - bare).abs() <= bare * _FLOAT32] = 10.0**-decimals

    def whole(scale: int, rounding: pd.Series | int) -> pd.Series:
        events = bare * trials / scale
        return ((events - events.round()).abs() < (rounding + bare * _FLOAT32) * trials / scale)[trials > 0]

    as_fractions = whole(FRACTION, last_digit if task.event == "click" else 0).all()
    precise = bare.max() <= 1 and last_digit.min() < 10.0**-2
    return bool(precise and as_fractions and whole(PERCENT, last_digit).mean() < 0.5)
