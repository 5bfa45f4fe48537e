"""A row for each experiment of one business line and task: its online lift and its offline differences."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...models.results import Row
from ..common.metric import Metric
from ..common.phrase import Phrase
from ..stats.array_frame import ArrayFrame, on_same_days
from ..stats.arrays import as_date
from ..stats.experiments import Span, find_experiments
from ..stats.intervals import Z
from ..stats.mean_difference import MeanDifference, error_correlation, mean_log_ratio, random_effects_mean
from ..stats.noise.ar1 import MIN_DAYS
from ..stats.source_choice import choose
from .comparable import MIN_EXPERIMENTS
from .comparisons import Comparison, find_comparisons
from .inputs import PRIMARY_METRIC
from .task import TrackedTask, Traffic

SPLIT_CHANGE = 0.2  # in log odds, the least that counts as a ramp: from 50% to 55%, or from 10% to 12%
SPLIT_CHANGE_SES = 5  # standard errors allowed for chance; many, as the two most extreme days are compared

Arms = tuple[ArrayFrame, ArrayFrame]  # the model's rates and the baseline's, on the same days


def metric_fields(metric: Metric) -> list[str]:
    """What a row of lifts holds for each metric."""
    sampling = [f"{metric.name}_sampling_rate"] if metric.depends_on_sampling else []
    return [*metric.delta_fields, f"{metric.name}_error_correlation", *sampling]


def interval_fields(name: str, value: Any, se: Any) -> Row:
    return {name: value, f"{name}_low": value - Z * se, f"{name}_high": value + Z * se}


def measure_lifts(task: TrackedTask) -> list[Row]:
    """Oldest first. Each row's `reason` is a list of phrases."""
    traffic = task.traffic
    spans = find_experiments(traffic.impressions, traffic.models, as_date(traffic.first), task.declared)
    comparisons = _offline_comparisons(task, spans)
    # Noise is learnt in the order in which experiments ended, so that none rests on a day after its own end.
    rows = {
        span: _measure(task, span, comparisons[span]) for span in sorted(spans, key=lambda span: span.last)
    }

    # However long a challenger ran, and against however many baselines, it is one observation.
    longest: dict[str, Row] = {}
    for row in sorted(rows.values(), key=lambda row: (row["origin"] == "found", -row["days"])):
        if row["usable"] and longest.setdefault(row["model"], row) is not row and row["origin"] == "found":
            row["usable"] = False
            row["reason"].append(Phrase("tracking.counted_once"))
    return [rows[span] for span in spans]


def _first_and_last(traffic: Traffic, span: Span) -> tuple[float, float]:
    endless = not traffic.models and span.first == span.last  # declared, and no traffic tells of an end
    return traffic.first + span.first, math.inf if endless else traffic.first + span.last


def _offline_comparisons(task: TrackedTask, spans: list[Span]) -> dict[Span, Comparison | None]:
    """Each experiment's best. A new replay gives way to reported metrics until it can give a verdict."""
    found = {
        span: find_comparisons(
            task.history.offline, span.model, span.baseline, *_first_and_last(task.traffic, span)
        )
        for span in spans
    }
    experiments = Counter(
        (one.history.source, one.history.basis)
        for options in found.values()
        for one in options
        if one.history.basis != "served"
    )
    if max(experiments.values(), default=0) >= MIN_EXPERIMENTS:
        counts = [(basis, count) for (_, basis), count in experiments.items()]
        preferred, _ = list(experiments)[choose(counts, "lift", needed=MIN_EXPERIMENTS)]
        for options in found.values():
            options.sort(key=lambda one: one.history.source != preferred)
    return {span: options[0] if options else None for span, options in found.items()}


def _measure(task: TrackedTask, span: Span, comparison: Comparison | None) -> Row:
    first, last = _first_and_last(task.traffic, span)
    arms = task.arms(span.model, span.baseline, first, last)
    final = on_same_days(*(arm.final("rate") for arm in arms))
    days = len(final[0])
    row: Row = task.history.key | {
        "model": span.model,
        "baseline": span.baseline,
        "origin": "declared" if span.declared else "found",
        "from": as_date(first),
        "to": None if math.isinf(last) else as_date(last),
        "running": span.first < len(task.traffic.impressions) <= span.last + 1,
        "days": days,
    }
    row |= _split_fields(*on_same_days(*(arm.take(arm["partial"] != 1) for arm in arms)))
    reasons = []

    online = mean_log_ratio(*final, task.online_noise)
    if online is None:
        reasons.append(_why_no_lift(task, span, arms, final))
    else:
        row |= _online_fields(online)
        if online.outliers:
            reasons.append(Phrase("tracking.lift_outliers", days=online.outliers))
        if days < MIN_DAYS:
            reasons.append(Phrase("tracking.too_few_final_days", days=days, needed=MIN_DAYS))

    if comparison is None:
        reasons.append(Phrase("tracking.no_common_day", metric=PRIMARY_METRIC.name))
    else:
        deltas = dict(_offline_deltas(task, comparison))
        primary = deltas[PRIMARY_METRIC]
        row |= comparison.origin
        for metric, delta in deltas.items():
            row |= _delta_fields(comparison, metric, delta, online)
        row |= interval_fields(f"{PRIMARY_METRIC.name}_delta", primary.value, primary.se)
        row |= interval_fields("relaimpr", *comparison.relaimpr(primary))
        if primary.outliers:
            reasons.append(
                Phrase("tracking.delta_outliers", metric=PRIMARY_METRIC.name, days=primary.outliers)
            )
        if math.isnan(row["relaimpr"]):
            reasons.append(Phrase("tracking.no_relaimpr"))

    if any(math.isnan(row.get(name, 0)) for name in (f"{PRIMARY_METRIC.name}_delta_se", "online_lift_se")):
        reasons.append(Phrase("tracking.no_interval"))
    return row | {"usable": bool(comparison and online) and days >= MIN_DAYS, "reason": reasons}


def _online_fields(log_ratio: MeanDifference) -> Row:
    return {
        "online_lift": math.expm1(log_ratio.value),
        "online_lift_se": math.exp(log_ratio.value) * log_ratio.se,
        "online_lift_low": math.expm1(log_ratio.value - Z * log_ratio.se),
        "online_lift_high": math.expm1(log_ratio.value + Z * log_ratio.se),
        "errors_from": "users" if log_ratio.has_users else "days",
    }


def _offline_deltas(task: TrackedTask, comparison: Comparison) -> Iterator[tuple[Metric, MeanDifference]]:
    for metric in task.metrics:
        if daily := comparison.differences(metric):
            yield metric, random_effects_mean(daily, task.offline_noise(comparison.history, metric))


def _delta_fields(
    comparison: Comparison, metric: Metric, delta: MeanDifference, online: MeanDifference | None
) -> Row:
    row = {f"{metric.name}_delta": delta.value, f"{metric.name}_delta_se": delta.se}
    if online:
        row[f"{metric.name}_error_correlation"] = error_correlation(delta, online)
    if metric.depends_on_sampling:
        row[f"{metric.name}_sampling_rate"] = comparison.days(metric)[0].last("sampling_rate")
    return row


def _split_fields(model: ArrayFrame, baseline: ArrayFrame) -> Row:
    """The model's share of the pair's traffic, and whether it changed by more than chance would explain."""
    known = (model["impressions"] > 0) & (baseline["impressions"] > 0)
    if not known.any():
        return {}
    own, other = model["impressions"][known], baseline["impressions"][known]
    log_odds, margin = np.log(own / other), SPLIT_CHANGE_SES * np.sqrt(1 / own + 1 / other)
    share = own / (own + other)
    changed = (log_odds - margin).max() - (log_odds + margin).min() > SPLIT_CHANGE
    return {"first_share": share[0], "last_share": share[-1], "split_changed": bool(changed)}


def _why_no_lift(task: TrackedTask, span: Span, arms: Arms, final: Arms) -> Phrase:
    for name in (span.model, span.baseline):
        if not len(task.history.online.of(name).between(*_first_and_last(task.traffic, span))):
            return Phrase("tracking.arm_has_no_rates", model=name)
    if not len(arms[0]):
        return Phrase("tracking.no_common_online_source")
    if not len(final[0]):
        arriving = any((arm["provisional"] == 1).any() for arm in arms)
        return Phrase("tracking.events_still_arriving" if arriving else "tracking.no_complete_day")
    model_has_events, baseline_has_events = (arm["rate"].any() for arm in final)
    if model_has_events and baseline_has_events:
        return Phrase("tracking.too_few_events")
    return Phrase("tracking.no_events", model=span.baseline if model_has_events else span.model)
