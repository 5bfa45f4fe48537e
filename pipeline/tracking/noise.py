"""The error of an average over days: sampling, returning users, and day-to-day noise with memory.

Day-to-day noise is taken as AR(1). One short experiment says little about its size and less about its
memory, so both are learnt on a grid from the line's earlier experiments too, and what is still unknown
about them widens the interval.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..common import buckets
from .intervals import Z, mixture_reach, normalised
from .rows import Floats, Ints, Mask, common, quantile

MIN_DAYS = 3  # fewer say nothing about day-to-day noise
MEMORY = np.array([0, 0.3, 0.55, 0.75, 0.85, 0.92])[:, None]
MEMORY_PRIOR = np.array([0.45, 0.2, 0.14, 0.11, 0.07, 0.03])[:, None]
NOISE_VARIANCE = np.geomspace(1e-7, 1, 73)[None, :] ** 2
PRIOR = MEMORY_PRIOR * np.full(NOISE_VARIANCE.shape, 1 / NOISE_VARIANCE.size)
LONGEST_LAG = 120  # no memory on the grid lasts longer
CAUTION = 0.5  # set by simulation, to keep coverage between 90 and 98%
UNLIKE_THE_REST = 0.05  # the chance that an experiment has noise all its own
THIN_DAY = 10  # a day with this many times the usual sampling variance would drown the noise
WILD_DAY = 5  # in robust standard deviations
BUCKET_ALLOWANCE = (2.0395 / Z) ** 2  # Student's t for the 31 degrees of freedom of the buckets


@dataclass(frozen=True)
class Daily:
    """A difference between two models, on each of some days."""

    day: Floats
    value: Floats
    variance: Floats  # from sampling; 0 if unknown
    size: Floats  # in proportion to each day's precision, and blind to its luck
    buckets: Floats


@dataclass(frozen=True)
class Average:
    value: float
    se: float  # such that 1.96 of it covers 95%
    daily: Daily
    weights: Floats
    buckets: Floats

    @property
    def wild_days(self) -> int:
        return int((self.weights == 0).sum())

    @property
    def has_users(self) -> bool:
        return bool(self.buckets.any())


class NoiseHistory:
    """What one kind of difference, in one line and task, has shown of its day-to-day noise so far."""

    def __init__(self) -> None:
        self._belief = PRIOR
        self._seen = 0

    def average(self, daily: Daily, *, learn: bool = True) -> Average:
        expected = np.mean(daily.variance * daily.size) / daily.size
        ordinary = _ordinary(daily, np.maximum(expected, daily.variance))
        belief = self._weigh(daily, ordinary, learn)
        typical = 0.0 if belief is None else math.exp(belief.sum(axis=0) @ np.log(NOISE_VARIANCE[0]))
        weights = ordinary * (1 / (expected + typical) if expected.all() else daily.size)
        weights /= weights.sum()

        summed = weights @ daily.buckets
        independent = weights**2 * daily.variance
        sampling = max(
            independent.sum(),
            buckets.variance(summed) * BUCKET_ALLOWANCE + independent[~daily.buckets.any(axis=1)].sum()
            if len(weights) > 1
            else 0,
        )
        if belief is None:
            se = math.sqrt(sampling) or math.nan
        else:
            variances = sampling + NOISE_VARIANCE * _share_left(daily.day, weights)
            se = mixture_reach(variances.ravel(), belief.ravel()) / Z
        return Average(float(weights @ daily.value), se, daily, weights, summed)

    def _weigh(self, daily: Daily, ordinary: Mask, learn: bool) -> Floats | None:
        """The chance of each grid point for this experiment; None if nothing is known."""
        solid = ordinary & (daily.size * THIN_DAY >= quantile(daily.size, 0.75))
        if solid.sum() < MIN_DAYS:
            return self._belief if self._seen else None
        likelihood = _likelihood(daily.value[solid], daily.variance[solid], daily.buckets[solid])
        alike, unlike = (1 - UNLIKE_THE_REST) * self._belief, UNLIKE_THE_REST * PRIOR
        if learn:
            updated = alike * likelihood + self._belief * (unlike * likelihood).sum()
            self._belief = updated / updated.sum()
        belief = (alike + unlike) * likelihood
        if sampling := daily.variance[solid].mean():
            # Slow noise can hide under sampling noise, yet it does not average out. Leaning against "no
            # noise" costs little width once history has ruled out the large sizes.
            lean = CAUTION * self._seen / (self._seen + 2)
            belief *= np.minimum(NOISE_VARIANCE / sampling, 1) ** (lean / 2)
        self._seen += learn
        return belief / belief.sum()


def error_correlation(offline: Average, online: Average) -> float:
    """How far two averages err together: through shared users, and through shared days."""
    shared = float(buckets.covariance(offline.buckets, online.buckets))
    here, there = common(offline.daily.day, online.daily.day)
    if len(here) >= MIN_DAYS:
        together = offline.has_users and online.has_users
        moves, left = [], []
        for average, days in ((offline, here), (online, there)):
            moves.append((average.daily.value[days] - average.value) * np.sqrt(average.weights[days]))
            left.append(max(average.se**2 - together * buckets.variance(average.buckets), 0))
        if spread := np.linalg.norm(moves[0]) * np.linalg.norm(moves[1]):
            overlap = np.sqrt(offline.weights[here] * online.weights[there]).sum()
            shared += moves[0] @ moves[1] / spread * overlap * math.sqrt(left[0] * left[1])
    scale = offline.se * online.se
    return max(min(shared / scale, 1), -1) if scale > 0 else 0.0


def _ordinary(daily: Daily, sampling: Floats) -> Mask:
    """An outage of one arm is no measure of its model. At most a quarter of the days can be left out."""
    distance = np.abs(daily.value - quantile(daily.value))
    usual = np.sqrt(np.maximum((quantile(distance, 0.75) / 1.15) ** 2, sampling))
    few = len(distance) < 5
    return few | (distance <= WILD_DAY * (1 + 3 / len(distance)) * usual) | (usual < 1e-9)


def _likelihood(values: Floats, variances: Floats, by_bucket: Floats) -> Floats:
    """Whittle's likelihood. Cosine components of such noise are nearly independent, and free of its mean."""
    days = len(values)
    power = np.abs(np.fft.rfft(np.concatenate([values, values[::-1]]))[1:days]) ** 2 / (2 * days)
    sampling = variances.mean()
    if by_bucket.any(axis=1).all():
        # What returning users bring on every day is no part of the moves between days.
        sampling = buckets.variance(by_bucket - by_bucket.mean(axis=0)).sum() / (days - 1)
    starts, counts, spectrum = _bands(days)
    expected = sampling + NOISE_VARIANCE[..., None] * spectrum[:, None, :]
    return normalised(-(np.log(expected) @ counts + (1 / expected) @ np.add.reduceat(power, starts)) / 2)


@lru_cache(maxsize=1024)
def _bands(days: int) -> tuple[Ints, Floats, Floats]:
    """Components in bands that widen with frequency, and each band's variance under unit AR(1) noise."""
    starts = np.unique(np.geomspace(1, days, 12)[:-1].astype(np.intp)) - 1
    counts = np.diff(starts, append=days - 1).astype(float)
    angle, lag = np.pi * np.arange(1, days) / days, np.arange(1, min(days, LONGEST_LAG))[:, None]
    overlap = ((days - lag) * np.cos(angle * lag) - np.sin(angle * lag) / np.sin(angle)) / days
    spectrum = 1 + 2 * MEMORY**lag.T @ overlap
    return starts, counts, np.add.reduceat(spectrum, starts, axis=1) / counts


def _share_left(day: Floats, weights: Floats) -> Floats:
    """The variance of a weighted mean of unit AR(1) noise, for each memory."""
    calendar = np.bincount((day - day[0]).astype(np.intp), weights)
    by_lag = np.correlate(calendar, calendar, "full")[len(calendar) - 1 :][:LONGEST_LAG]
    return 2 * (MEMORY ** np.arange(len(by_lag)) * by_lag).sum(axis=1, keepdims=True) - by_lag[0]
