"""The online lift to expect of a candidate, and how such forecasts have done."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...models.results import Row
from ..common.phrase import Phrase
from ..stats.array_frame import ArrayFrame
from ..stats.arrays import as_date
from ..stats.mean_difference import random_effects_mean
from .comparable import MIN_EXPERIMENTS, best_comparable, comparable_with, usable, without_outliers
from .comparisons import Comparison, find_comparisons
from .inputs import PRIMARY_METRIC
from .points import ExperimentPoints
from .regression import GAINS_WITHIN_NOISE, LiftRegression, Prediction
from .task import TrackedTask

RECENT_DAYS = 14  # of a candidate's offline results: as long as a usual experiment
MAX_EXTRAPOLATION = 0.5  # of the range of tested differences; further outside it, a forecast gets a caution
RECORD_EXPERIMENTS = 30  # the latest of a line and task; each needs a fit of its own

_DELTA, _DELTA_SE = PRIMARY_METRIC.delta_fields


def forecast(task: TrackedTask, model: str, baseline: str, lifts: ArrayFrame) -> Row:
    """From the best source that has both the candidate and enough past experiments.

    `lifts` are in the task's own rate, and so is the forecast.
    """
    row = task.history.key | {
        "outcome": task.history.task,
        "model": model,
        "baseline": baseline,
        "experiments": 0,
    }
    options = [
        _from_source(task, comparison, usable(lifts, PRIMARY_METRIC))
        for comparison in find_comparisons(
            task.history.offline, PRIMARY_METRIC, model, baseline, -math.inf, math.inf
        )
    ]
    if not options:
        return row | {
            "reason": Phrase(
                "tracking.candidate_no_common_day", metric=PRIMARY_METRIC.name, baseline=baseline
            )
        }
    return row | next((option for option in options if "lift" in option), options[0])


def _from_source(task: TrackedTask, comparison: Comparison, lifts: ArrayFrame) -> Row:
    last = comparison.days[0].last("day")
    daily = replace(comparison, first=last - RECENT_DAYS + 1, last=last).differences()
    delta = random_effects_mean(daily, task.offline_noise(comparison.history, PRIMARY_METRIC), learn=False)
    past = without_outliers(comparable_with(lifts, PRIMARY_METRIC, **comparison.origin).lifts, PRIMARY_METRIC)
    row = comparison.origin | {"from": as_date(daily.day[0]), "to": as_date(last)}
    row |= {_DELTA: delta.value, _DELTA_SE: delta.se, "experiments": len(past)}

    if len(past) < MIN_EXPERIMENTS:
        counts = {"experiments": len(past), "needed": MIN_EXPERIMENTS}
        if len(lifts) == len(past):
            return row | {"reason": Phrase("tracking.short_history", **counts)}
        origin = comparison.origin | {"metric": PRIMARY_METRIC.name}
        return row | {"reason": Phrase("tracking.short_history_in_source", **counts, **origin)}
    if (fit := LiftRegression.fit(ExperimentPoints.of(past, PRIMARY_METRIC))) is None:
        return row | {"reason": GAINS_WITHIN_NOISE}
    margin = MAX_EXTRAPOLATION * np.ptp(past[_DELTA])
    if not past[_DELTA].min() - margin <= delta.value <= past[_DELTA].max() + margin:
        row |= {"reason": Phrase("tracking.extrapolated", metric=PRIMARY_METRIC.name)}
    return row | _prediction_fields(fit.predict(PRIMARY_METRIC.sign * delta.value, delta.se))


def forecast_record(lifts: ArrayFrame) -> Iterator[Row]:
    """A backtest: each experiment as if it were a candidate, given those that had ended before it began."""
    if (comparable := best_comparable(lifts, PRIMARY_METRIC)) is None or comparable.basis == "served":
        return  # no candidate has served rows
    lifts = comparable.lifts
    position = np.arange(len(lifts))
    began, ended = np.fmin(lifts["to"], lifts["from"]), np.fmax(lifts["to"], lifts["from"])
    fits: dict[bytes, tuple[int, LiftRegression | None, LiftRegression | None]] = {}
    for index in position[-RECORD_EXPERIMENTS:]:
        # Imported rows with no dates are taken in the order of their file, before all others.
        earlier = np.where(np.isnan(ended), position < index, ended < began[index])
        if earlier.sum() < MIN_EXPERIMENTS:
            continue
        if (key := earlier.tobytes()) not in fits:  # challengers that began together share a fit
            points = ExperimentPoints.of(
                without_outliers(lifts.take(earlier), PRIMARY_METRIC), PRIMARY_METRIC
            )
            fits[key] = (
                len(points.gain),
                LiftRegression.fit(points),
                LiftRegression.fit(points, intercept_only=True),
            )
        count, fit, mean_only = fits[key]
        if fit and mean_only:
            yield _scored_forecast(lifts.take(slice(index, index + 1)), fit, mean_only) | {
                "experiments": count
            }


def _scored_forecast(experiment: ArrayFrame, fit: LiftRegression, mean_only: LiftRegression) -> Row:
    measured = (_DELTA, _DELTA_SE, "online_lift", "online_lift_se")
    names = ("business_line", "task", "outcome", "model", "baseline", "source", "basis", *measured)
    row = {name: experiment.last(name) for name in names}
    row |= {name: as_date(day) for name in ("from", "to") if not math.isnan(day := experiment.last(name))}
    delta, delta_se, outcome, outcome_se = (row[name] for name in measured)
    informed, blind = (
        one.predict(PRIMARY_METRIC.sign * delta, delta_se, outcome_se) for one in (fit, mean_only)
    )
    row |= {"score": informed.interval_score(outcome), "score_without_auc": blind.interval_score(outcome)}
    return row | _prediction_fields(informed) | {"covered": bool(informed.low <= outcome <= informed.high)}


def _prediction_fields(prediction: Prediction) -> Row:
    return {
        "lift": prediction.lift,
        "lift_low": prediction.low,
        "lift_high": prediction.high,
        "chance_positive": prediction.chance_positive,
    }
