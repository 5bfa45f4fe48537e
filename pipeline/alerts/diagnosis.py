"""Likely causes of an incident, from the stored results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from math import copysign, expm1, hypot

import numpy as np
import pandas as pd

from ..common.metric import Metric
from ..common.phrase import Phrase
from ..config import Config
from ..stats.arrays import WEEK
from ..stats.history import LineHistory
from .case import Case
from .causes import Finding, Strength
from .daily_values import gain_factor
from .follow_up import LINE_RECOVERY_DAYS
from .incidents import Incident
from .metric_causes import metric_findings
from .patterns import (
    MIN_UPSTREAM_SHARE,
    OUTCOME_LOST_TO_RATE,
    offline_gain_exceeds_online_gain,
)
from .significance import SIGNIFICANT_Z, STRONG_Z
from .slices import REFERENCE_DAYS, slice_findings

# In AUC. A challenger must show more, as it is meant to differ from its baseline.
MIN_LEAK_GAIN = 0.01  # a model seldom gains this overnight
MIN_LEAK_GAIN_AT_LAUNCH = 0.025  # honest challengers gain up to this much
MIN_SKEW = 0.005  # the default for the smallest change that matters
MIN_SKEW_AT_LAUNCH = 0.02  # two models' AUCs on their own traffic differ anyway

MIN_SKEW_SHARE = (
    0.5  # of the change on served rows: if the replay has most of it too, serving is not to blame
)
MIN_SCORE_SHIFT = 0.1  # log ratio: retraining moves the mean score by a few percent


_SAID_BY_REQUESTS = ("leak", "gauc", "other_metric")  # vaguer readings of AUC up and request AUC down


def diagnose(
    incident: Incident, line: LineHistory, config: Config, read_slices: Callable[[date, date], pd.DataFrame]
) -> list[Finding]:
    """Likeliest first. `read_slices` gives the stored slices of the line and task between two days."""
    if (metric := incident.metric) is None:
        cause = "no_events" if incident.pattern == "no_events" else "absent"
        return [Finding(cause, Phrase("diagnosis.absent", source=incident.source))]

    sources = [source for source in line.offline if source.task == incident.task]
    sources.sort(key=lambda source: source.basis != "served")
    with np.errstate(divide="ignore", invalid="ignore"):
        of_amounts = list(_amounts(Case(incident, metric, config.alerts, sources), config.alerted_metrics))
    by_cause = {each.cause: each for each in (*_at_chance(incident), *_leak(incident, metric), *of_amounts)}
    if sources:
        stages = _stages(incident, line)
        first, last = incident.window.began - REFERENCE_DAYS, stages[-1].window.last
        slices = read_slices(line.date_of(first), line.date_of(last))
        with np.errstate(divide="ignore", invalid="ignore"):
            for stage in stages:
                case = Case(stage, metric, config.alerts, sources)
                found = (
                    *_skew(case),
                    *_score_shift(case),
                    *metric_findings(case, config.alerted_metrics),
                    *slice_findings(stage, metric, line, slices),
                )
                by_cause = {finding.cause: finding for finding in found} | by_cause
    if "between_requests" in by_cause:
        by_cause = {cause: each for cause, each in by_cause.items() if cause not in _SAID_BY_REQUESTS}
    if by_cause:
        return sorted(by_cause.values(), key=lambda finding: -finding.strength)

    nothing = Finding(
        "nothing", Phrase("diagnosis.nothing_found" if sources else "diagnosis.no_offline_data")
    )
    task = config.all_tasks.get(incident.task or "")
    if task and task.event == "conversion":
        return [
            nothing,
            Finding("unlogged_factors", Phrase("diagnosis.unlogged_factors"), Strength.HYPOTHESIS),
        ]
    return [nothing]


def _stages(incident: Incident, line: LineHistory) -> list[Incident]:
    """The incident as it fired, and with its first week, in which a cause that was too faint may show."""
    if incident.ending is None:
        last_faulty = line.days - 1 - incident.maturity
    else:
        last_faulty = incident.ending.day - LINE_RECOVERY_DAYS
    last = min(incident.window.last + WEEK - 1, last_faulty)
    later = replace(incident, window=incident.window._replace(last=last))
    return [incident, later] if last > incident.window.last else [incident]


def _at_chance(incident: Incident) -> Iterator[Finding]:
    if incident.pattern == "constant_score":
        yield Finding("constant_score", Phrase("diagnosis.constant_score"), Strength.CERTAIN)
    elif incident.auc is not None:
        yield Finding("reversed", Phrase("diagnosis.reversed_order", auc=1 - incident.auc), Strength.CERTAIN)


def _leak(incident: Incident, metric: Metric) -> Iterator[Finding]:
    """A sudden gain offline that the rate does not follow."""
    offline, rate = incident.offline, incident.rate
    least = MIN_LEAK_GAIN_AT_LAUNCH if incident.rule == "launch" else MIN_LEAK_GAIN
    if incident.outcome or not offline or offline.z < STRONG_Z or offline.size < least:
        return
    if not rate or rate.z < STRONG_Z or offline_gain_exceeds_online_gain(offline, rate):
        evidence = Phrase(
            "diagnosis.leak",
            metric=metric.name,
            source=incident.source,
            gain=offline.size / abs(gain_factor(metric)),
            task=incident.task,
            rate_change=rate and expm1(rate.size),
            better=metric.better,
        )
        yield Finding("leak", evidence, Strength.LEAK)


def _skew(case: Case) -> Iterator[Finding]:
    """The metric did worse on served rows than in a replay or a report."""
    replays = [source for source in case.sources if source.basis != "served"]
    if (
        not replays
        or case.sources[0].basis != "served"
        or not (served := case.metric_change(case.sources[0], case.metric))
    ):
        return
    least, factor = (
        MIN_SKEW_AT_LAUNCH if case.incident.rule == "launch" else MIN_SKEW,
        gain_factor(case.metric),
    )
    for source in replays:
        if replayed := case.metric_change(source, case.metric):
            noise = STRONG_Z * hypot(replayed.se, served.se)
            if replayed.size - served.size >= max(least, noise, MIN_SKEW_SHARE * abs(served.size)):
                evidence = Phrase(
                    "diagnosis.skew",
                    metric=case.metric.name,
                    served=served.size / factor,
                    replayed=replayed.size / factor,
                    source=source.source,
                )
                served_moved = -served.size > replayed.size
                yield Finding(
                    "skew",
                    evidence,
                    Strength.SKEW_SERVED_WORSE if served_moved else Strength.SKEW_REPLAY_BETTER,
                )
                return


def _score_shift(case: Case) -> Iterator[Finding]:
    """Calibration alone is not enough: it also moves when only the outcomes do, which restates the alert."""
    for source in case.sources:
        score = case.log_change(source, "mean_score", source["rows"])
        calibration = case.log_change(source, "calibration", source["positives"])
        known = [each for each in (score, calibration) if each]
        if score and all(abs(each.size) >= MIN_SCORE_SHIFT and abs(each.z) >= STRONG_Z for each in known):
            evidence = Phrase(
                "diagnosis.score_shift",
                source=source.source,
                score=expm1(score.size),
                calibration=calibration and expm1(calibration.size),
            )
            yield Finding("calibration", evidence, Strength.SCORE_SHIFT)
            return


def _amounts(case: Case, metrics: Sequence[Metric]) -> Iterator[Finding]:
    """The outcome got worse by more than the task's rate accounts for."""
    incident = case.incident
    amount, level, rate = incident.rate, incident.level, incident.task_rate
    if not (amount and level and rate) or amount.z > -SIGNIFICANT_Z:
        return
    has_risen = incident.pattern == OUTCOME_LOST_TO_RATE
    if not has_risen and rate.change.size / level.growth(amount).size >= MIN_UPSTREAM_SHARE:
        return
    weighted = (
        Phrase("diagnosis.metric_moved", metric=metric.name, change=change.size)
        for metric in metrics
        for source in case.own_source_first
        if metric.outcome == incident.outcome and (change := case.metric_change(source, metric))
    )
    evidence = Phrase(
        "diagnosis.amount_per_event",
        outcome=incident.outcome,
        task=rate.task,
        rate_change=expm1(rate.change.size),
        per_event=level.relative(amount.size - copysign(1, level.usual) * rate.change.size),
        weighted_auc=next(weighted, None),
    )
    if has_risen:
        yield Finding("clickbait", evidence, Strength.CLICKBAIT)
    else:
        yield Finding("value_per_event", evidence)
