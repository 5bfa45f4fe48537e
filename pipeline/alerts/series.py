"""The days on which a daily series leaves its usual level, and the day on which it returns."""

from dataclasses import dataclass

import numpy as np

from ..stats.arrays import WEEK, Flags, Floats
from ..stats.intervals import normal_score
from ..stats.noise.trailing import NoisePrior, Residuals, TrailingEstimator, Window
from ..stats.windows import sums, trailing

CLEAR = 3.0  # standard errors, for evidence that explains a shift and does not have to find it
SURE = 4.0

# Each test compares the mean of the latest days with the level before them. One day alone has to be further
# out. The last test leaves four weeks between the two, so that the level cannot follow a slow drift.
_SPANS = np.array([1, 2, 3, 5, 7, 14, WEEK])[:, None]
_LEADS = np.array([0, 0, 0, 0, 0, 0, 28])[:, None]
_EXTRA_Z = np.array([1.2, 0, 0, 0, 0, 0, 0])[:, None]


@dataclass(frozen=True)
class Habits:
    """What to expect of a kind of series, and what counts as a shift in it."""

    noise: NoisePrior
    level_days: int
    smallest: float
    smallest_drift: float
    z: float


class Series(TrailingEstimator):
    """Only `normal` days are judged."""

    def __init__(
        self, values: Floats, variances: Floats, normal: Flags, restarts: Flags, habits: Habits
    ) -> None:
        super().__init__(values, variances, normal, restarts, habits.noise, habits.level_days)
        self.habits = habits

    def shifts(self, start: int) -> dict[int, bool]:
        """The days from `start` on that show a shift, and for each whether only the test for drift does."""
        latest = np.flatnonzero(self._days >= start)
        if not len(latest):
            return {}
        self._learn(max(latest[0] - (_SPANS + _LEADS).max(), 0), latest[-1])
        points, eras = self.values[self._days], self._era[self._days]
        ends = latest + 1
        starts = np.maximum(ends - _SPANS, 0)
        reference = np.maximum(starts - _LEADS - 1, 0)
        ready = (starts > _LEADS) & (self._ready[reference] > 0) & (eras[reference] == eras[latest])

        level = self._level[reference]
        size = sums(points, ends, starts) / _SPANS - level
        persistent, independent = self._variance(
            reference, sums(self.variances[self._days], ends, starts) / _SPANS
        )
        z = normal_score(size / np.sqrt(persistent + independent / _SPANS), self._degrees[reference])
        smallest = np.where(_LEADS, self.habits.smallest_drift, self.habits.smallest)
        still_out = (points[latest] - level) * size >= size * size / 2
        shown = ready & (abs(z) >= self.habits.z + _EXTRA_Z) & (abs(size) >= smallest) & still_out
        found = np.flatnonzero(shown.any(axis=0))
        drifting = ~shown[:-1, found].any(axis=0)
        return dict(zip(self._days[latest[found]].tolist(), drifting.tolist(), strict=True))

    def onset(self, day: int, drifting: bool) -> Window:
        """The window that best fits a shift shown on `day`."""
        last = int(np.searchsorted(self._days, day))
        if drifting:
            first = last + 1 - WEEK
            return Window(int(self._days[first - _LEADS.max()]), int(self._days[first]), day)
        fits = {}
        for first in self._days[max(last + 1 - _SPANS.max(), 0) : last + 1].tolist():
            if (reference := self._reference(first, day)) is not None:
                distances = self.values[self._days[reference + 1 : last + 1]] - self._level[reference]
                fits[first] = distances.sum() ** 2 / len(distances)
        first = max(fits, key=fits.__getitem__)
        return Window(first, first, day)


def recovery(residuals: Residuals, size: float, fired: int, calm_days: int, smallest: float) -> int | None:
    """The first day on which a shift is plainly over. Between plainly over and plainly there, it goes on."""
    days = fired + 1 + np.flatnonzero(np.isfinite(residuals.size[fired + 1 :]))
    away = residuals.size[days] * np.sign(size)
    spans = np.array([calm_days, WEEK, 2 * WEEK])[:, None]
    ends = np.arange(1, len(days) + 1)
    starts = np.maximum(ends - spans, 0)

    recent = sums(away, ends, starts) / spans
    se = np.sqrt(residuals.persistent[days] + sums(residuals.independent[days], ends, starts) / spans**2)
    # The size at firing is biased upwards by having fired; the days since then correct it.
    depth = np.maximum(
        (sums(away, starts, np.zeros_like(starts)) + abs(size)) / (starts + 1), 0.7 * abs(size)
    )
    worst = trailing(away, ends, 0, calm_days).max(axis=1)
    near = (recent < depth / 3) & (worst < depth * 2 / 3) & (recent < np.maximum(CLEAR * se, smallest))
    over = np.flatnonzero(((ends >= spans) & near & (depth - recent >= CLEAR * se)).any(axis=0))
    return int(days[over[0]]) if len(over) else None
