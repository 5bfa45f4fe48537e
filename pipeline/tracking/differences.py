"""What one model did against another on the same days, online and offline."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .choice import PREFERRED_BASES
from .intervals import Z
from .line import Source
from .noise import Average, Daily, NoiseHistory
from .rows import Floats, Rows, common, filled, on_same_days, quantile

HOPELESS_ERROR = 5  # of a log ratio
LOOK_BACK_DAYS = 28  # a replay is often run before the launch, and not during it


def online_log_ratio(model: Rows, baseline: Rows, history: NoiseHistory) -> Average | None:
    """The weighted mean of same-day log ratios; None if either model has next to no events.

    It is taken in Mantel and Haenszel's form, which is the same on large counts, and stays unbiased on small
    ones and on days without events. Both arguments hold the same days.
    """
    rate, base = model["rate"], baseline["rate"]
    if not (rate.any() and base.any()):
        return None
    model, baseline = model.take(rate + base > 0), baseline.take(rate + base > 0)
    rate, base = model["rate"], baseline["rate"]
    trials, base_trials = model["trials"], baseline["trials"]
    share = filled(trials / (trials + base_trials), 0.5)
    level = share * rate + (1 - share) * base
    size = _usable_size(level * share * base_trials)
    variance, base_variance = _rate_variance(model), _rate_variance(baseline)
    by_bucket, base_buckets = _both_buckets(model, baseline, "rate")

    def ratio(weights: Floats) -> tuple[float, float]:
        lifted = float(weights @ (rate / level))
        return lifted / float(weights @ (base / level)), lifted

    rough, lifted = ratio(size / size.sum())
    scale = 1 / (level * lifted)
    average = history.average(
        Daily(
            day=model["day"],
            value=math.log(rough) + (rate - rough * base) * scale,
            variance=_sampling((variance + rough**2 * base_variance) * scale**2, size),
            size=size,
            buckets=(by_bucket - rough * base_buckets) * scale[:, None],
        )
    )
    if not (average.weights @ rate and average.weights @ base) or average.se > HOPELESS_ERROR:
        return None
    return replace(average, value=math.log(ratio(average.weights)[0]))


@dataclass(frozen=True)
class Comparison:
    """Two models' offline figures from one source, over the same span."""

    source: Source
    model: str
    baseline: str
    first: float
    last: float

    def days(self, metric: str = "auc") -> tuple[Rows, Rows]:
        model, baseline = on_same_days(
            *(self.source.of(name).between(self.first, self.last).settled(metric) for name in self.names)
        )
        if metric == "gauc" and len(model):
            # Sampling changes which users enter GAUC, so only days at the latest rate are averaged.
            rates = filled(model["sampling_rate"], 1)
            return model.take(rates == rates[-1]), baseline.take(rates == rates[-1])
        return model, baseline

    @property
    def names(self) -> tuple[str, str]:
        return self.model, self.baseline

    def daily(self, metric: str) -> Daily | None:
        """Model minus baseline; paired on the days for which a pair is stored."""
        model, baseline = self.days(metric)
        if not len(model):
            return None
        day, value = model["day"], model[metric] - baseline[metric]
        variance = model[f"{metric}_se"] ** 2 + baseline[f"{metric}_se"] ** 2
        by_bucket = np.subtract(*_both_buckets(model, baseline, metric))
        for sign, names in ((1, self.names), (-1, (self.baseline, self.model))):
            if stored := self.source.pairs.get(names):
                stored = stored.settled(f"{metric}_delta")
                here, there = common(day, stored["day"])
                paired = stored.take(there)
                value[here] = sign * paired[f"{metric}_delta"]
                variance[here] = paired[f"{metric}_delta_se"] ** 2
                by_bucket[here] = sign * paired.buckets(f"{metric}_delta")
        size = _size(model, baseline, variance)
        return Daily(day, value, _sampling(variance, size), size, by_bucket)

    def relaimpr(self, delta: Average) -> tuple[float, float]:
        """RelaImpr and its error; NaN unless the baseline is clearly better than chance."""
        model, baseline = self.days()
        margin = float(delta.weights @ baseline["auc"]) - 0.5
        of_model, of_baseline, of_delta = (
            delta.weights**2 @ filled(variance)
            for variance in (model["auc_se"] ** 2, baseline["auc_se"] ** 2, delta.daily.variance)
        )
        if margin <= Z * math.sqrt(of_baseline):
            return math.nan, math.nan
        value = delta.value / margin
        covariance = (of_model - of_baseline - of_delta) / 2
        variance = delta.se**2 + value**2 * of_baseline - 2 * value * covariance
        return value, math.sqrt(max(variance, 0)) / margin


def comparisons(
    sources: list[Source], model: str, baseline: str, first: float, last: float
) -> list[Comparison]:
    """Each source that holds both models during these days, or else shortly before; the best first."""
    found = []
    for source in sorted(sources, key=_rank):
        spans = [(first, last)] + [(first - LOOK_BACK_DAYS, first - 1)] * (source.basis != "served")
        tried = (Comparison(source, model, baseline, *span) for span in spans)
        found += [next((one for one in tried if len(one.days()[0])), None)]
    return [one for one in found if one]


def _rank(source: Source) -> tuple[int, int, str]:
    """The same order for every experiment, so that as many as possible rest on one source."""
    return PREFERRED_BASES["lift"].index(source.basis), -len(source.models), source.name


def _rate_variance(rows: Rows) -> Floats:
    rate, se = rows["rate"], rows["rate_se"]
    # A report may count several events in one trial.
    binomial = rate * np.where(rate <= 1, 1 - rate, 1) / rows["trials"]
    return np.where(np.isnan(se), binomial, se**2)


def _both_buckets(model: Rows, baseline: Rows, figure: str) -> tuple[Floats, Floats]:
    """Buckets of one model alone would pass for the whole error of a difference."""
    first, second = model.buckets(figure), baseline.buckets(figure)
    both = first.any(axis=1, keepdims=True) & second.any(axis=1, keepdims=True)
    return first * both, second * both


def _size(model: Rows, baseline: Rows, variance: Floats) -> Floats:
    """Counts where there are any: a day's own error can be tiny by luck."""
    rarer = [np.minimum(rows["positives"], rows["rows"] - rows["positives"]) for rows in (model, baseline)]
    size = 1 / (1 / np.maximum(rarer[0], 1) + 1 / np.maximum(rarer[1], 1))
    if np.isnan(size).all() and (known := variance[variance > 0]).size:
        size = 1 / np.maximum(variance, quantile(known) / 4)
    return _usable_size(size)


def _usable_size(size: Floats) -> Floats:
    known = size > 0
    return np.where(known, size, quantile(size[known]) if known.any() else 1)


def _sampling(variance: Floats, size: Floats) -> Floats:
    """A day with no stated error gets that of the others, scaled to its size."""
    known = np.isfinite(variance)
    return np.where(known, variance, np.mean((variance * size)[known]) / size if known.any() else 0)
