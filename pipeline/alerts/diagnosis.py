"""Likely causes of an incident, from the stored figures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from math import expm1, hypot

import numpy as np
import pandas as pd

from ..common.phrase import Phrase
from ..config import Config
from ..stats.arrays import WEEK
from ..stats.history import LineHistory, SourceHistory
from ..stats.noise.trailing import Change
from .causes import Finding
from .incidents import Incident
from .limits import Limits, Watch
from .patterns import outruns
from .readings import Readings, auc_readings
from .series import CLEAR
from .shifts import CALM_LINE_DAYS
from .signals import Signal
from .slices import first_day, slice_findings

LEAK_AUC_CHANGE = 0.01
LEAK_AUC_LEAD = 0.025  # honest challengers gain up to this much
SKEW_AUC_CHANGE = 0.005
SCORE_SHIFT = 0.1


def diagnose(
    incident: Incident, line: LineHistory, config: Config, read_slices: Callable[[date, date], pd.DataFrame]
) -> list[Finding]:
    """`read_slices` gives the stored slices of the line and task, from one day to another."""
    if incident.kind == "missing_data":
        cause = "no_events" if incident.pattern == "no_events" else "absent"
        return [Finding(cause, Phrase("diagnosis.absent", source=incident.source))]

    feeds = [feed for feed in line.offline if feed.task == incident.task]
    by_cause = {finding.cause: finding for finding in (*_at_chance(incident), *_leak(incident))}
    if feeds:
        views = _views(incident, line)
        slices = read_slices(first_day(incident, line), line.date_of(views[-1].window.last))
        with np.errstate(divide="ignore", invalid="ignore"):
            for view in views:
                case = _Case(
                    view, Limits.of(config.alerts), sorted(feeds, key=lambda feed: feed.basis != "served")
                )
                seen = (*_skew(case), *_score_shift(case), *_gauc(case), *slice_findings(view, line, slices))
                by_cause = {finding.cause: finding for finding in seen} | by_cause
    found = list(by_cause.values())
    if not found:
        checked = Phrase("diagnosis.nothing_found" if feeds else "diagnosis.no_offline_data")
        found.append(Finding("nothing", checked))
        task = config.all_tasks.get(incident.task or "")
        if task and task.event == "conversion":
            found.append(Finding("unlogged_factors", Phrase("diagnosis.unlogged_factors"), 0))
    return sorted(found, key=lambda finding: -finding.strength)


def _views(incident: Incident, line: LineHistory) -> list[Incident]:
    """As it fired, and over the week after, in which a cause that was too faint at first may show."""
    lasted = line.days - 1 - incident.lag if incident.ending is None else incident.ending.day - CALM_LINE_DAYS
    last = min(incident.window.last + WEEK - 1, lasted)
    later = replace(incident, window=incident.window._replace(last=last))
    return [incident, later] if last > incident.window.last else [incident]


@dataclass
class _Case:
    incident: Incident
    limits: Limits
    feeds: list[SourceHistory]

    def auc(self, feed: SourceHistory) -> Change | None:
        return self._measure(auc_readings(feed, feed["partial"]), self.limits.auc)

    def gauc(self, feed: SourceHistory) -> Change | None:
        readings = replace(auc_readings(feed, feed["partial"]), feed=replace(feed, pairs={}))
        variances = np.nan_to_num(feed["gauc_se"] ** 2)
        # Negative sampling changes which users enter GAUC, so only days sampled alike are compared.
        kept = np.nan_to_num(feed["sampling_rate"], nan=1)
        values = np.where(kept == kept[:, self.incident.window.last].min(), feed["gauc"], np.nan)
        return self._measure(replace(readings, values=values, variances=variances), self.limits.auc)

    def log_of(self, feed: SourceHistory, column: str, counted_by: str) -> Change | None:
        readings = replace(auc_readings(feed, feed["partial"]), feed=replace(feed, pairs={}))
        values = np.log(np.where(feed[column] > 0, feed[column], np.nan))
        variances = 1 / np.fmax(feed[counted_by], 1)
        return self._measure(replace(readings, values=values, variances=variances), self.limits.rate)

    def _measure(self, readings: Readings, watch: Watch) -> Change | None:
        """By the incident's own yardstick: a challenger's lead over its baseline, else a change."""
        if np.isnan(readings.values).all():
            return None
        model, against, window = self.incident.model, self.incident.against, self.incident.window
        if self.incident.signal == "launch" and model is not None and against is not None:
            days = slice(window.first, window.last + 1)
            gaps = (readings.values[model] - readings.values[against])[days]
            known = np.isfinite(gaps)
            if not known.any():
                return None
            sampling = readings.gap_variance(model, against)[days][known].mean()
            size, se = gaps[known].mean(), np.sqrt(sampling / known.sum() + watch.gap.noise.sd**2)
            return Change(size, se, size / se)
        signal = Signal(readings, watch, np.zeros(readings.values.shape[1], bool))
        return signal.change(model, against, window) or signal.change(model, None, window)


def _at_chance(incident: Incident) -> Iterator[Finding]:
    if incident.pattern == "constant_score":
        yield Finding("constant_score", Phrase("diagnosis.constant_score"), 9)
    elif incident.level is not None:
        yield Finding("reversed", Phrase("diagnosis.reversed_order", auc=1 - incident.level), 9)


def _leak(incident: Incident) -> Iterator[Finding]:
    auc, rate = incident.auc, incident.rate
    least = LEAK_AUC_LEAD if incident.signal == "launch" else LEAK_AUC_CHANGE
    if auc and auc.z >= CLEAR and auc.size >= least and (not rate or rate.z < CLEAR or outruns(auc, rate)):
        evidence = Phrase(
            "diagnosis.leak",
            metric="auc",
            source=incident.source,
            gain=auc.size,
            task=incident.task,
            rate_change=rate and expm1(rate.size),
        )
        yield Finding("leak", evidence, 5)


def _skew(case: _Case) -> Iterator[Finding]:
    served = next((feed for feed in case.feeds if feed.basis == "served"), None)
    replays = [feed for feed in case.feeds if feed.basis != "served"]
    live = case.auc(served) if served and replays else None
    for feed in replays:
        if live and (offline := case.auc(feed)):
            apart = offline.size - live.size
            # Two models' AUCs on their own traffic differ anyway, so a challenger's must differ by more.
            least = SKEW_AUC_CHANGE * (4 if case.incident.signal == "launch" else 1)
            if apart >= max(least, CLEAR * hypot(offline.se, live.se), abs(live.size) / 2):
                evidence = Phrase(
                    "diagnosis.skew",
                    metric="auc",
                    served=live.size,
                    replayed=offline.size,
                    source=feed.source,
                )
                yield Finding("skew", evidence, 6 if -live.size > offline.size else 4)
                return


def _score_shift(case: _Case) -> Iterator[Finding]:
    for feed in case.feeds:
        score, calibration = (
            case.log_of(feed, "mean_score", "rows"),
            case.log_of(feed, "calibration", "positives"),
        )
        # Calibration also moves when only the outcomes do, which would just restate the alert.
        telling = [each for each in (score, calibration) if each]
        if score and all(abs(each.size) >= SCORE_SHIFT and abs(each.z) >= CLEAR for each in telling):
            evidence = Phrase(
                "diagnosis.score_shift",
                source=feed.source,
                score=expm1(score.size),
                calibration=calibration and expm1(calibration.size),
            )
            yield Finding("calibration", evidence, 2)
            return


def _gauc(case: _Case) -> Iterator[Finding]:
    auc = case.incident.auc
    feed = next((feed for feed in case.feeds if feed.source == case.incident.source), None)
    gauc = case.gauc(feed) if feed and auc and auc.z >= 2 and auc.size > 0 else None
    if auc and gauc and gauc.size < auc.size / 3 and gauc.size + 2 * gauc.se < auc.size:
        # Where ranking within users got worse, that is the fault itself, and likelier than a leak.
        evidence = Phrase("diagnosis.gauc", auc=auc.size, gauc=gauc.size)
        yield Finding("gauc", evidence, 5.5 if gauc.z <= -CLEAR else 3.5)
