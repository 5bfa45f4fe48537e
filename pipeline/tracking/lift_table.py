"""Measured and imported experiments as one table: numbered, and marked where they count."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ...models.results import Row
from ...models.tables.tracking import Lift
from ..common.metric import Metric
from ..common.phrase import Phrase
from ..config.tasks import Task
from ..stats.array_frame import ArrayFrame
from .comparable import best_comparable, origin_fields, usable, without_outliers
from .frames import table_frame
from .imported import imported_lifts
from .lifts import metric_fields

_EXPERIMENT = ["business_line", "model", "baseline", "from", "to"]


def lift_table(
    measured: list[Row], past: pd.DataFrame | None, metrics: Sequence[Metric], tasks: Mapping[str, Task]
) -> pd.DataFrame:
    """Oldest first. The rows of one experiment's outcomes have the same `number`."""
    lifts = table_frame(Lift, measured, [field for metric in metrics for field in metric_fields(metric)])
    if measured:
        origins = {field for metric in metrics for field in origin_fields(metric)} & set().union(*measured)
        lifts = lifts.join(pd.DataFrame(measured, columns=sorted(origins)))
        lifts = _with_per_impression_lift(lifts, tasks)
    if past is not None and len(past):
        imported = imported_lifts(past, lifts, metrics)
        lifts = (
            pd.concat([imported, lifts], ignore_index=True)
            if measured
            else imported.reindex(columns=lifts.columns)
        )
    lifts = _oldest_first(lifts)
    in_task = [lifts["business_line"], lifts["task"]]
    experiments = _experiment_ids(lifts, "task")
    return lifts.assign(number=experiments.groupby(in_task).rank(method="dense").astype(int))


def for_judging(lifts: pd.DataFrame, metrics: Sequence[Metric], *, one_source: bool = False) -> ArrayFrame:
    """Oldest first, with each metric's source and basis spelt out, and an `experiment` that tasks share.

    With `one_source`, sources are not told apart; bases still are.
    """
    lifts, origins = _oldest_first(lifts), {}
    for metric in metrics:
        if f"{metric.name}_delta" not in lifts or lifts[f"{metric.name}_delta"].isna().all():
            continue
        for field, usual in zip(origin_fields(metric), ("source", "basis"), strict=True):
            own = lifts[usual].astype(object)
            origins[field] = lifts[field].astype(object).fillna(own) if field in lifts else own
        if one_source:
            origins[origin_fields(metric)[0]] = ""
    return ArrayFrame.of(pd.DataFrame({**lifts, **origins, "experiment": _experiment_ids(lifts)}))


def with_counted(
    lifts: pd.DataFrame, groups: Iterable[ArrayFrame], metrics: Sequence[Metric]
) -> pd.DataFrame:
    """Marks the rows behind the verdict of their first metric, and makes each one's reasons one phrase.

    `groups` are the rows of each line, task and outcome.
    """
    left_out, settled = np.full(len(lifts), None, object), np.zeros(len(lifts), bool)
    for own in groups:
        for metric in metrics:
            if settled[own.index[own["usable"] == 1]].all():
                break
            if comparable := best_comparable(own, metric):
                rows = usable(own, metric).index
                rows = rows[~settled[rows]]
                left_out[rows] = Phrase("tracking.not_counted_other_source")
                left_out[np.intersect1d(rows, comparable.lifts.index)] = Phrase(
                    "tracking.not_counted_outlier"
                )
                left_out[np.intersect1d(rows, without_outliers(comparable.lifts, metric).index)] = None
                settled[rows] = True
    reasons = [
        _one_phrase([*earlier, last] if last else earlier)
        for earlier, last in zip(lifts["reason"], left_out, strict=True)
    ]
    return lifts.assign(counted=(lifts["usable"] == 1) & pd.isna(left_out), reason=np.array(reasons, object))


def _oldest_first(lifts: pd.DataFrame) -> pd.DataFrame:
    return lifts.sort_values("from", kind="stable", na_position="first", ignore_index=True)


def _experiment_ids(lifts: pd.DataFrame, *apart: str) -> pd.Series:
    """In the order of the rows. Imported ones with no dates, whose names recur, are paired in order."""
    key = [*_EXPERIMENT, "origin", *apart]
    repeat = lifts.groupby([*_EXPERIMENT, "origin", "task", "outcome"], dropna=False).cumcount()
    return lifts[key].assign(repeat=repeat).groupby([*key, "repeat"], dropna=False, sort=False).ngroup()


def _with_per_impression_lift(lifts: pd.DataFrame, tasks: Mapping[str, Task]) -> pd.DataFrame:
    """CVR falls when a model wins extra clicks, so conversions per impression are shown beside it."""
    by_event = {task.event: name for name, task in tasks.items() if task.over is None}
    twin_of = {name: by_event.get(task.event) for name, task in tasks.items() if task.over is not None}
    names = {"outcome": "twin", "online_lift": "per_impression_lift"}
    names["online_lift_se"] = "per_impression_lift_se"
    twins = lifts[[*_EXPERIMENT, *names]].rename(columns=names).drop_duplicates([*_EXPERIMENT, "twin"])
    wanted = lifts.drop(columns=["per_impression_lift", "per_impression_lift_se"]).assign(
        twin=[twin_of.get(outcome) or "" for outcome in lifts["outcome"]]
    )
    return wanted.merge(twins, how="left", on=[*_EXPERIMENT, "twin"]).drop(columns="twin")


def _one_phrase(reasons: list[Phrase]) -> Phrase | None:
    if len(reasons) > 1:
        return Phrase("tracking.several", reasons=reasons)
    return reasons[0] if reasons else None
