"""After a shift has fired: the day on which it is over, and the days on which it got much worse."""

from typing import NamedTuple

import numpy as np

from ..stats.arrays import WEEK
from ..stats.noise.trailing import Residuals
from ..stats.windows import median, sums, trailing
from .significance import STRONG_Z

MODEL_RECOVERY_DAYS = 3  # in a row, so that a fault which skips a day or two does not resolve and return
LINE_RECOVERY_DAYS = 4  # one more, so that a three-day sales event does not pass for a recovery

# Shares of the shift's depth.
MAX_MEAN_LEFT = 1 / 3  # well under half, so that noise about the midpoint cannot make an alert flap
MAX_DAY_LEFT = 2 / 3  # one such day means that the fault is still there, whatever the mean
MIN_DEPTH_SHARE = 0.7  # of the size at firing: the days of the recovery must not explain the shift away

MIN_FURTHER_FALL = np.log(0.9)  # log rate: 10%, the fall that would be critical by itself


class Worsening(NamedTuple):
    day: int  # the second at the lower level
    size: float  # from the level before the alert


def recovery_day(
    residuals: Residuals, size: float, fired: int, recovery_days: int, min_step: float
) -> int | None:
    """The first day on which the latest days' mean is near the old level and far from the shifted one.

        mean < depth / 3,  mean < max(3 se, min_step),  depth - mean >= 3 se

    Between plainly over and plainly there, an alert stays open. Means of one and two weeks are tried too,
    as a small shift's end does not show in a few days.
    """
    days = fired + 1 + np.flatnonzero(np.isfinite(residuals.size[fired + 1 :]))
    left = residuals.size[days] * np.sign(size)
    spans = np.array([recovery_days, WEEK, 2 * WEEK])[:, None]
    ends = np.arange(1, len(days) + 1)
    starts = np.maximum(ends - spans, 0)

    mean = sums(left, ends, starts) / spans
    se = np.sqrt(residuals.persistent[days] + sums(residuals.independent[days], ends, starts) / spans**2)
    # The size at firing is biased upwards by having fired, so it is averaged with the days since.
    depth = (sums(left, starts, np.zeros_like(starts)) + abs(size)) / (starts + 1)
    depth = np.maximum(depth, MIN_DEPTH_SHARE * abs(size))
    worst_day = trailing(left, ends, 0, recovery_days).max(axis=1)

    mostly_gone = (mean < MAX_MEAN_LEFT * depth) & (worst_day < MAX_DAY_LEFT * depth)
    near_old_level = mean < np.maximum(STRONG_Z * se, min_step)
    far_from_shift = depth - mean >= STRONG_Z * se
    over = np.flatnonzero(((ends >= spans) & mostly_gone & near_old_level & far_from_shift).any(axis=0))
    return int(days[over[0]]) if len(over) else None


def worsenings(residuals: Residuals, size: float, fired: int, ended: int | None, z: float) -> list[Worsening]:
    """Further falls in a rate while its alert is open. The detector skips those days, and would miss them.

    Two days in a row must be well below both the median of the week before, which rules out a drift, and
    the depth last reported, which rules out the end of a sales event.
    """
    days = fired + np.flatnonzero(np.isfinite(residuals.size[fired:ended]))
    depths = residuals.size[days]
    second = np.arange(2, len(days))  # of each two days that have one before them
    if not len(second):
        return []
    before, _ = median(trailing(depths, second - 1, 0, WEEK))
    level = np.maximum(depths[second], depths[second - 1])
    step = np.minimum(MIN_FURTHER_FALL, -z * np.sqrt(residuals.independent[days[second]]))
    found: list[Worsening] = []
    for index in np.flatnonzero(level - before <= step):
        if level[index] - (found[-1].size if found else size) <= step[index]:
            both = slice(second[index] - 1, second[index] + 1)
            found.append(Worsening(int(days[second[index]]), float(depths[both].mean())))
    return found
