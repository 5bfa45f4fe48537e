"""An outcome's amounts per impression as the rules see them: free of their unit, and better when higher."""

from dataclasses import replace
from math import copysign, sinh
from typing import NamedTuple

import numpy as np

from ..common import buckets
from ..stats.arrays import Flags, Floats
from ..stats.history import SourceHistory
from ..stats.noise.trailing import Change, Window
from .daily_values import DailyValues, incomplete_days

UNIT_SHARE = 0.25  # of the first day's amount: small enough for usual days to be on a log scale
MIN_USUAL = 0.01  # in that unit, so that a change from nothing still has a finite size
REPORTED_SD = 0.01  # a first guess at the relative error of a whole line's day; its history corrects it
MIN_SHARE_FOR_ZERO = 0.25  # of the largest model's traffic: a smaller one may sell nothing by chance


def amount_values(source: SourceHistory, sign: int, excluded: Flags, maturity: int) -> DailyValues:
    """asinh(sign * amount / unit), which is a log for usual amounts and also takes 0 and losses.

    See Burbidge, Magee and Robb (1988). Errors follow by the delta method: d asinh(x) = dx / sqrt(1 + x²).
    """
    impressions = source["impressions"]
    amounts = np.where(excluded | incomplete_days(source, impressions, maturity), np.nan, source["rate"])
    volume = np.where(np.isfinite(amounts), np.nan_to_num(impressions, nan=1), 0)
    unit = _unit(amounts)
    slope = sign / np.hypot(unit, amounts)
    shares = volume / volume.sum(axis=0)
    if source.basis == "served":
        # A small arm has seldom met its big spenders, and so understates its error. The line has met them.
        own = source["rate_se"] ** 2
        of_line = np.nansum(shares**2 * own, axis=0) / (unit**2 + np.nansum(shares * amounts, axis=0) ** 2)
        variances = np.fmax(own * slope**2, of_line / shares)
    else:
        variances = REPORTED_SD**2 / shares
        amounts[(amounts == 0) & (volume < MIN_SHARE_FOR_ZERO * volume.max(axis=0))] = np.nan
    daily = DailyValues.of(source, np.arcsinh(sign * amounts / unit), variances, volume)
    return replace(daily, buckets=source["rate_buckets"], slope=slope, is_amount=True)


def _unit(amounts: Floats) -> float:
    """From the first day that has an amount, so that no day's value depends on a later one."""
    sizes = np.where(abs(amounts) > 0, abs(amounts), np.inf).min(axis=0)
    return UNIT_SHARE * next(iter(sizes[np.isfinite(sizes)].tolist()), np.nan)


def error_by_user(
    daily: DailyValues, model: int | None, against: int | None, window: Window, level_days: int
) -> float:
    """Of the window's mean less that of the days before, by the jackknife over user buckets; 0 without any.

    A spender who is there throughout cancels, and one who comes or goes counts in full.
    """

    def influence(days: slice) -> Floats:
        volume = np.where(np.isfinite(daily.values[:, days]), daily.volume[:, days], 0)
        if model is None:
            weights = volume / volume.sum()
        else:
            signs = (np.arange(len(volume)) == model) * 1.0 - (np.arange(len(volume)) == against)
            weights = signs[:, None] * (volume > 0) / np.maximum((volume > 0).sum(axis=1, keepdims=True), 1)
        by_day = np.array([daily.influences(each, days) for each in range(len(volume))])
        return np.nansum(weights[:, :, None] * by_day, axis=(0, 1))

    before = slice(max(window.began - level_days, 0), window.began)
    return float(
        np.sqrt(buckets.variance(influence(slice(window.first, window.last + 1)) - influence(before)))
    )


class AmountLevel(NamedTuple):
    """What a change in `amount_values` was measured from, which says what it is in the amount itself."""

    usual: float
    sign: int

    def relative(self, size: float) -> float:
        """With the amount's own sign: a rise of a tenth is 0.1, whether or not that is better."""
        usual = sinh(self.usual)
        return self.sign * (sinh(self.usual + size) - usual) / max(abs(usual), MIN_USUAL)

    def growth(self, change: Change) -> Change:
        """The change in the log of the amount's magnitude, which more clicks would raise in proportion."""
        return change if copysign(1, self.usual) > 0 else -change


def amount_level(
    daily: DailyValues, sign: int, model: int | None, window: Window, change: Change
) -> AmountLevel:
    cells = slice(None) if model is None else model, slice(window.first, window.last + 1)
    known = np.isfinite(daily.values[cells])
    now = np.average(daily.values[cells][known], weights=daily.volume[cells][known])
    return AmountLevel(float(now) - change.size, sign)
