"""Online lift against offline gain, across experiments: their correlation, and the line that forecasts."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..common.phrase import Phrase
from ..stats.arrays import Floats
from ..stats.intervals import TAIL, fisher_interval, mixture_half_width, normal_cdf, softmax
from ..stats.robust import quantile
from .correlation import Correlation
from .points import ExperimentPoints

GAINS_WITHIN_NOISE = Phrase("tracking.gains_within_noise")
LIFTS_WITHIN_NOISE = Phrase("tracking.lifts_within_noise")
# For normal values of unit variance, the mean of (x y)² is 1 + 2 r². A few experiments show less than that.
PRODUCT_SLOPE = 1.75
# Possible sds of the scatter, in units of the residuals' sd: from next to none to far more than is seen.
_SCATTER_GRID = np.geomspace(1e-3, 30, 64)


def lift_correlation(points: ExperimentPoints) -> Correlation:
    """r = (cov(gain, lift) - the covariance of their errors) / sqrt(var(gain) var(lift)).

    The interval is Fisher's, on an effective number of experiments. Errors weaken a correlation, so it is
    stretched outwards by Spearman's (1904) correction for attenuation: noise must not pass for `unrelated`.
    """
    points = points.within_baselines()
    gain, lift, n = points.gain, points.lift, len(points.gain)
    gain_reliability = points.reliability(gain, points.gain_errors)
    lift_reliability = points.reliability(lift, points.lift_errors)
    if not gain_reliability:
        return Correlation(n, obstacle=GAINS_WITHIN_NOISE)
    if np.ptp(lift) == 0:
        return Correlation(n, obstacle=LIFTS_WITHIN_NOISE)
    centred = points.centring @ gain
    gain_variance, lift_variance, covariance = centred @ gain, lift @ points.centring @ lift, centred @ lift
    r = (covariance - points.expected(points.cross_errors)) / math.sqrt(gain_variance * lift_variance)
    r = max(min(float(r), 1), -1)

    # Experiments that are alike offline, and share a baseline or a line, count for fewer than they are.
    true_variance = max(lift_variance - points.expected(points.lift_errors), 0)
    effects = true_variance * points.effect_covariance / points.expected(points.effect_covariance)
    of_lifts = points.lift_errors + effects
    degrees = min(gain_variance * points.expected(of_lifts) / (centred @ of_lifts @ centred), n - 1)
    uneven = _heteroscedasticity(points, centred, lift - gain * covariance / gain_variance)
    low, high = fisher_interval(r, degrees / uneven)
    # One bold experiment draws the line to itself, and so hides its scatter. For the chance of a correlation
    # with no link, the lifts stand in for the residuals, less what a real link would add.
    degrees /= max(uneven, _heteroscedasticity(points, centred, lift) / (1 + PRODUCT_SLOPE * r**2))

    attenuation = max(math.sqrt(gain_reliability * lift_reliability), 1e-9)
    low, high = max(min(low, low / attenuation), -1), min(max(high, high / attenuation), 1)
    return Correlation(n, r, low, high, float(degrees), None if lift_reliability else LIFTS_WITHIN_NOISE)


@dataclass(frozen=True)
class Prediction:
    lift: float
    low: float
    high: float
    chance_positive: float

    def interval_score(self, outcome: float) -> float:
        """width + miss / TAIL, lower being better (Gneiting and Raftery 2007)."""
        return self.high - self.low + max(self.low - outcome, outcome - self.high, 0) / TAIL


@dataclass(frozen=True)
class LiftRegression:
    """lift = intercept + slope * true gain + scatter, with known errors on both axes.

    Least squares would flatten the slope, so it is the errors-in-variables moment estimate (Fuller 1987):
    (cov(gain, lift) - the covariance of their errors) / (var(gain) - the variance of its errors).
    The scatter is uncertain, so each array has an element for each of its possible sizes.
    """

    slope: float
    mean_gain: float
    mean_lift: float
    gain_variance: float  # of true gains
    probabilities: Floats
    scatter_variance: Floats
    slope_variance: Floats
    mean_variance: Floats

    @classmethod
    def fit(cls, points: ExperimentPoints, *, intercept_only: bool = False) -> Self | None:
        """None when the gains are within their noise, unless they are to be ignored anyway."""
        gain, lift, weights = points.gain, points.lift, points.weights
        centred = points.centring @ gain
        true_variance = points.reliability(gain, points.gain_errors) * (centred @ gain)
        if not true_variance and not intercept_only:
            return None
        slope = (
            0.0 if intercept_only else (centred @ lift - points.expected(points.cross_errors)) / true_variance
        )
        residuals = lift - slope * gain
        errors = points.lift_errors + slope**2 * points.gain_errors - 2 * slope * points.cross_errors
        own_errors = np.maximum(np.diag(errors), 0) * min(_unshared_share(points, errors), 1)
        scatter, probabilities = _scatter_posterior(residuals, own_errors, terms=1 if intercept_only else 2)

        slope_variance = np.zeros_like(scatter)
        if not intercept_only:
            effects = points.effect_covariance * np.trace(points.centring)
            effects /= points.expected(points.effect_covariance)
            with_gain = points.centring @ (points.cross_errors - slope * points.gain_errors)
            from_errors = max(centred @ errors @ centred, 0) + (with_gain * with_gain.T).sum()
            from_scatter = (
                scatter * (centred @ effects @ centred) * _heteroscedasticity(points, centred, residuals)
            )
            slope_variance = (from_errors + from_scatter) / true_variance**2
        return cls(
            slope=float(slope),
            mean_gain=float(weights @ gain),
            mean_lift=float(weights @ lift),
            gain_variance=true_variance / np.trace(points.centring),
            probabilities=probabilities,
            scatter_variance=scatter,
            slope_variance=slope_variance,
            mean_variance=max(weights @ errors @ weights, 0) + scatter * (weights @ weights),
        )

    @property
    def intercept(self) -> float:
        return self.mean_lift - self.slope * self.mean_gain

    @property
    def slope_half_width(self) -> float:
        return mixture_half_width(self.slope_variance, self.probabilities)

    def predict(self, gain: float, gain_se: float, outcome_se: float = 0) -> Prediction:
        """The true lift of a model with this measured gain; with `outcome_se`, a measurement of that lift.

        A gain that is poorly measured is likely to be nearer the mean than it looks, so it is first shrunk:
        lift = mean lift + slope * reliability * (gain - mean gain) (regression calibration).
        """
        gain_error, outcome_error = (0 if math.isnan(se) else se**2 for se in (gain_se, outcome_se))
        reliability = self.gain_variance / (self.gain_variance + gain_error) if self.gain_variance else 0
        distance = reliability * (gain - self.mean_gain)
        lift = self.mean_lift + self.slope * distance
        variances = self.scatter_variance + self.mean_variance + outcome_error
        variances += self.slope_variance * distance**2
        variances += (self.slope**2 + self.slope_variance) * reliability * gain_error
        half_width = mixture_half_width(variances, self.probabilities)
        chance_positive = float(self.probabilities @ normal_cdf(lift / np.sqrt(variances)))
        return Prediction(lift, lift - half_width, lift + half_width, chance_positive)


def _scatter_posterior(residuals: Floats, errors: Floats, terms: int) -> tuple[Floats, Floats]:
    """Possible variances of the true scatter, and their probabilities.

    The likelihood is the restricted one (Patterson and Thompson 1971), with w = 1 / (scatter + error):
    ½ (sum(ln w) - terms ln sum(w) - sum(w (residual - mean)²)). The prior is flat in the root of the sd.
    """
    sds = _SCATTER_GRID * max(residuals.std(), math.sqrt(quantile(errors)), 1e-9)
    precision = 1 / (sds[:, None] ** 2 + errors)
    total = precision.sum(axis=1)
    misfit = (precision * (residuals - (precision @ residuals / total)[:, None]) ** 2).sum(axis=1)
    log_likelihood = (np.log(precision).sum(axis=1) - terms * np.log(total) - misfit) / 2
    return sds**2, softmax(log_likelihood + np.log(sds) / 2)


def _unshared_share(points: ExperimentPoints, errors: Floats) -> float:
    """The part of the errors that shows as scatter: what all experiments share moves them together."""
    if_independent = float(np.diag(points.centring) @ np.diag(errors))
    return max(points.expected(errors), 0) / if_independent if if_independent > 0 else 1


def _heteroscedasticity(points: ExperimentPoints, centred: Floats, residuals: Floats) -> float:
    """White's (1980) sandwich variance of a slope over the plain one, and at least 1.

    Bold changes have the most leverage, and often scatter the most too.
    """
    squares = (residuals - points.weights @ residuals) ** 2 * points.weights
    leverage = centred**2 / points.weights
    plain = squares.mean() * leverage.sum()
    return max(float(squares @ leverage) / plain, 1) if plain > 0 else 1
