"""One daily series: its usual level and noise, and the days on which it leaves them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .windows import WEEK, Flags, Floats, Indices, last_true, median, sums, trailing

NOISE_DAYS = 56
STALE_DAYS = 28  # after a longer gap, the old level says nothing about the new
PRIOR_DAYS = 6  # the weight of `Habits.noise` against a series' own history
MEDIAN_VARIANCE = np.pi / 2  # of a median, relative to that of a mean
SQUARE_MEDIAN = 0.455  # of a standard normal deviate
SHARED_SAMPLING = 0.05  # the same users return, so a part of the sampling error never averages out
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

    noise: float  # day-to-day noise beyond sampling, until the series shows its own
    memory: float  # the share of that noise that a mean over days does not remove
    level_days: int
    smallest: float
    smallest_drift: float
    z: float


class Window(NamedTuple):
    """Days `first` to `last`, against the level before `began`."""

    began: int
    first: int
    last: int


class Change(NamedTuple):
    size: float
    se: float
    z: float

    def __neg__(self) -> "Change":
        return Change(-self.size, self.se, -self.z)


class Departures(NamedTuple):
    """Each day's distance from a fixed level, and the parts of its variance that a mean keeps and removes."""

    size: Floats
    lasting: Floats
    passing: Floats


def normal_score(t: Floats, degrees: Floats) -> Floats:
    """The normal deviate as rare as Student's t (Wallace 1959), since the noise is itself an estimate."""
    return np.sign(t) * np.sqrt(degrees * np.log1p(t * t / degrees)) * (8 * degrees + 1) / (8 * degrees + 3)


class Series:
    """Arrays are by day, with NaN for no figure and a sampling variance of 0 where it is unknown.

    Only `normal` days are learnt from and judged. The level is forgotten at each of the `restarts`.
    """

    def __init__(
        self, values: Floats, variances: Floats, normal: Flags, restarts: Flags, habits: Habits
    ) -> None:
        self.values, self.variances, self.habits = values, variances, habits
        present = np.isfinite(values)
        stale = np.diff(last_true(present), prepend=-1) > STALE_DAYS
        self._era = np.cumsum(restarts | stale)
        self._days = np.flatnonzero(present & normal)
        # Element i is what was known once the i-th normal day had been seen; NaN until it is asked for.
        self._estimates = np.full((5, len(self._days)), np.nan)
        self._level, self._level_variance, self._scale, self._degrees, self._ready = self._estimates

    def _learn(self, first: int, last: int) -> None:
        days = self._days[max(first - NOISE_DAYS - self.habits.level_days, 0) : last + 1]
        points, variances, eras = self.values[days], self.variances[days], self._era[days]
        ends = np.arange(1, len(points) + 1)
        starts = np.maximum(np.searchsorted(eras, eras), ends - self.habits.level_days)
        level, count = median(trailing(points, ends, starts, self.habits.level_days))
        prior = self.habits.noise**2
        level_variance = MEDIAN_VARIANCE * (sums(variances, ends, starts) / count + prior) / count

        surprises = np.full(len(points), np.nan)
        expected = variances[1:] + prior + level_variance[:-1]
        surprises[1:] = np.where(count[1:] > 1, (points[1:] - level[:-1]) ** 2 / expected, np.nan)
        wanted = slice(first - last - 1, None)
        recent = trailing(surprises, ends[wanted], 0, NOISE_DAYS)
        typical, seen = median(recent)
        # Capped at three robust standard deviations, so that one wild day does not blind us for two months.
        capped = np.minimum(recent, 9 * np.maximum(typical / SQUARE_MEDIAN, 0.25)[:, None])
        counted = variances[wanted] > 0
        weight = np.where(counted, PRIOR_DAYS, 1)
        self._estimates[:, first : last + 1] = (
            level[wanted],
            level_variance[wanted],
            (np.fmax(capped, 0).sum(axis=1) + weight) / (seen + weight),
            0.6 * seen + weight,  # neighbouring days are alike, so each is worth less than one
            (count[wanted] >= 3) & (counted | (seen >= 5)),
        )

    def _variance(self, reference: Indices | int, sampling: Floats) -> tuple[Floats, Floats]:
        scale, prior, memory = self._scale[reference], self.habits.noise**2, self.habits.memory
        # Where sampling noise drowns the rest, history cannot show that the rest is less than usual.
        least = prior * np.maximum(sampling / (sampling + prior), 1 / 16)
        excess = np.maximum(scale * (sampling + prior) - sampling, least)
        lasting = memory * excess + SHARED_SAMPLING * sampling
        return lasting + scale * self._level_variance[reference], excess + sampling - lasting

    def _reference(self, began: int, day: int) -> int | None:
        point = int(np.searchsorted(self._days, began)) - 1
        if point < 0 or self._era[self._days[point]] != self._era[day]:
            return None
        if np.isnan(self._ready[point]):
            self._learn(point, point)
        return point if self._ready[point] else None

    def change(self, window: Window) -> Change | None:
        """None without figures in the window or a level before it."""
        days = slice(window.first, window.last + 1)
        present = np.isfinite(self.values[days])
        reference = self._reference(window.began, window.last)
        if reference is None or not present.any():
            return None
        size = self.values[days][present].mean() - self._level[reference]
        lasting, passing = self._variance(reference, self.variances[days][present].mean())
        se = np.sqrt(lasting + passing / present.sum())
        return Change(float(size), float(se), float(normal_score(size / se, self._degrees[reference])))

    def departures(self, window: Window) -> Departures | None:
        reference = self._reference(window.began, window.last)
        if reference is None:
            return None
        return Departures(self.values - self._level[reference], *self._variance(reference, self.variances))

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
        lasting, passing = self._variance(reference, sums(self.variances[self._days], ends, starts) / _SPANS)
        z = normal_score(size / np.sqrt(lasting + passing / _SPANS), self._degrees[reference])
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


def recovery(departures: Departures, size: float, fired: int, calm_days: int, smallest: float) -> int | None:
    """The first day on which a shift is plainly over. Between plainly over and plainly there, it goes on."""
    days = fired + 1 + np.flatnonzero(np.isfinite(departures.size[fired + 1 :]))
    away = departures.size[days] * np.sign(size)
    spans = np.array([calm_days, WEEK, 2 * WEEK])[:, None]
    ends = np.arange(1, len(days) + 1)
    starts = np.maximum(ends - spans, 0)

    recent = sums(away, ends, starts) / spans
    se = np.sqrt(departures.lasting[days] + sums(departures.passing[days], ends, starts) / spans**2)
    # The size at firing is biased upwards by having fired; the days since then correct it.
    depth = np.maximum(
        (sums(away, starts, np.zeros_like(starts)) + abs(size)) / (starts + 1), 0.7 * abs(size)
    )
    worst = trailing(away, ends, 0, calm_days).max(axis=1)
    near = (recent < depth / 3) & (worst < depth * 2 / 3) & (recent < np.maximum(CLEAR * se, smallest))
    over = np.flatnonzero(((ends >= spans) & near & (depth - recent >= CLEAR * se)).any(axis=0))
    return int(days[over[0]]) if len(over) else None
