"""`[[past_experiments]]`: tests that finished before aucwatch came, with the columns of `show lifts`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ...common.errors import InputError
from ...config import Config
from ...config.sources import Input
from ..formats.read_spec import ReadSpec
from ..formats.streams import Chunk, file_chunks
from ..parsing.columns import ColumnSpec, ColumnSpecs
from ..parsing.names import BLANK, read_names, within_limits
from ..parsing.normalise import dated_rows
from ..parsing.times import TimeParser
from .exports import data_rows, numbered
from .number_columns import NumberKinds, number_columns
from .past_files import past_locations
from .percent import FRACTION, PERCENT, ambiguous, scaled

_NAMES = ("business_line", "task", "outcome", "model", "baseline", "source", "basis")
_DAYS = ("from", "to")
_LIFTS = ("online_lift", "online_lift_se", "relaimpr")
_REQUIRED = ("business_line", "model", "baseline", "online_lift")
_BASES = ("shared", "served", "reported")
_UNKNOWN_OUTCOME = "is neither the row's task nor defined in [outcomes]"
_OWN_COLUMNS = {"origin", "counted", "online_lift_low"}  # by which the output of `show lifts` is known
# Typical sizes that no test could measure if they were percentages: 0.08% takes over 10 million clicks.
_BELOW_ANY_PERCENTAGE = {"online_lift": 0.08, "online_lift_se": 0.015}
# RelaImpr is auc_delta / (AUC - 0.5), so their ratio is from 2, or in percent from 200.
_LEAST_RATIO_IN_PERCENT = 190


def read_past_experiments(config: Config) -> pd.DataFrame:
    """A column that a file lacks is missing values, except that `task` is ctr and `outcome` is the task."""
    frames, specs, numbers = [], _specs(config), _numbers(config)
    for location in past_locations(config):
        if not (files := location.files(None)):
            raise InputError(f"past_experiments: no file matches {location.description}")
        for file in files:
            for chunk in file_chunks(file, ReadSpec(specs, location.place, whole=True)):
                with chunk.locating():
                    frames.append(_frame(chunk, specs, location.place, config))
    rows = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    rows = rows.reindex(columns=[*_NAMES, *_DAYS, *numbers]).drop_duplicates(ignore_index=True)
    return rows.astype(
        dict.fromkeys(_NAMES, object) | dict.fromkeys(_DAYS, "datetime64[s]") | dict.fromkeys(numbers, float)
    )


def _numbers(config: Config) -> list[str]:
    return [*(field for metric in config.compared_metrics.values() for field in metric.delta_fields), *_LIFTS]


def _specs(config: Config) -> ColumnSpecs:
    specs = (
        ColumnSpec(name, (name,), "other", "Use the columns of `show lifts`." if name in _REQUIRED else None)
        for name in (*_NAMES, *_DAYS, *_numbers(config))
    )
    deltas = tuple(f"{name}_delta" for name in config.compared_metrics)
    fix = "no column 'auc_delta', nor the METRIC_delta of another metric that is built in or in [metrics]"
    return ColumnSpecs(tuple(specs), one_of=((deltas, fix),))


def _frame(chunk: Chunk, specs: ColumnSpecs, place: Input, config: Config) -> pd.DataFrame:
    time_parser = TimeParser(config.timezone, config.timezone, place.date_order, place.time_format)
    headers = specs.find(chunk.rows.schema.names, chunk.origin)
    numbers = [name for name in _numbers(config) if name in headers]
    data = data_rows(chunk.rows, headers, numbers)
    raw = chunk.rows.filter(data)
    rows = dated_rows(raw, specs, chunk.origin, time_parser, day=None, exclude={}, values={})
    own = [field for name in config.metrics for field in config.all_metrics[name].delta_fields]
    columns: dict[str, Any] = number_columns(rows, numbers, place.decimal, NumberKinds(own_metrics=own))
    for name in headers.keys() & _NAMES:
        names = rows.read(name, lambda column: within_limits(read_names(column), len(column) + 1)).to_pylist()
        columns[name] = [None if value == BLANK else value for value in names]
    for name in headers.keys() & _DAYS:
        times = rows.read(name, time_parser.read)
        indices, days, _ = time_parser.days_and_hours(times)
        columns[name] = np.array(days, "datetime64[s]")[indices]
        if times.blank is not None:
            columns[name][times.blank] = np.datetime64("NaT")
    frame = pd.DataFrame(columns)
    frame = frame.reindex(columns=list(dict.fromkeys([*_NAMES, *_DAYS, *_numbers(config), *frame.columns])))
    frame["task"] = _as_configured(frame["task"], config.all_tasks).fillna("ctr")
    frame["outcome"] = _as_configured(frame["outcome"], [*config.all_tasks, *config.outcomes]).fillna(
        frame["task"]
    )
    frame = _with_fractions(frame, chunk, place.percent)
    is_rate = frame["outcome"] == frame["task"]
    bounded = {name: metric for name, metric in config.compared_metrics.items() if metric.scale.high == 1}
    for name, wrong, cause in [
        *((name, frame[name].isna(), "is blank") for name in ("business_line", "model", "baseline")),
        ("task", ~frame["task"].isin(config.all_tasks), f"is not one of {', '.join(config.all_tasks)}"),
        ("outcome", ~is_rate & ~frame["outcome"].isin(config.outcomes), _UNKNOWN_OUTCOME),
        (
            "basis",
            frame["basis"].notna() & ~frame["basis"].isin(_BASES),
            f"is not one of {', '.join(_BASES)}",
        ),
        ("to", pd.to_datetime(frame["to"]) < pd.to_datetime(frame["from"]), "is before its `from`"),
        ("online_lift", is_rate & (frame["online_lift"] <= -1), "is a fall of 100% or more"),
        *(
            (
                f"{name}_delta",
                frame[f"{name}_delta"].abs() > 1,
                f"is too large for a difference in {metric.label}",
            )
            for name, metric in bounded.items()
        ),
        *((name, np.isinf(frame[name]), "is not finite") for name in numbers),
        *((name, frame[name] < 0, "is negative") for name in numbers if name.endswith("_se")),
    ]:
        if wrong.any():
            value = frame[name][wrong].iloc[0]
            raise InputError(
                f"{chunk.origin}, {numbered(np.flatnonzero(data)[wrong][:1] + 1)}, column {name!r}, {cause}",
                None if pd.isna(value) else str(value),
            )
    return frame


def _as_configured(written: pd.Series, names: Iterable[str]) -> pd.Series:
    """In the config's letter case. An unknown name stays as it is."""
    known = {name.lower(): name for name in names}
    return (
        written.astype(object)
        .map(lambda name: known.get(name.lower(), name), na_action="ignore")
        .astype(object)
    )


def _with_fractions(frame: pd.DataFrame, chunk: Chunk, percent: bool | None) -> pd.DataFrame:
    if percent is None and set(chunk.rows.schema.names) >= _OWN_COLUMNS:
        return frame
    scales = {}
    for name in (name for name in _LIFTS if f"bare_{name}" in frame):
        bare = frame[f"bare_{name}"][lambda values: values.abs() > 0]
        if percent is not None or bare.empty:
            in_percent = bool(percent)
        elif name == "relaimpr":
            in_percent = (bare / frame["auc_delta"]).abs().median() >= _LEAST_RATIO_IN_PERCENT
        elif name == "online_lift_se" and frame["bare_online_lift"][bare.index].notna().all():
            in_percent = scales["online_lift"] == PERCENT
        elif bare.abs().max() < 1 and _too_small_for_percent(frame, name):
            in_percent = False
        elif bare.min() <= -1 and not _too_small_for_percent(frame, name):  # a rate cannot fall so far
            in_percent = True
        else:
            raise ambiguous(chunk.origin, name, bare.abs().max())
        scales[name] = PERCENT if in_percent else FRACTION
    return frame.assign(**{name: scaled(frame, name, scale) for name, scale in scales.items()})


def _too_small_for_percent(frame: pd.DataFrame, name: str) -> bool:
    """Bare lifts are also judged by their errors."""
    return any(
        frame[f"bare_{each}"].abs()[lambda values: values > 0].median() < least
        for each, least in _BELOW_ANY_PERCENTAGE.items()
        if each.startswith(name) and f"bare_{each}" in frame
    )
