"""Likely causes of an incident, from the stored results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from math import expm1, hypot

import numpy as np
import pandas as pd

from ..common.metric import Metric
from ..common.phrase import Phrase
from ..config import Config
from ..config.alerts import AlertSettings
from ..stats.arrays import WEEK, Floats
from ..stats.history import LineHistory, SourceHistory
from ..stats.noise.trailing import Change
from .causes import Finding, Strength
from .daily_values import AUC, DailyValues, gain_factor, offline_values
from .follow_up import LINE_RECOVERY_DAYS
from .incidents import Incident
from .monitor import Monitor
from .parameters import Detectors, offline_detectors, rate_detectors
from .patterns import offline_gain_exceeds_online_gain, upper_bound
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
MAX_GAUC_SHARE = 1 / 3  # of a gain in AUC: GAUC usually gains somewhat less, but not this much less


def diagnose(
    incident: Incident, line: LineHistory, config: Config, read_slices: Callable[[date, date], pd.DataFrame]
) -> list[Finding]:
    """Likeliest first. `read_slices` gives the stored slices of the line and task between two days."""
    if (metric := incident.metric) is None:
        cause = "no_events" if incident.pattern == "no_events" else "absent"
        return [Finding(cause, Phrase("diagnosis.absent", source=incident.source))]

    sources = [source for source in line.offline if source.task == incident.task]
    sources.sort(key=lambda source: source.basis != "served")
    by_cause = {finding.cause: finding for finding in (*_at_chance(incident), *_leak(incident, metric))}
    if sources:
        stages = _stages(incident, line)
        first, last = incident.window.began - REFERENCE_DAYS, stages[-1].window.last
        slices = read_slices(line.date_of(first), line.date_of(last))
        with np.errstate(divide="ignore", invalid="ignore"):
            for stage in stages:
                case = _Case(stage, metric, config.alerts, sources)
                found = (
                    *_skew(case),
                    *_score_shift(case),
                    *_gauc(case),
                    *slice_findings(stage, metric, line, slices),
                )
                by_cause = {finding.cause: finding for finding in found} | by_cause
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


@dataclass
class _Case:
    """Measures other columns over an incident's days, against what the incident was measured against."""

    incident: Incident
    metric: Metric
    settings: AlertSettings
    sources: list[SourceHistory]  # served rows first

    def metric_change(self, source: SourceHistory) -> Change | None:
        daily = offline_values(source, self.metric, source["partial"])
        return self._change(daily, offline_detectors(self.settings))

    def gauc_change(self, source: SourceHistory) -> Change | None:
        # Negative sampling changes which users enter GAUC, so only days sampled alike are compared.
        kept = np.nan_to_num(source["sampling_rate"], nan=1)
        values = np.where(kept == kept[:, self.incident.window.last].min(), source["gauc"], np.nan)
        daily = DailyValues.of(source, values, source["gauc_se"] ** 2, source["rows"])
        return self._change(daily, offline_detectors(self.settings))

    def log_change(self, source: SourceHistory, column: str, count: Floats) -> Change | None:
        """The log of a Poisson count has the variance 1 / count, which is taken for this column's."""
        daily = DailyValues.of(source, np.log(source[column]), 1 / np.fmax(count, 1), source["rows"])
        return self._change(daily, rate_detectors(self.settings))

    def _change(self, daily: DailyValues, detectors: Detectors) -> Change | None:
        """At a launch it is the plain mean of n gaps, with se² = mean sampling variance / n + noise²."""
        if np.isnan(daily.values).all():
            return None
        model, against, window = self.incident.model, self.incident.against, self.incident.window
        if self.incident.rule != "launch" or model is None or against is None:
            no_events = np.zeros(daily.values.shape[1], bool)
            return Monitor(daily, detectors, no_events).change_or_own(model, against, window)
        gaps, variances = (each[window.first : window.last + 1] for each in daily.gap(model, against))
        known = np.isfinite(gaps)
        if not known.any():
            return None
        size, se = (
            gaps[known].mean(),
            np.sqrt(variances[known].mean() / known.sum() + detectors.gap.noise.sd**2),
        )
        return Change(size, se, size / se)


def _at_chance(incident: Incident) -> Iterator[Finding]:
    if incident.pattern == "constant_score":
        yield Finding("constant_score", Phrase("diagnosis.constant_score"), Strength.CERTAIN)
    elif incident.auc is not None:
        yield Finding("reversed", Phrase("diagnosis.reversed_order", auc=1 - incident.auc), Strength.CERTAIN)


def _leak(incident: Incident, metric: Metric) -> Iterator[Finding]:
    """A sudden gain offline that the rate does not follow."""
    offline, rate = incident.offline, incident.rate
    least = MIN_LEAK_GAIN_AT_LAUNCH if incident.rule == "launch" else MIN_LEAK_GAIN
    if not offline or offline.z < STRONG_Z or offline.size < least:
        return
    if not rate or rate.z < STRONG_Z or offline_gain_exceeds_online_gain(offline, rate):
        evidence = Phrase(
            "diagnosis.leak",
            metric=metric.name,
            source=incident.source,
            gain=offline.size / abs(gain_factor(metric)),
            task=incident.task,
            rate_change=rate and expm1(rate.size),
        )
        yield Finding("leak", evidence, Strength.LEAK)


def _skew(case: _Case) -> Iterator[Finding]:
    """The metric did worse on served rows than in a replay or a report."""
    replays = [source for source in case.sources if source.basis != "served"]
    if (
        not replays
        or case.sources[0].basis != "served"
        or not (served := case.metric_change(case.sources[0]))
    ):
        return
    least, factor = (
        MIN_SKEW_AT_LAUNCH if case.incident.rule == "launch" else MIN_SKEW,
        gain_factor(case.metric),
    )
    for source in replays:
        if replayed := case.metric_change(source):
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


def _score_shift(case: _Case) -> Iterator[Finding]:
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


def _gauc(case: _Case) -> Iterator[Finding]:
    """AUC gained, but not within users."""
    auc = case.incident.offline if case.metric.name == AUC.name else None
    source = next((source for source in case.sources if source.source == case.incident.source), None)
    if not (source and auc and auc.z >= SIGNIFICANT_Z):
        return
    gauc = case.gauc_change(source)
    if gauc and gauc.size < MAX_GAUC_SHARE * auc.size and upper_bound(gauc) < auc.size:
        strength = Strength.GAUC_FELL if gauc.z <= -STRONG_Z else Strength.GAUC_FLAT
        yield Finding("gauc", Phrase("diagnosis.gauc", auc=auc.size, gauc=gauc.size), strength)
