"""The rule for launches. A challenger has no history, so at first it is compared with its baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...models.tables.alerts import NOTE
from ..common.metric import Metric
from ..config.experiments import Experiment
from ..stats.arrays import WEEK, Flags, Floats
from ..stats.experiments import find_experiments
from ..stats.mean_difference import sequential_mean
from ..stats.noise.trailing import Change, Residuals, Window
from ..stats.source_choice import PREFERRED_BASES
from ..stats.windows import first_true, streak
from .follow_up import MODEL_RECOVERY_DAYS, recovery_day
from .incidents import Ending, Incident, Reason, earliest
from .monitor import Monitor
from .parameters import DETECTION_Z, GAP_LEVEL_DAYS
from .patterns import (
    MIN_SUSPECT_GAIN,
    Classification,
    extra_clicks_explain_cvr_drop,
    offline_gain_exceeds_online_gain,
    offline_pattern,
    upper_bound,
    worse_offline_better_online,
)
from .significance import SIGNIFICANT_Z, STRONG_Z
from .task_context import TaskContext

LAUNCH_DAYS = GAP_LEVEL_DAYS  # by then the gap has a usual level, and the rule for shifts takes over
OFFLINE_DAYS_BEFORE = (
    WEEK  # offline results count from before the launch, as a replay may stop when it begins
)
WARM_UP_DAYS = 2  # on so few days, only a disagreement between offline and online is believed
Z_DISCOUNT = 0.5  # standard errors off the threshold for shifts, as far fewer days are tested here
MIN_OFFLINE_DIFFERENCE = 0.001  # AUC: less is level in practice, however small its error

# Challengers often lose a little, which is no news. In log rate, these losses are.
MIN_LOSS_IF_LEVEL_OFFLINE = 0.05  # nothing offline gave warning of it
MIN_LOSS = 0.10  # too costly to leave running, whatever offline said


@dataclass(frozen=True)
class _Launch:
    model: int
    baseline: int
    days: slice
    usable: Flags  # the days on which neither model is under another incident
    is_new: bool  # False for models that have both had traffic since the first stored day


@dataclass
class _Difference:
    """The challenger minus its baseline in one metric and source."""

    monitor: Monitor
    daily: Residuals
    running: Floats  # by day of the launch, the mean so far; rows are size, standard error and z


class _Estimate(NamedTuple):
    difference: _Difference
    change: Change


def find_launches(
    context: TaskContext, traffic: Floats, declared: Sequence[Experiment], explained: Flags
) -> Iterator[Incident]:
    """`explained` marks each model's days that are under another incident."""
    line = context.line
    if not context.rates or len(line.models) <= 1:
        return
    # Each task may have models of its own.
    traffic = traffic * np.any([rate.source.present for rate in context.rates], axis=0)
    for span in find_experiments(traffic.T, line.models, line.start, declared, hindsight=False):
        if not (
            {span.model, span.baseline} <= set(line.models) and span.last >= 0 and span.first < line.days
        ):
            continue
        model, baseline = line.models.index(span.model), line.models.index(span.baseline)
        first = max(span.first, 0)
        is_new = span.declared or bool(traffic[:, :first].any() and not traffic[model, :first].any())
        usable = ~(explained[model] | explained[baseline])
        while first is not None:
            days = slice(first, min(span.last + 1, first + LAUNCH_DAYS, line.days))
            if not (incident := _judge(context, _Launch(model, baseline, days, usable, is_new))):
                break
            yield incident
            if not incident.ending or incident.ending.reason is not Reason.RETIRED:
                break
            # A pause ends the alert but not the experiment, so the model's return is a new launch.
            first = first_true(traffic[model, : span.last + 1] > 0, incident.ending.day + 1)


def _judge(context: TaskContext, launch: _Launch) -> Incident | None:
    """The incident of the first day that shows one, by the first metric that does."""
    rates = [_difference(monitor, launch) for monitor in context.rates]
    upstream = [_difference(context.upstream_rate, launch)] if context.upstream_rate else []
    by_metric: dict[Metric | None, list[_Difference]] = {metric: [] for metric in context.metrics}
    for monitor in sorted(context.offline, key=lambda each: PREFERRED_BASES["lift"].index(each.source.basis)):
        by_metric[monitor.metric].append(_difference(monitor, launch, OFFLINE_DAYS_BEFORE))

    for age, day in enumerate(range(launch.days.start, launch.days.stop)):
        rate = _best(rates, age)
        if rate is None or not np.isfinite(rate.difference.daily.size[day]) or not launch.usable[day]:
            continue
        known = {metric: best for metric in context.metrics if (best := _best(by_metric[metric], age))}
        for metric, offline in known.items() or [(context.metrics[0], None)]:
            if found := _classify(
                context, rate.change, metric, offline, launch.is_new and age >= WARM_UP_DAYS
            ):
                is_offline_gain = found.pattern == offline_pattern(metric, improved=True)
                clicks = _best(upstream, age)
                is_loss = rate.change.size < 0 and not is_offline_gain
                if is_loss and extra_clicks_explain_cvr_drop(rate.change, clicks and clicks.change):
                    found = Classification(NOTE, "extra_clicks")
                return Incident(
                    *found,
                    rule="launch",
                    task=context.task,
                    model=launch.model,
                    window=Window(launch.days.start, launch.days.start, day),
                    ending=_ending(
                        context, launch, offline if offline and is_offline_gain else rate, found, day
                    ),
                    maturity=context.maturity,
                    source=(offline or rate).difference.monitor.source.source,
                    metric=metric,
                    basis=offline and offline.difference.monitor.source.basis,
                    against=launch.baseline,
                    offline=offline and offline.change,
                    rate=rate.change,
                )
    return None


def _difference(monitor: Monitor, launch: _Launch, days_before: int = 0) -> _Difference:
    """From same-day gaps, so that neither a ramp nor a sales event biases it."""
    noise, daily = monitor.detectors.gap.noise, monitor.daily
    gaps, sampling = daily.gap(launch.model, launch.baseline)
    days = slice(max(launch.days.start - days_before, 0), launch.days.stop)
    by_bucket = daily.log_rate_buckets(launch.model, days) - daily.log_rate_buckets(launch.baseline, days)
    running = sequential_mean(np.where(launch.usable, gaps, np.nan)[days], sampling[days], by_bucket, noise)
    residuals = Residuals(gaps, noise.persistent_variance(sampling), sampling + noise.sd**2)
    return _Difference(monitor, residuals, running[:, launch.days.start - days.start :])


def _best(differences: list[_Difference], age: int) -> _Estimate | None:
    """From the first source that has an estimate on this day of the launch."""
    for difference in differences:
        if np.isfinite(known := difference.running[:, age]).all():
            return _Estimate(difference, Change(*known.tolist()))
    return None


def _classify(
    context: TaskContext, rate: Change, metric: Metric, estimate: _Estimate | None, is_launched: bool
) -> Classification | None:
    """Unless the model `is_launched`, and past its warm-up, only opposite signs offline and online count."""
    settings, offline = context.settings, estimate and estimate.change
    z = DETECTION_Z[settings.sensitivity] - Z_DISCOUNT
    rate_differs = abs(rate.z) >= z and abs(rate.size) >= settings.min_online_change
    is_better = offline and offline.z >= SIGNIFICANT_Z and offline.size >= MIN_OFFLINE_DIFFERENCE
    is_worse = offline and offline.z <= -SIGNIFICANT_Z and offline.size <= -MIN_OFFLINE_DIFFERENCE
    if rate_differs and rate.size < 0:
        if is_better:
            return Classification("divergence", "better_offline_worse_online")
        is_level = offline and offline.size > -MIN_OFFLINE_DIFFERENCE
        if is_launched and is_level and rate.size <= -MIN_LOSS_IF_LEVEL_OFFLINE:
            return Classification("divergence", "online_fell")
        if is_launched and rate.size <= -MIN_LOSS:
            return Classification("degradation", "both_fell" if is_worse else "online_fell")
    elif rate_differs and is_worse and estimate and estimate.change.z <= -STRONG_Z:
        return worse_offline_better_online(estimate.difference.monitor.source.basis)

    if (
        is_launched
        and offline
        and offline.z >= z
        and offline.size >= max(MIN_SUSPECT_GAIN, settings.min_auc_change)
    ):
        has_little_to_show = rate.z < STRONG_Z and upper_bound(rate) < offline.size
        if has_little_to_show or offline_gain_exceeds_online_gain(offline, rate):
            return Classification("divergence", offline_pattern(metric, improved=True))
    return None


def _ending(
    context: TaskContext, launch: _Launch, fault: _Estimate, classification: Classification, fired: int
) -> Ending | None:
    monitor, daily = fault.difference.monitor, fault.difference.daily
    closed = recovery_day(
        daily, fault.change.size, fired, MODEL_RECOVERY_DAYS, monitor.detectors.gap.min_step
    )
    apart = first_true(streak(np.isnan(daily.size[: context.mature_days])) >= WEEK, fired)
    return earliest(
        (closed, Reason.GAP_CLOSED),
        context.nothing_left_to_judge(launch.model, monitor.present[launch.model], fired),
        # Promoting a worse model ends its experiment but not its fault, so only a note ends with it.
        (apart, Reason.EXPERIMENT_ENDED) if classification.kind == NOTE else None,
    )
