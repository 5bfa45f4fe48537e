"""Experiments as points, offline gain against online lift, with errors that they partly share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .intervals import METRIC_SIGNS
from .rows import Floats, Mask, Rows, filled, quantile

MIN_EXPERIMENTS = 5
OUTLIER = 4.0  # in robust standard deviations


@dataclass(frozen=True)
class Evidence:
    """`centring` turns two vectors into their weighted covariance, as `a @ centring @ b`."""

    gain: Floats
    lift: Floats
    weights: Floats
    centring: Floats
    gain_errors: Floats  # covariance matrices of the errors
    lift_errors: Floats
    cross_errors: Floats
    siblings: Floats  # how many of a line and a baseline two experiments share
    kinship: Floats  # in proportion to the assumed covariance of true effects

    @classmethod
    def of(cls, experiments: Rows, metric: str) -> Self:
        gain, lift = METRIC_SIGNS[metric] * experiments[f"{metric}_delta"], experiments["online_lift"]
        gain_se, lift_se = _error(experiments[f"{metric}_delta_se"]), _error(experiments["online_lift_se"])
        together = METRIC_SIGNS[metric] * filled(experiments[f"{metric}_error_correlation"])
        weights = _reliability(gain, gain_se) * _reliability(lift, lift_se)
        weights /= weights.sum()

        line, baseline = experiments.codes("business_line"), experiments.codes("baseline")
        same_line = line[:, None] == line
        same_baseline = same_line & (baseline[:, None] == baseline)
        # A baseline's luck enters every challenger that ran beside it: the more, the smaller its traffic.
        share = filled((experiments["first_share"] + experiments["last_share"]) / 2, 0.5)
        by_traffic = np.sqrt(np.outer(share, share))
        overlap = same_baseline * _overlap(experiments["from"], experiments["to"] + 1)
        offline = overlap * (by_traffic if experiments.last("basis") == "served" else 0.5)
        online = overlap * by_traffic
        for shared in (offline, online):
            np.fill_diagonal(shared, 1)
        cross = np.sqrt(offline * online) * (together[:, None] + together) / 2 * np.outer(gain_se, lift_se)
        siblings = same_line.astype(float) + same_baseline
        # What a winner gained by is in the baseline of the next challengers, with the opposite sign.
        model = experiments.codes("model")
        tested_once = (same_line & (model[:, None] == model)).sum(axis=1, keepdims=True) == 1
        promoted = same_line & tested_once & (experiments["model"][:, None] == experiments["baseline"])
        np.fill_diagonal(promoted, False)
        return cls(
            gain,
            lift,
            weights,
            np.diag(weights) - np.outer(weights, weights),
            offline * np.outer(gain_se, gain_se),
            online * np.outer(lift_se, lift_se),
            (cross + cross.T) / 2,
            siblings,
            np.eye(len(gain)) + siblings - promoted - promoted.T,
        )

    def among_siblings(self) -> Self:
        """Leans on contrasts between challengers of one baseline, from which that baseline drops out."""
        scale = np.sqrt(self.weights)
        precision = np.linalg.inv(self.siblings + 2 * np.eye(len(scale))) * np.outer(scale, scale)
        totals = precision.sum(axis=1)
        return replace(self, centring=precision - np.outer(totals, totals) / totals.sum())

    def expected(self, covariance: Floats) -> float:
        """The weighted covariance that such a covariance matrix leads one to expect."""
        return float((self.centring * covariance).sum())

    def true_share(self, values: Floats, errors: Floats) -> float:
        """The share of the values' variance that is not error; 0 when error could well explain it all."""
        from scipy.special import chdtrc  # slow to import

        seen, noise = float(values @ self.centring @ values), self.expected(errors)
        if seen <= 1e-12 * float(self.weights @ values**2):
            return 0
        if noise <= 0:
            return 1
        product = self.centring @ errors
        freedom = noise**2 / (product * product.T).sum()
        return 1 - noise / seen if chdtrc(freedom, freedom * seen / noise) < 0.01 else 0


def without_outliers(experiments: Rows, metric: str) -> Rows:
    """No conclusion should rest on one leak or one outage."""
    if len(experiments) <= MIN_EXPERIMENTS:
        return experiments
    kept = _ordinary(experiments, f"{metric}_delta") & _ordinary(experiments, "online_lift")
    return experiments.take(kept) if kept.sum() >= MIN_EXPERIMENTS else experiments


def _ordinary(experiments: Rows, figure: str) -> Mask:
    values = experiments[figure]
    spread = _spread(values)
    # The spread of a few points is itself uncertain, and a point with a large error is no surprise.
    limit = OUTLIER * (1 + 3 / len(values)) * np.maximum(spread, filled(experiments[f"{figure}_se"]))
    return (np.abs(values - quantile(values)) <= limit) | (spread == 0)


def _spread(values: Floats) -> float:
    return quantile(np.abs(values - quantile(values)), 0.8) / 1.2816


def _reliability(values: Floats, se: Floats) -> Floats:
    usual = max(_spread(values), quantile(se))
    return 1 / (1 + (se / usual) ** 2) if usual else np.ones(len(values))


def _error(se: Floats) -> Floats:
    """An error that is not stated is taken as typical of the others, or as 0 if none is."""
    known = np.isfinite(se)
    return np.where(known, se, quantile(se[known]) if known.any() else 0)


def _overlap(start: Floats, stop: Floats) -> Floats:
    """The correlation of two plain averages of daily noise, from the days that they share."""
    common = np.maximum(np.minimum.outer(stop, stop) - np.maximum.outer(start, start), 0)
    length = np.sqrt(np.maximum(stop - start, 1))
    return filled(common / np.outer(length, length))
