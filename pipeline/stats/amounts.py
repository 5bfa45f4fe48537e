"""The lift in an amount per impression, such as revenue. Nothing here depends on the amount's unit.

A few large orders make much of such a sum. So no day is dropped or weighted for its amount, and the error
must allow for the big spenders whom the split happened to put in one arm.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..common import buckets
from .array_frame import ArrayFrame
from .arrays import Floats
from .daily_differences import DailyDifferences, amount_differences, amount_sizes
from .intervals import Z, t_allowance
from .mean_difference import MeanDifference, RelativeLift
from .noise.ar1 import MIN_DAYS
from .noise.spenders import DailyNoise, SpenderNoise
from .source_choice import MIN_COVERAGE

CANCELLED = 1e-9  # a mean this small beside its days' amounts is 0 but for rounding


@dataclass(frozen=True)
class _Arm:
    rows: ArrayFrame
    unit: float  # what its errors are relative to


def amount_lift(model: ArrayFrame, baseline: ArrayFrame, spenders: SpenderNoise) -> RelativeLift | None:
    """(A - B) / |B| for two arms' mean amounts on the same days; None where that says nothing.

    If no day is negative, the interval is made for ln(A / B), and both arms must have some amount. Otherwise
    it is symmetric, and B must be clearly away from 0, as a ratio has no bounded interval unless it is
    (Fieller 1954).
    """
    size = amount_sizes(model, baseline)
    weights = size / size.sum()
    mean, base = float(weights @ model["rate"]), float(weights @ baseline["rate"])
    in_logs = bool((model["rate"] >= 0).all() and (baseline["rate"] >= 0).all())
    if abs(base) <= CANCELLED * (weights @ np.abs(baseline["rate"])) or (in_logs and not mean):
        return None
    if not in_logs and _may_be_zero(baseline["rate"], weights):
        return None

    ratio, lift, daily = mean / base, (mean - base) / abs(base), amount_differences(model, baseline)
    scale = ratio if in_logs else 1  # of the daily values, over that of the estimate
    value = math.log(ratio) if in_logs else lift
    residuals = (daily.value - lift) / scale
    arms = _Arm(model, abs(base) * scale), _Arm(baseline, abs(base) * scale / max(abs(ratio), CANCELLED))
    has_users = pd.notna(model["rate_buckets"]) & pd.notna(baseline["rate_buckets"])
    if from_users := weights @ has_users >= MIN_COVERAGE:
        by_bucket = (model.buckets("rate") - ratio * baseline.buckets("rate")) / arms[0].unit
        known = weights * has_users / (weights @ has_users)
        variance = buckets.variance(known @ by_bucket) * _for_uneven_split(arms, known)
        variance *= t_allowance(buckets.BUCKETS - 1) ** 2
        beyond = _beyond_users(residuals[has_users], by_bucket[has_users], known[has_users])
        se = math.sqrt(variance + beyond)
    else:
        se = _from_days(value, residuals, daily, spenders)
    se = se or math.nan
    difference = MeanDifference(lift, se * scale, daily, weights, weights @ daily.buckets * from_users)
    if not in_logs:
        return RelativeLift(lift, se, lift - Z * se, lift + Z * se, difference)
    low, high = math.expm1(value - Z * se), math.expm1(min(value + Z * se, _MAX_LOG))
    # The interval is lopsided, and `se` is that of the side on which it is judged: the one towards no lift.
    return RelativeLift(lift, (lift - low if lift > 0 else high - lift) / Z, low, high, difference)


_MAX_LOG = 50  # keeps a hopelessly wide interval finite


def _may_be_zero(amounts: Floats, weights: Floats) -> bool:
    days = len(amounts)
    if days < 2:
        return False
    mean = weights @ amounts
    variance = weights**2 @ (amounts - mean) ** 2 * days / (days - 1)
    return bool(mean**2 <= Z**2 * variance and amounts.min() < 0 < amounts.max())


def _for_uneven_split(arms: tuple[_Arm, _Arm], weights: Floats) -> float:
    """A factor on the variance, from pooling both arms' variance per impression, as Student's t-test does.

    A small arm usually lacks its share of the biggest spenders, so that its mean and its own error are both
    too low. The large arm shows what it might have drawn. Where pooling lowers the variance, it is taken
    halfway.
    """
    own = np.array([buckets.variance(weights @ arm.rows.buckets("rate")) / arm.unit**2 for arm in arms])
    impressions = np.array([weights @ arm.rows["impressions"] for arm in arms])
    if not (own.any() and (impressions > 0).all()):
        return 1
    pooled = own @ impressions**2 / impressions.sum() * (1 / impressions).sum()
    return max(pooled / own.sum(), (1 + pooled / own.sum()) / 2)


def _beyond_users(residuals: Floats, by_bucket: Floats, weights: Floats) -> float:
    """The variance from days that scatter more than their users explain, as on a day of lost orders."""
    days = len(weights)
    if days < MIN_DAYS:
        return 0
    seen = (residuals - weights @ residuals) ** 2
    explained = buckets.variance(by_bucket - weights @ by_bucket)
    return max(float(weights**2 @ (seen - explained)) * days / (days - 1), 0)


def _from_days(value: float, residuals: Floats, daily: DailyDifferences, spenders: SpenderNoise) -> float:
    days = len(residuals)
    if days < MIN_DAYS:
        return math.nan
    per_impression = float(daily.size @ residuals**2) / (days - 1)
    return spenders.error(value, DailyNoise(per_impression, float(daily.size.mean()), days))
