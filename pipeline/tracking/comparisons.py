"""Two models' values of an offline metric over a span of days, and the sources that can give them."""

import math
from dataclasses import dataclass
from functools import cached_property

from ..common.metric import Metric
from ..stats.array_frame import ArrayFrame, on_same_days
from ..stats.arrays import fill_nan
from ..stats.daily_differences import DailyDifferences, metric_differences
from ..stats.history import SourceHistory
from ..stats.intervals import Z
from ..stats.mean_difference import MeanDifference
from ..stats.source_choice import PREFERRED_BASES

LOOK_BACK_DAYS = 28  # a replay is often run in the weeks before a launch, and not during it
CHANCE_AUC = 0.5


@dataclass(frozen=True)
class Comparison:
    history: SourceHistory
    metric: Metric
    model: str
    baseline: str
    first: float
    last: float

    @property
    def origin(self) -> dict[str, str]:
        return {"source": self.history.source, "basis": self.history.basis}

    @cached_property
    def days(self) -> tuple[ArrayFrame, ArrayFrame]:
        """Both models' rows, on the days when both have a final value."""
        model, baseline = on_same_days(
            *(
                self.history.of(name).between(self.first, self.last).final(self.metric.name)
                for name in (self.model, self.baseline)
            )
        )
        if self.metric.depends_on_sampling and len(model):
            rates = fill_nan(model["sampling_rate"], 1)
            return model.take(rates == rates[-1]), baseline.take(rates == rates[-1])
        return model, baseline

    def differences(self) -> DailyDifferences:
        return metric_differences(self.history, self.metric.name, *self.days)

    def relaimpr(self, auc_delta: MeanDifference) -> tuple[float, float]:
        """RelaImpr = (AUC - baseline's AUC) / (baseline's AUC - 0.5) (Yan and others 2014), and its error.

        The error is by the delta method. Both are NaN unless the baseline is clearly better than chance.
        """
        model, baseline = self.days
        margin = float(auc_delta.weights @ baseline["auc"]) - CHANCE_AUC
        model_variance, baseline_variance, delta_variance = (
            auc_delta.weights**2 @ fill_nan(variance)
            for variance in (model["auc_se"] ** 2, baseline["auc_se"] ** 2, auc_delta.daily.variance)
        )
        if margin <= Z * math.sqrt(baseline_variance):
            return math.nan, math.nan
        value = auc_delta.value / margin
        covariance = (model_variance - baseline_variance - delta_variance) / 2  # of delta with the baseline
        variance = auc_delta.se**2 + value**2 * baseline_variance - 2 * value * covariance
        return value, math.sqrt(max(variance, 0)) / margin


def find_comparisons(
    sources: list[SourceHistory], metric: Metric, model: str, baseline: str, first: float, last: float
) -> list[Comparison]:
    """From each source that holds both models during these days, or else shortly before; the best first."""
    found = []
    for source in sorted(sources, key=_preference):
        spans = [(first, last)]
        if source.basis != "served":
            spans.append((first - LOOK_BACK_DAYS, first - 1))
        tried = (Comparison(source, metric, model, baseline, *span) for span in spans)
        if comparison := next((one for one in tried if len(one.days[0])), None):
            found.append(comparison)
    return found


def _preference(source: SourceHistory) -> tuple[int, int, str]:
    """The same order for every experiment, so that as many as possible rest on one source."""
    return PREFERRED_BASES["lift"].index(source.basis), -len(source.models), source.source
