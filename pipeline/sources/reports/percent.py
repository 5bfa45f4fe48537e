"""Whether figures with no % sign are fractions or percentages. What the data cannot settle is refused."""

import numpy as np
import pandas as pd

from ...common.errors import InputError
from ...config import OfflineSource, SourceConfig, Task

FRACTION, PERCENT = 1, 100  # what a bare figure is divided by
_AGREES = 3  # the factor within which rounded figures agree; the wrong reading is out by 100
# A file whose typical rate is lower is not in percent just because a rate elsewhere is above 1.
_NEAR_ONE = 0.1
_FLOAT32 = 2e-7  # relative precision


def with_fractions(rows: pd.DataFrame, source: SourceConfig, tasks: dict[str, Task]) -> pd.DataFrame:
    """A column is judged over all files together, so that each is read on one scale."""
    bare = [name.removeprefix("bare_") for name in rows.columns if name.startswith("bare_")]
    if isinstance(source, OfflineSource):
        scales = _auc_scales(rows, source)
    elif source.percent is None:
        scales = _rate_scales(rows, {name: tasks[name] for name in bare}, source)
    else:
        scales = dict.fromkeys(bare, PERCENT if source.percent else FRACTION)
    return rows.assign(**{name: scaled(rows, name, scale) for name, scale in scales.items()})


def scaled(rows: pd.DataFrame, name: str, scale: int) -> pd.Series:
    return (rows[f"bare_{name}"] / scale).fillna(rows[name])


def ambiguous(origin: str, column: str, example: float) -> InputError:
    return InputError(
        f"{origin}, column {column!r}: nothing shows whether its figures are fractions or percentages; set"
        " percent = true if 1 means 1%, or percent = false if 0.01 does",
        f"{example:g}",
    )


def _refusal(rows: pd.DataFrame, name: str, source: SourceConfig) -> InputError:
    row = rows.iloc[int(rows[f"bare_{name}"].argmax())]
    return ambiguous(row["origin"], str(source.columns.get(name, name)), row[f"bare_{name}"])


def _auc_scales(rows: pd.DataFrame, source: OfflineSource) -> dict[str, int]:
    """No AUC is under 1% or over 1, and its error is written as it is."""
    scales = {}
    for name in (name for name in ("auc", "gauc") if name in rows):
        in_percent = rows[f"bare_{name}"].min() > 1 if source.percent is None else source.percent
        scales[name] = PERCENT if in_percent else FRACTION
        if (error := f"{name}_se") in rows:
            scales[error] = scales[name]
            beside_sign = rows[name].notna() & rows[f"bare_{name}"].isna() & (rows[f"bare_{error}"] > 0)
            if source.percent is None and beside_sign.any():
                raise _refusal(rows, error, source)
    return scales


def _rate_scales(rows: pd.DataFrame, tasks: dict[str, Task], source: SourceConfig) -> dict[str, int]:
    counts = {
        name: rows.reindex(columns=[task.count_name, f"{task.over or 'impression'}s"]).set_axis(
            ["events", "trials"], axis=1
        )
        for name, task in tasks.items()
    }
    shown = {
        name: _scale_by_counts(rows[f"bare_{name}"], counts[name])
        or _scale_by_size(rows[f"bare_{name}"], rows["origin"], task)
        or _scale_by_product(rows, name)
        for name, task in tasks.items()
    }
    scales = {}
    for name, scale in shown.items():
        needed = counts[name].isna().any(axis=1) & (rows[f"bare_{name}"] > 0)  # counts win over a rate
        if not scale and needed.any():
            whole = _only_fractions_give_whole_events(
                rows[f"bare_{name}"][needed], counts[name]["trials"][needed]
            )
            if PERCENT in shown.values() or not whole:
                raise _refusal(rows[needed], name, source)
        scales[name] = scale or FRACTION
    return scales


def _scale_that_agrees(ratios: dict[int, pd.Series]) -> int | None:
    """`ratios` would be 1 under the right scale."""
    typical = {scale: ratio[(ratio > 0) & np.isfinite(ratio)].median() for scale, ratio in ratios.items()}
    agreeing = [scale for scale, ratio in typical.items() if 1 / _AGREES < ratio < _AGREES]
    return agreeing[0] if len(agreeing) == 1 else None


def _scale_by_counts(bare: pd.Series, counts: pd.DataFrame) -> int | None:
    ratio = bare * counts["trials"] / counts["events"]
    return _scale_that_agrees({scale: ratio / scale for scale in (FRACTION, PERCENT)})


def _scale_by_size(bare: pd.Series, origins: pd.Series, task: Task) -> int | None:
    """An impression has one click at most, whereas a click may lead to several orders."""
    bare = bare[bare > 0]
    above_one = (bare.median() if task.over else bare.max()) > 1
    return PERCENT if above_one and bare.groupby(origins).median().min() > _NEAR_ONE else None


def _scale_by_product(rows: pd.DataFrame, name: str) -> int | None:
    rates = ("ctr", "cvr", "ctcvr")
    if name not in rates or not all(rate in rows for rate in rates):
        return None
    ratios = {}
    for scale in (FRACTION, PERCENT):
        ctr, cvr, ctcvr = (scaled(rows, rate, scale) for rate in rates)
        ratios[scale] = ctr * cvr / ctcvr
    return _scale_that_agrees(ratios)


def _only_fractions_give_whole_events(bare: pd.Series, trials: pd.Series) -> bool:
    """0.0312 of 10,000 impressions is 312 clicks; 0.0312% of them would be 3.12."""
    last_digit = pd.Series(0.0, bare.index)
    for decimals in range(8, 0, -1):
        last_digit[(bare.round(decimals) - bare).abs() <= bare * _FLOAT32] = 10.0**-decimals

    def whole(scale: int) -> pd.Series:
        events = bare * trials / scale
        return (events - events.round()).abs() < (last_digit + bare * _FLOAT32) * trials / scale

    counted = trials > 0
    return bool(bare.max() <= 1 and whole(FRACTION)[counted].all() and whole(PERCENT)[counted].mean() < 0.5)
