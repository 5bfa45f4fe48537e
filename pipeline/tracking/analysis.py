"""The whole analysis: stored figures in, the rows of four tables out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...models.tables.tracking import Forecast, ForecastRecord, Lift, Tracking
from ..config.experiments import Experiment
from ..config.tasks import BUILT_IN_TASKS, Task
from .candidates import find_candidates
from .daily import daily_verdicts
from .evidence import without_outliers
from .forecasts import forecast, forecast_record
from .frames import shaped
from .imported import imported_lifts
from .intervals import METRIC_SIGNS
from .lifts import Histories, Row, measure_lifts
from .line import Line, split_lines
from .noise import NoiseHistory
from .pools import best_pool
from .rows import Rows
from .verdicts import lift_verdict

_LINE_TASK = ["business_line", "task"]
_EXPERIMENT = ["business_line", "model", "baseline", "from", "to"]


@dataclass(frozen=True)
class Analysis:
    lifts: pd.DataFrame
    tracking: pd.DataFrame
    forecasts: pd.DataFrame
    forecast_record: pd.DataFrame


def analyse(
    offline: pd.DataFrame,
    online: pd.DataFrame,
    pairs: pd.DataFrame,
    *,
    logged: pd.DataFrame | None = None,
    past: pd.DataFrame | None = None,
    experiments: Sequence[Experiment] = (),
    tasks: Mapping[str, Task] = BUILT_IN_TASKS,
) -> Analysis:
    """All that concerns one line at a time. The frames hold every row of the lines that they name."""
    lines = {(line.business_line, line.task): line for line in split_lines(offline, online, pairs, logged)}
    histories: defaultdict[tuple[str, str], Histories] = defaultdict(lambda: defaultdict(NoiseHistory))
    declared = {key: [entry for entry in experiments if entry.covers(*key)] for key in lines}
    measured = [
        row for key, line in lines.items() for row in measure_lifts(line, declared[key], histories[key])
    ]
    lifts = _lifts_table(measured, past, tasks)

    every = Rows.of(lifts)
    by_line = dict(every.groups(*_LINE_TASK))
    scored = {name for (name, _), line in lines.items() if line.sources}
    tested = _tested(lines.values(), every)
    tracking, forecasts, record = [], [], []
    for key in sorted(lines.keys() | by_line.keys()):
        line, own = lines.get(key) or Line(key[0], key[1]), by_line.get(key, every.take(slice(0)))
        # A task that nobody scores is no concern of a line that scores others.
        if line.sources or (own["origin"] == "imported").any() or line.business_line not in scored:
            tracking += _lift_verdicts(line, own) + (daily_verdicts(line) if line.sources else [])
        for model, baseline in find_candidates(line, declared.get(key, []), tested[line.business_line]):
            forecasts.append(forecast(line, model, baseline, own, histories[key]))
        record += forecast_record(own)
    return Analysis(
        _with_counted(lifts, by_line.values()),
        shaped(Tracking, tracking),
        _numbered(shaped(Forecast, forecasts)),
        _numbered(shaped(ForecastRecord, record)),
    )


def over_all_lines(lifts: pd.DataFrame) -> pd.DataFrame:
    """The lift view of each task in which two or more lines have experiments."""
    rows = []
    if lifts["source"][lifts["origin"] != "imported"].nunique() > 1:
        lifts = lifts.assign(source="")  # lines may each have their own; bases still stay apart
    for (task,), experiments in Rows.of(_oldest_first(lifts)).groups("task"):
        for metric in METRIC_SIGNS:
            pool = best_pool(experiments, metric)
            if pool and len(set(pool.experiments["business_line"])) > 1:
                rows.append({"business_line": None, "task": task} | lift_verdict(experiments, metric))
    return shaped(Tracking, rows)


def _lifts_table(measured: list[Row], past: pd.DataFrame | None, tasks: Mapping[str, Task]) -> pd.DataFrame:
    lifts = shaped(Lift, measured)
    if measured:
        lifts = _with_per_impression(lifts, tasks)
    if past is not None and len(past):
        imported = imported_lifts(past, lifts)
        lifts = (
            pd.concat([imported, lifts], ignore_index=True)
            if measured
            else imported.reindex(columns=lifts.columns)
        )
    return _numbered(_oldest_first(lifts))


def _oldest_first(lifts: pd.DataFrame) -> pd.DataFrame:
    return lifts.sort_values("from", kind="stable", na_position="first", ignore_index=True)


def _with_per_impression(lifts: pd.DataFrame, tasks: Mapping[str, Task]) -> pd.DataFrame:
    """CVR falls when a model wins extra clicks, so conversions per impression are shown beside it."""
    whole = {task.event: name for name, task in tasks.items() if task.over is None}
    sibling = {name: whole.get(task.event) for name, task in tasks.items() if task.over is not None}
    names = {
        "task": "sibling",
        "online_lift": "per_impression_lift",
        "online_lift_se": "per_impression_lift_se",
    }
    siblings = lifts[[*_EXPERIMENT, *names]].rename(columns=names).drop_duplicates([*_EXPERIMENT, "sibling"])
    wanted = lifts.drop(columns=["per_impression_lift", "per_impression_lift_se"]).assign(
        sibling=[sibling.get(task) or "" for task in lifts["task"]]
    )
    return wanted.merge(siblings, how="left", on=[*_EXPERIMENT, "sibling"]).drop(columns="sibling")


def _lift_verdicts(line: Line, lifts: Rows) -> list[Row]:
    held = [rows for source in line.sources.values() for rows in source.models.values()]
    lacking = (
        "there is no offline AUC" if not held else "there are no online figures" if not line.online else None
    )
    return [
        line.key | lift_verdict(lifts, metric, lacking)
        for metric in METRIC_SIGNS
        if metric == "auc"
        or np.isfinite(lifts[f"{metric}_delta"]).any()
        or any(np.isfinite(rows[metric]).any() for rows in held)
    ]


def _tested(lines: Iterable[Line], lifts: Rows) -> defaultdict[str, set[str]]:
    """The models of each business line that have had traffic, for any task."""
    tested: defaultdict[str, set[str]] = defaultdict(set)
    for line in lines:
        traffic = line.traffic
        tested[line.business_line].update(
            np.compress(traffic.impressions.any(axis=0), traffic.models).tolist()
        )
        tested[line.business_line].update(
            *(one.models for one in line.sources.values() if one.basis == "served")
        )
    for (name,), imported in lifts.take(lifts["origin"] == "imported").groups("business_line"):
        tested[name].update(imported["model"], imported["baseline"])
    return tested


def _with_counted(lifts: pd.DataFrame, by_line: Iterable[Rows]) -> pd.DataFrame:
    why_not = np.full(len(lifts), None, object)
    for own in by_line:
        if pool := best_pool(own, "auc"):
            why_not[own.index[own["usable"] == 1]] = "not counted, as the verdict rests on another source"
            why_not[pool.experiments.index] = "not counted, as it lies far from all the other experiments"
            why_not[without_outliers(pool.experiments, "auc").index] = None
    reasons = [
        "; ".join(filter(pd.notna, both)) or None for both in zip(lifts["reason"], why_not, strict=True)
    ]
    return lifts.assign(counted=(lifts["usable"] == 1) & pd.isna(why_not), reason=np.array(reasons, object))


def _numbered(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(number=rows.groupby(_LINE_TASK).cumcount() + 1)
