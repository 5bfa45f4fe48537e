"""Which stored figures may be judged, and how precise each is."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..common.buckets import BUCKETS
from ..stats.array_frame import unpack_buckets
from ..stats.arrays import WEEK, Flags, Floats
from ..stats.binomial import log_rate
from ..stats.history import SourceHistory
from ..stats.windows import days_with, last_true, median, trailing

THIN = 0.5  # of a model's usual rows: a day with fewer is taken for incomplete
EXPECTED_EVENTS = 30  # when this many were due and none came, the log of events is missing


@dataclass
class Readings:
    """One figure, by model and day: NaN where it is not to be judged. An unknown variance is 0."""

    feed: SourceHistory
    values: Floats
    variances: Floats
    volume: Floats
    buckets: NDArray[np.object_] | None = None  # a rate's influence by user bucket, packed

    def gap_variance(self, model: int, other: int) -> Floats:
        apart = self.variances[model] + self.variances[other]
        paired = self.feed.paired_se("auc", model, other)
        return np.where(np.isfinite(paired), paired**2, apart)

    def log_rate_buckets(self, model: int, days: slice) -> Floats:
        """Days by user buckets; zeros where there are none."""
        if self.buckets is None:
            return np.zeros((len(self.values[model, days]), BUCKETS))
        return unpack_buckets(self.buckets[model, days]) / np.exp(self.values[model, days, None])


def rate_readings(feed: SourceHistory, left_out: Flags, maturity: int) -> Readings:
    """Log rates. Half an event is added, so that a tiny line's day without any still has a figure."""
    rate, trials = feed["rate"], feed["trials"]
    values, binomial = log_rate(rate, trials)
    variances = np.fmax(binomial, np.where(rate > 0, (feed["rate_se"] / rate) ** 2, np.nan))
    volume = np.fmax(feed["impressions"], trials)
    bad = left_out | untrusted(feed, volume, maturity) | lost_events(feed, maturity)
    return replace(_readings(feed, values, variances, volume, bad), buckets=feed["rate_buckets"])


def auc_readings(feed: SourceHistory, left_out: Flags) -> Readings:
    auc, rows, positives = feed["auc"], feed["rows"], feed["positives"]
    smaller_class = np.minimum(positives, rows - positives)
    # A rough variance from the counts serves where none is given, and where too few rows make it erratic.
    rough = np.maximum(auc * (1 - auc), 0.05) / 3 * rows / (positives * (rows - positives))
    given = feed["auc_se"] ** 2
    variances = np.where(smaller_class < 100, np.fmax(given, rough), np.where(given > 0, given, rough))
    return _readings(feed, auc, variances, rows, left_out)


def _readings(feed: SourceHistory, values: Floats, variances: Floats, volume: Floats, bad: Flags) -> Readings:
    values = np.where(bad | ~np.isfinite(values), np.nan, values)
    known = np.isfinite(variances)
    return Readings(feed, values, np.where(known, variances, 0), np.where(volume > 0, volume, 1))


def untrusted(feed: SourceHistory, volume: Floats, maturity: int) -> Flags:
    """Partial, thin and immature days."""
    flat = volume.ravel()
    cells = np.arange(len(flat))
    week = trailing(flat, cells, cells - cells % volume.shape[1], WEEK)
    # A quiet weekday is as thin as it was last week; a lasting cut in traffic is usual after four days.
    usual = np.fmin(median(week)[0], week[:, -1]).reshape(volume.shape)
    return feed["partial"] | feed["provisional"] | (volume < THIN * usual) | _immature(feed, maturity)


def lost_events(feed: SourceHistory, maturity: int) -> Flags:
    events, trials = feed["events"], feed["trials"]
    before = np.nancumsum(events, axis=1) / (np.nancumsum(trials, axis=1) - trials)
    lost = (events == 0) & (before * trials >= EXPECTED_EVENTS)
    return lost & ~feed["partial"] & ~_immature(feed, maturity)


def _immature(feed: SourceHistory, maturity: int) -> Flags:
    """By the data and not by the clock: an old export's last days are as unfinished as yesterday."""
    return np.arange(feed.present.shape[1]) > last_true(days_with(feed.present))[-1] - maturity
