"""The whole analysis: stored results in, the rows of four tables out. Each reason in them is a phrase."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...models.results import Row
from ...models.tables.tracking import Forecast, ForecastRecord, Lift, Tracking
from ..common.metrics import COMPARED_METRICS
from ..common.phrase import Phrase
from ..config.experiments import Experiment
from ..config.tasks import BUILT_IN_TASKS, Task
from ..stats.array_frame import ArrayFrame
from ..stats.history import TaskHistory, line_histories
from .candidates import find_candidates, tested_models
from .comparable import best_comparable, without_outliers
from .daily import daily_verdicts
from .forecasts import forecast, forecast_record
from .frames import table_frame
from .imported import imported_lifts
from .inputs import PRIMARY_METRIC
from .lifts import measure_lifts, metric_fields
from .task import TrackedTask
from .verdicts import lift_verdict, lift_verdicts

_LINE_AND_TASK = ["business_line", "task"]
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
    served: pd.DataFrame | None = None,
    past: pd.DataFrame | None = None,
    experiments: Sequence[Experiment] = (),
    tasks: Mapping[str, Task] = BUILT_IN_TASKS,
) -> Analysis:
    """All that concerns one line at a time. The frames hold every row of the lines that they name.

    `served` holds the served rows' rates where a report may have won over them in `online`.
    """
    tracked = {
        (line.name, history.task): TrackedTask(history, experiments)
        for line in line_histories(offline, online, pairs, served=served)
        for history in line.tasks
    }
    lifts = _lifts_frame([row for task in tracked.values() for row in measure_lifts(task)], past, tasks)

    all_lifts = ArrayFrame.of(lifts)
    lifts_by_task = dict(all_lifts.groups(*_LINE_AND_TASK))
    scored_lines = {line for (line, _), task in tracked.items() if task.history.offline}
    tested = tested_models(tracked.values(), all_lifts)
    verdicts, forecasts, record = [], [], []
    for line, name in sorted(tracked.keys() | lifts_by_task.keys()):
        task = tracked.get((line, name)) or TrackedTask(TaskHistory(line, name))
        own = lifts_by_task.get((line, name), all_lifts.take(slice(0)))
        # A task that nobody scores is no concern of a line that scores others.
        if task.history.offline or (own["origin"] == "imported").any() or line not in scored_lines:
            verdicts += lift_verdicts(task, own)
        if task.history.offline:
            verdicts += daily_verdicts(task)
        forecasts += [forecast(task, *models, own) for models in find_candidates(task, tested[line])]
        record += forecast_record(own)
    return Analysis(
        _with_counted(lifts, lifts_by_task.values()),
        table_frame(Tracking, verdicts),
        _numbered(table_frame(Forecast, forecasts)),
        _numbered(table_frame(ForecastRecord, record)),
    )


def over_all_lines(lifts: pd.DataFrame) -> pd.DataFrame:
    """The lift view of each task in which two or more lines have experiments."""
    rows = []
    if lifts["source"][lifts["origin"] != "imported"].nunique() > 1:
        lifts = lifts.assign(source="")  # lines may each have their own; bases still stay apart
    for (task,), own in ArrayFrame.of(_oldest_first(lifts)).groups("task"):
        for metric in COMPARED_METRICS.values():
            comparable = best_comparable(own, metric)
            if comparable and len(comparable.lifts.distinct("business_line")) > 1:
                rows.append({"business_line": None, "task": task} | lift_verdict(own, metric))
    return table_frame(Tracking, rows)


def _lifts_frame(measured: list[Row], past: pd.DataFrame | None, tasks: Mapping[str, Task]) -> pd.DataFrame:
    fields = [field for metric in COMPARED_METRICS.values() for field in metric_fields(metric)]
    lifts = table_frame(Lift, measured, fields)
    if measured:
        lifts = _with_per_impression_lift(lifts, tasks)
    if past is not None and len(past):
        imported = imported_lifts(past, lifts).assign(outcome=lambda rows: rows["task"])
        lifts = (
            pd.concat([imported, lifts], ignore_index=True)
            if measured
            else imported.reindex(columns=lifts.columns)
        )
    return _numbered(_oldest_first(lifts))


def _oldest_first(lifts: pd.DataFrame) -> pd.DataFrame:
    return lifts.sort_values("from", kind="stable", na_position="first", ignore_index=True)


def _with_per_impression_lift(lifts: pd.DataFrame, tasks: Mapping[str, Task]) -> pd.DataFrame:
    """CVR falls when a model wins extra clicks, so conversions per impression are shown beside it."""
    by_event = {task.event: name for name, task in tasks.items() if task.over is None}
    twin_of = {name: by_event.get(task.event) for name, task in tasks.items() if task.over is not None}
    names = {"task": "twin", "online_lift": "per_impression_lift", "online_lift_se": "per_impression_lift_se"}
    twins = lifts[[*_EXPERIMENT, *names]].rename(columns=names).drop_duplicates([*_EXPERIMENT, "twin"])
    wanted = lifts.drop(columns=["per_impression_lift", "per_impression_lift_se"]).assign(
        twin=[twin_of.get(task) or "" for task in lifts["task"]]
    )
    return wanted.merge(twins, how="left", on=[*_EXPERIMENT, "twin"]).drop(columns="twin")


def _with_counted(lifts: pd.DataFrame, by_task: Iterable[ArrayFrame]) -> pd.DataFrame:
    """Marks the experiments behind the primary metric's verdict, and makes each row's reasons one phrase."""
    left_out = np.full(len(lifts), None, object)
    for own in by_task:
        if comparable := best_comparable(own, PRIMARY_METRIC):
            left_out[own.index[own["usable"] == 1]] = Phrase("tracking.not_counted_other_source")
            left_out[comparable.lifts.index] = Phrase("tracking.not_counted_outlier")
            left_out[without_outliers(comparable.lifts, PRIMARY_METRIC).index] = None
    reasons = [
        _one_phrase([*earlier, last] if last else earlier)
        for earlier, last in zip(lifts["reason"], left_out, strict=True)
    ]
    return lifts.assign(counted=(lifts["usable"] == 1) & pd.isna(left_out), reason=np.array(reasons, object))


def _one_phrase(reasons: list[Phrase]) -> Phrase | None:
    if len(reasons) > 1:
        return Phrase("tracking.several", reasons=reasons)
    return reasons[0] if reasons else None


def _numbered(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(number=rows.groupby(_LINE_AND_TASK).cumcount() + 1)
