"""Across experiments: the correlation, the exchange rate and forecasts."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from .evidence import Evidence
from .intervals import Correlation, fisher, mixture_reach, normal_below, normalised
from .rows import Floats, quantile

GAINS_WITHIN_NOISE = "the offline differences between experiments are within their noise"
LIFTS_WITHIN_NOISE = "the online lifts differ by no more than their noise"
_SCATTER_STEPS = np.geomspace(1e-3, 30, 64)


def lift_correlation(evidence: Evidence) -> Correlation:
    """Of gains with lifts, less what their shared errors would give."""
    evidence = evidence.among_siblings()
    gain, lift, centring = evidence.gain, evidence.lift, evidence.centring
    n = len(gain)
    gain_share = evidence.true_share(gain, evidence.gain_errors)
    lift_share = evidence.true_share(lift, evidence.lift_errors)
    if not gain_share:
        return Correlation(n, missing=GAINS_WITHIN_NOISE)
    if np.ptp(lift) == 0:
        return Correlation(n, missing=LIFTS_WITHIN_NOISE)
    pull = centring @ gain
    of_gain, of_lift = pull @ gain, lift @ centring @ lift
    r = (pull @ lift - evidence.expected(evidence.cross_errors)) / math.sqrt(of_gain * of_lift)

    # Experiments that are alike offline, and share a baseline or a line, count for fewer than they are.
    real = max(of_lift - evidence.expected(evidence.lift_errors), 0)
    lifts = evidence.lift_errors + real * evidence.kinship / evidence.expected(evidence.kinship)
    freedom = min(of_gain * evidence.expected(lifts) / (pull @ lifts @ pull), n - 1)
    freedom /= _unevenness(evidence, pull, lift - gain * (pull @ lift) / of_gain)
    r = max(min(float(r), 1), -1)
    low, high = fisher(r, freedom)

    # Errors weaken a correlation, so the interval stretches outwards: noise must not pass for `unrelated`.
    dilution = max(math.sqrt(gain_share * lift_share), 1e-9)
    low, high = max(min(low, low / dilution), -1), min(max(high, high / dilution), 1)
    return Correlation(n, r, low, high, None if lift_share else LIFTS_WITHIN_NOISE)


@dataclass(frozen=True)
class Prediction:
    lift: float
    low: float
    high: float
    chance_positive: float

    def score(self, outcome: float) -> float:
        """The interval score (Gneiting and Raftery 2007): the width, plus 40 times any miss."""
        return self.high - self.low + 40 * max(self.low - outcome, outcome - self.high, 0)


@dataclass(frozen=True)
class Fit:
    """lift = intercept + slope * true gain + real scatter, with known errors on both axes.

    The slope is the moment estimate, which does not flatten as least squares does. The scatter is uncertain,
    so variances are held for each of its possible sizes, along with their `chances`.
    """

    slope: float
    mean_gain: float
    mean_lift: float
    gain_variance: float  # of true gains
    chances: Floats
    scatter: Floats
    slope_variance: Floats
    level_variance: Floats

    @classmethod
    def of(cls, evidence: Evidence, *, flat: bool = False) -> Self | None:
        """None when the gains are within noise. A `flat` fit ignores them."""
        gain, lift, weights = evidence.gain, evidence.lift, evidence.weights
        pull = evidence.centring @ gain
        signal = evidence.true_share(gain, evidence.gain_errors) * (pull @ gain)
        if not signal and not flat:
            return None
        slope = 0.0 if flat else (pull @ lift - evidence.expected(evidence.cross_errors)) / signal
        residuals = lift - slope * gain
        errors = evidence.lift_errors + slope**2 * evidence.gain_errors - 2 * slope * evidence.cross_errors
        own = np.maximum(np.diag(errors), 0)
        scatter, chances = _scatter(
            residuals, own * min(_unshared(evidence, errors), 1), fitted=1 if flat else 2
        )

        slope_variance = np.zeros_like(scatter)
        if not flat:
            kinship = evidence.kinship * np.trace(evidence.centring) / evidence.expected(evidence.kinship)
            leaked = evidence.centring @ (evidence.cross_errors - slope * evidence.gain_errors)
            known = max(pull @ errors @ pull, 0) + (leaked * leaked.T).sum()
            real = scatter * (pull @ kinship @ pull) * _unevenness(evidence, pull, residuals)
            slope_variance = (known + real) / signal**2
        level_variance = max(weights @ errors @ weights, 0) + scatter * (weights @ weights)
        gain_variance = signal / np.trace(evidence.centring)
        return cls(
            float(slope),
            float(weights @ gain),
            float(weights @ lift),
            gain_variance,
            chances,
            scatter,
            slope_variance,
            level_variance,
        )

    @property
    def intercept(self) -> float:
        return self.mean_lift - self.slope * self.mean_gain

    @property
    def slope_reach(self) -> float:
        return mixture_reach(self.slope_variance, self.chances)

    def predict(self, gain: float, gain_se: float, outcome_se: float = 0) -> Prediction:
        """The true lift of a model with this measured gain; with `outcome_se`, a measurement of that lift."""
        gain_noise, outcome_noise = (0 if math.isnan(se) else se**2 for se in (gain_se, outcome_se))
        # A gain that is poorly measured is likely to be nearer the usual one than it looks.
        trust = self.gain_variance / (self.gain_variance + gain_noise) if self.gain_variance else 0
        distance = trust * (gain - self.mean_gain)
        lift = self.mean_lift + self.slope * distance
        variances = self.scatter + self.level_variance + outcome_noise
        variances += (
            self.slope_variance * distance**2 + (self.slope**2 + self.slope_variance) * trust * gain_noise
        )
        reach = mixture_reach(variances, self.chances)
        return Prediction(
            lift, lift - reach, lift + reach, float(self.chances @ normal_below(lift / np.sqrt(variances)))
        )


def _scatter(residuals: Floats, errors: Floats, fitted: int) -> tuple[Floats, Floats]:
    """Possible variances of the real scatter, and their chances (the prior is flat in its fourth root)."""
    sizes = _SCATTER_STEPS * max(residuals.std(), math.sqrt(quantile(errors)), 1e-9)
    precision = 1 / (sizes[:, None] ** 2 + errors)
    total = precision.sum(axis=1)
    misfit = (precision * (residuals - (precision @ residuals / total)[:, None]) ** 2).sum(axis=1)
    log_likelihood = (np.log(precision).sum(axis=1) - fitted * np.log(total) - misfit) / 2
    return sizes**2, normalised(log_likelihood + np.log(sizes) / 2)


def _unshared(evidence: Evidence, errors: Floats) -> float:
    """The part of the errors that shows as scatter: what all experiments share moves them together."""
    alone = float(np.diag(evidence.centring) @ np.diag(errors))
    return max(evidence.expected(errors), 0) / alone if alone > 0 else 1


def _unevenness(evidence: Evidence, pull: Floats, residuals: Floats) -> float:
    """How much more the influential experiments scatter, as bold changes often do; at least 1."""
    squares = (residuals - evidence.weights @ residuals) ** 2 * evidence.weights
    leverage = pull**2 / evidence.weights
    even = squares.mean() * leverage.sum()
    return max(float(squares @ leverage) / even, 1) if even > 0 else 1
