"""A metric's daily values as the rules see them: which days may be judged, and how precise each is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..common.buckets import BUCKETS
from ..common.metric import Metric
from ..common.metrics import METRICS
from ..stats.array_frame import unpack_buckets
from ..stats.arrays import WEEK, Flags, Floats
from ..stats.binomial import log_rate
from ..stats.history import SourceHistory
from ..stats.windows import days_with, last_true, median, trailing

AUC = METRICS["auc"]

MIN_VOLUME_SHARE = 0.5  # of a model's usual rows: a day with fewer has probably not arrived in full
MIN_EXPECTED_EVENTS = 30  # if so many were due, a count of 0 is a lost log and not bad luck
MIN_CLASS_ROWS = 100  # with fewer positives or negatives, AUC's measured error is itself erratic
MIN_AUC_SPREAD = 0.05  # a floor on AUC (1 - AUC), so that a perfect day is not taken to have no error


@dataclass
class DailyValues:
    """Arrays of models by days. A value that may not be judged is NaN, and an unknown variance is 0."""

    source: SourceHistory
    values: Floats
    variances: Floats
    volume: Floats  # rows or impressions; 1 where they are not counted
    metric: Metric | None = None  # set for a watched offline metric
    buckets: NDArray[np.object_] | None = None  # a rate's influence by user bucket, packed
    slope: Floats | None = None  # of `values` against that rate
    same_day: Floats | None = None  # an amount's values in each day's own unit, for gaps between models

    @classmethod
    def of(cls, source: SourceHistory, values: Floats, variances: Floats, volume: Floats) -> Self:
        return cls(
            source,
            np.where(np.isfinite(values), values, np.nan),
            np.where(np.isfinite(variances), variances, 0),
            np.where(volume > 0, volume, 1),
        )

    @property
    def is_amount(self) -> bool:
        return self.same_day is not None

    def measured(self, against: int | None) -> Floats:
        """The values to set against this model's or, with None, against those of other days."""
        return self.values if against is None or self.same_day is None else self.same_day

    def gap(self, model: int, other: int) -> tuple[Floats, Floats]:
        """One model minus another, and its variance: the paired one where both scored the same rows."""
        variance = self.variances[model] + self.variances[other]
        if self.metric:
            paired = self.source.paired_se(self.metric.name, model, other) * gain_factor(self.metric)
            variance = np.where(np.isfinite(paired), paired**2, variance)
        values = self.measured(other)
        return values[model] - values[other], variance

    def mean(self, shares: Floats) -> Floats:
        """Over the models. Amounts are added up first, or splitting the traffic would lower their mean."""
        values = np.nan_to_num(self.values)
        return (
            np.arcsinh((shares * np.sinh(values)).sum(axis=0))
            if self.is_amount
            else (shares * values).sum(axis=0)
        )

    def influences(self, model: int, days: slice) -> Floats:
        """On `values`, as days by user buckets; zeros where there are none."""
        if self.buckets is None or self.slope is None:
            return np.zeros((len(self.values[model, days]), BUCKETS))
        return unpack_buckets(self.buckets[model, days]) * self.slope[model, days, None]


def gain_factor(metric: Metric) -> float:
    """Multiplied by this, a metric is on AUC's scale: higher is better, and its step counts as AUC's does.

    So one set of thresholds, stated for AUC, serves every metric.
    """
    return metric.sign * AUC.scale.step / metric.scale.step


def rate_values(source: SourceHistory, excluded: Flags, maturity: int) -> DailyValues:
    """Log rates. The variance is the binomial one or, if larger, (se / rate)² by the delta method."""
    rate, trials = source["rate"], source["trials"]
    values, binomial = log_rate(rate, trials)
    variances = np.fmax(binomial, np.where(rate > 0, (source["rate_se"] / rate) ** 2, np.nan))
    volume = np.fmax(source["impressions"], trials)
    excluded = excluded | incomplete_days(source, volume, maturity) | lost_events(source, maturity)
    daily = DailyValues.of(source, np.where(excluded, np.nan, values), variances, volume)
    return replace(daily, buckets=source["rate_buckets"], slope=np.exp(-daily.values))


def comparable_values(source: SourceHistory, metric: Metric, excluded: Flags) -> list[DailyValues]:
    """None if the source lacks the metric, and one for each rate of negative sampling if that matters."""
    known = np.isfinite(source[metric.name]) & ~excluded
    kept = (
        np.nan_to_num(source["sampling_rate"], nan=1) if metric.depends_on_sampling else np.ones(known.shape)
    )
    return [_offline_values(source, metric, excluded | (kept != rate)) for rate in np.unique(kept[known])]


def _offline_values(source: SourceHistory, metric: Metric, excluded: Flags) -> DailyValues:
    """On AUC's scale. Without a standard error, a metric is judged by its scatter from day to day."""
    factor = gain_factor(metric)
    variances = _auc_variances(source) if metric.name == AUC.name else source[f"{metric.name}_se"] ** 2
    values = np.where(excluded, np.nan, source[metric.name] * factor)
    return replace(DailyValues.of(source, values, variances * factor**2, source["rows"]), metric=metric)


def _auc_variances(source: SourceHistory) -> Floats:
    """AUC's variance can also be had from the counts alone, as about A (1 - A) / 3 * (1 / P + 1 / N).

    At A = 1/2 that is the variance of Mann and Whitney's (1947) statistic for P positives and N negatives.
    """
    auc, rows, positives = source["auc"], source["rows"], source["positives"]
    from_counts = np.maximum(auc * (1 - auc), MIN_AUC_SPREAD) / 3 * rows / (positives * (rows - positives))
    measured = source["auc_se"] ** 2
    is_erratic = np.minimum(positives, rows - positives) < MIN_CLASS_ROWS
    return np.where(is_erratic, np.fmax(measured, from_counts), np.where(measured > 0, measured, from_counts))


def incomplete_days(source: SourceHistory, volume: Floats, maturity: int) -> Flags:
    """Days that are partial, provisional, far smaller than usual, or still gaining events."""
    flat = volume.ravel()
    cells = np.arange(len(flat))
    week_before = trailing(flat, cells, cells - cells % volume.shape[1], WEEK)
    # The same weekday a week ago excuses a quiet Sunday. The median follows a lasting cut after four days.
    usual = np.fmin(median(week_before)[0], week_before[:, -1]).reshape(volume.shape)
    is_small = volume < MIN_VOLUME_SHARE * usual
    return source["partial"] | source["provisional"] | is_small | immature_days(source, maturity)


def lost_events(source: SourceHistory, maturity: int) -> Flags:
    """Days with no events at all, where the model's rate so far would have given many."""
    events, trials = source["events"], source["trials"]
    earlier_rate = np.nancumsum(events, axis=1) / (np.nancumsum(trials, axis=1) - trials)
    lost = (events == 0) & (earlier_rate * trials >= MIN_EXPECTED_EVENTS)
    return lost & ~source["partial"] & ~immature_days(source, maturity)


def immature_days(source: SourceHistory, maturity: int) -> Flags:
    """Counted from the source's last day, not from today: an old export's last days are unfinished too."""
    return np.arange(source.present.shape[1]) > last_true(days_with(source.present))[-1] - maturity
