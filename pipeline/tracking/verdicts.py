"""The lift view: do models that are better offline do better online?"""

import numpy as np

from ...models.results import Row
from ..common.metric import Metric
from ..common.metrics import COMPARED_METRICS
from ..common.phrase import Phrase
from ..stats.array_frame import ArrayFrame
from ..stats.intervals import wilson_interval
from .comparable import MIN_EXPERIMENTS, best_comparable, without_outliers
from .correlation import Correlation
from .inputs import PRIMARY_METRIC
from .points import ExperimentPoints
from .regression import GAINS_WITHIN_NOISE, LiftRegression, lift_correlation
from .task import TrackedTask


def lift_verdicts(task: TrackedTask, lifts: ArrayFrame) -> list[Row]:
    """A row for each metric that the task has, on any day or in any imported experiment."""
    missing_side = None
    if not task.history.offline:
        missing_side = Phrase("tracking.no_offline_results", metric=PRIMARY_METRIC.name)
    elif not task.history.online.models:
        missing_side = Phrase("tracking.no_online_rates")
    return [
        task.history.key | lift_verdict(lifts, metric, missing_side)
        for metric in COMPARED_METRICS.values()
        if metric is PRIMARY_METRIC or metric in task.metrics or lifts.has(f"{metric.name}_delta")
    ]


def lift_verdict(lifts: ArrayFrame, metric: Metric, missing_side: Phrase | None = None) -> Row:
    """`missing_side` is the reason where there is no experiment, as it says more than a count of 0."""
    row: Row = {"metric": metric.name, "model": None}
    n = 0
    if comparable := best_comparable(lifts, metric):
        kept = without_outliers(comparable.lifts, metric)
        n = len(kept)
        row |= {"source": comparable.source or None, "basis": comparable.basis}
        if metric.rises_with_base_rate and comparable.basis == "served":  # each model has its own base rate
            return row | _unclear(n, Phrase("tracking.rises_with_base_rate", metric=metric.name))
        row |= {"outliers": len(comparable.lifts) - n} | _agreement_fields(kept, metric)
        if n >= MIN_EXPERIMENTS:
            points = ExperimentPoints.of(kept, metric)
            return row | lift_correlation(points).fields("lift") | _exchange_fields(points, metric)
    too_few = Phrase("tracking.too_few_experiments", experiments=n, needed=MIN_EXPERIMENTS)
    return row | _unclear(n, missing_side if missing_side and not n else too_few)


def _unclear(n: int, reason: Phrase) -> Row:
    return Correlation(n, obstacle=reason).fields("lift") | {"exchange_reason": reason}


def _agreement_fields(lifts: ArrayFrame, metric: Metric) -> Row:
    same_sign = np.sign(metric.sign * lifts[f"{metric.name}_delta"]) == np.sign(lifts["online_lift"])
    agreed = int(same_sign.sum())
    low, high = wilson_interval(agreed, len(lifts))
    return {"agreed": agreed, "agreement": agreed / len(lifts), "agreement_low": low, "agreement_high": high}


def _exchange_fields(points: ExperimentPoints, metric: Metric) -> Row:
    """The exchange rate is the lift that one step of the metric has been worth."""
    if (fit := LiftRegression.fit(points)) is None:
        return {"exchange_reason": GAINS_WITHIN_NOISE}
    half_width, step = fit.slope_half_width, metric.scale.step
    return {
        "exchange_step": metric.sign * step,
        "exchange_rate": fit.slope * step,
        "exchange_low": (fit.slope - half_width) * step,
        "exchange_high": (fit.slope + half_width) * step,
        "exchange_intercept": fit.intercept,
    }
