"""The daily view: do a model's moves offline go with its moves online?"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common import buckets
from .choice import choose
from .intervals import METRIC_SIGNS, Correlation, counted, fisher
from .line import Line, Source
from .rows import Floats, Mask, Rows, filled, on_same_days, quantile

MIN_DAYS = 28
KNOT_DAYS = 21  # the trend may bend this often
OUTLIER = 3.0  # in robust standard deviations
STEP = 3.5  # likewise, of the changes from one day to the next
TRIMMED = 0.94  # what is left of a covariance once moves past OUTLIER are dropped
RANK_ALLOWANCE = 1.06  # ranks vary a little more than the values would (Fieller, Hartley and Pearson 1957)


class CannotTell(Exception):
    """The message says what is missing."""


@dataclass(frozen=True)
class Moves:
    """What weekday, trend and the day before did not predict, as centred ranks of unit variance."""

    day: Floats
    offline: Floats
    online: Floats
    worth: float  # of each day, in independent pairs
    from_sampling: float  # the correlation that comes of measuring both on the same users

    def correlation(self, of_ranks: Any, days: Any) -> tuple[Any, Any, Any]:
        """r and its interval, on the scale of the values."""
        r = np.clip(2 * np.sin(np.pi / 6 * of_ranks) - self.from_sampling, -1, 1)
        return r, *fisher(r, days * self.worth)


def daily_verdicts(line: Line) -> list[dict[str, Any]]:
    rows = []
    scored = {model for source in line.sources.values() for model in source.models}
    for model in sorted(scored | line.online.keys()):
        for metric in METRIC_SIGNS:
            source, offline, online = usable_days(line, model, metric)
            if source is None and metric != "auc":
                continue
            try:
                if source is None:
                    raise CannotTell("the model has no offline AUC")
                if model not in line.online:
                    raise CannotTell("the model has no online figures")
                moves = daily_moves(offline, online, metric)
                days = len(moves.day)
                result = Correlation(
                    len(offline), *moves.correlation(moves.offline @ moves.online / days, days)
                )
            except CannotTell as missing:
                result = Correlation(len(offline), missing=str(missing))
            origin = {"source": source.name, "basis": source.basis} if source else {}
            rows.append(
                line.key | {"metric": metric, "view": "daily", "model": model} | origin | result.fields("day")
            )
    return rows


def usable_days(line: Line, model: str, metric: str) -> tuple[Source | None, Rows, Rows]:
    """The preferred source, and its days and the online ones that are complete and final on both sides."""
    online = line.online_of(model).settled("rate")
    online = online.take(online["rate"] > 0)
    options = [
        (source, *on_same_days(source.of(model).settled(metric), online))
        for source in line.sources.values()
        if np.isfinite(source.of(model)[metric]).any()
    ]
    if not options:
        return None, online.take(slice(0)), online.take(slice(0))
    return options[choose([(source.basis, len(days)) for source, days, _ in options], "daily")]


def daily_moves(offline: Rows, online: Rows, metric: str) -> Moves:
    if len(offline) < MIN_DAYS:
        raise CannotTell(
            f"it has {counted(len(offline), 'complete, final day')} with both figures, and needs {MIN_DAYS}"
        )
    day, rate, sign = offline["day"], online["rate"], METRIC_SIGNS[metric]
    series = [sign * offline[metric], np.log(rate)]
    # Sampling changes which users enter GAUC, so each rate has a level of its own.
    levels = filled(offline["sampling_rate"], 1) if metric == "gauc" else np.ones(len(day))
    levels = levels + 2 * online.codes("source")  # as does each online source, since no two count alike
    calendar = _calendar(day, levels)

    # A day that is wild in either series goes from both: two shared outages would pass for a link.
    basis = _orthonormal(calendar)
    names = (metric.upper(), "the online rate")
    rough = [_robust_residuals(values, basis, name) for values, name in zip(series, names, strict=True)]
    kept = _within(rough[0], OUTLIER + 0.5) & _within(rough[1], OUTLIER + 0.5)
    # So would one lasting step, which no trend can follow.
    steps = ~(_within(np.diff(rough[0][kept]), STEP) & _within(np.diff(rough[1][kept]), STEP))
    day = day[kept]
    basis = _orthonormal(np.hstack([calendar[kept], day[:, None] >= day[1:][steps]], dtype=float))
    if len(day) - basis.shape[1] < MIN_DAYS / 2:
        raise CannotTell("too few days are left once weekday, trend and outliers are allowed for")

    whitened = [_Whitening(day, basis, values[kept]) for values in series]
    calm = _within(whitened[0].moves, OUTLIER) & _within(whitened[1].moves, OUTLIER)
    first, second = (_ranks(one.moves[calm]) for one in whitened)

    from_sampling = 0.0
    if (by_rate := online.buckets("rate")).any():
        sampled = [sign * offline.buckets(metric)[kept], (by_rate / rate[:, None])[kept]]
        from_sampling = _sampling_correlation(whitened, sampled, calm)
    worth = (1 - basis.shape[1] / len(day)) / (
        RANK_ALLOWANCE * _crowding(first, second) * (1 + from_sampling**2)
    )
    return Moves(day[calm], first, second, worth, from_sampling)


def _calendar(day: Floats, levels: Floats) -> Floats:
    """Columns for a broken-line trend, the weekdays and the levels."""
    pieces = max(len(day) // KNOT_DAYS, 1)
    position = np.interp(
        day, day[np.linspace(0, len(day) - 1, pieces + 1).astype(int)], np.arange(pieces + 1)
    )
    trend = np.maximum(1 - np.abs(position[:, None] - np.arange(pieces + 1)), 0)
    return np.hstack([trend, day[:, None] % 7 == np.arange(1, 7), levels[:, None] == np.unique(levels)[1:]])


def _orthonormal(columns: Floats) -> Floats:
    """A basis of the columns, some of which may be empty or redundant."""
    sizes, directions = np.linalg.eigh(columns.T @ columns)
    real = sizes > 1e-9
    return columns @ (directions[:, real] / np.sqrt(sizes[real]))


def _robust_residuals(values: Floats, basis: Floats, name: str) -> Floats:
    centre = quantile(values)
    limit = 4 * _spread(values - centre)
    fitted = np.full(len(values), centre)
    for _ in range(3):  # Huber's fit: outliers pull no harder than ordinary days
        fitted = basis @ (basis.T @ (fitted + np.clip(values - fitted, -limit, limit)))
        limit = 2 * _spread(values - fitted)
    if limit <= 1e-9 * abs(centre):
        raise CannotTell(f"{name} does not move from day to day, beyond weekday and trend")
    return values - fitted


class _Whitening:
    """Takes out the calendar, then what the last known day predicts, however long ago it was."""

    def __init__(self, day: Floats, basis: Floats, values: Floats) -> None:
        self._basis = basis
        residuals = values - basis @ (basis.T @ values)
        gaps = np.diff(day)
        limit = 2 * _spread(residuals)
        tamed = np.clip(residuals, -limit, limit)
        before, after = tamed[:-1][gaps == 1], tamed[1:][gaps == 1]
        energy = (before @ before + after @ after) / 2
        memory = before @ after / energy if energy and len(before) >= 10 else 0.0
        # Fitting a trend takes some memory out of the residuals.
        memory = min(max(memory + (1 + 2 * memory) * max(basis.shape[1] - 6, 0) / len(day), -0.9), 0.98)
        self._carried = np.concatenate([[0], memory**gaps])
        self._scale = np.sqrt((1 - memory**2) / (1 - self._carried**2))
        self.moves = self.apply(values[:, None])[:, 0]

    def apply(self, columns: Floats) -> Floats:
        columns = columns - self._basis @ (self._basis.T @ columns)
        before = np.concatenate([columns[:1], columns[:-1]])
        return (columns - self._carried[:, None] * before) * self._scale[:, None]


def _sampling_correlation(whitened: list[_Whitening], sampled: list[Floats], calm: Mask) -> float:
    """Heavy users who click more and are easier to rank move both figures on the days that they come."""
    first, second = (one.apply(by_bucket)[calm] for one, by_bucket in zip(whitened, sampled, strict=True))
    # Moves cannot be much smaller than their own sampling noise.
    variances = [
        max(0.7 * float(buckets.variance(noise).mean()), float(one.moves[calm].var()))
        for one, noise in zip(whitened, (first, second), strict=True)
    ]
    return TRIMMED * float(buckets.covariance(first, second).mean()) / math.sqrt(variances[0] * variances[1])


def _crowding(first: Floats, second: Floats) -> float:
    """How much leftover memory, or days that are noisy in both series, add to a correlation's variance."""
    days = len(first)
    memory = (
        sum((first[lag:] @ first[:-lag]) * (second[lag:] @ second[:-lag]) for lag in (1, 2, 3, 7)) / days**2
    )
    r = first @ second / days
    shared_noise = np.mean((first * second) ** 2) / (1 + 0.8 * r**2)
    return max(float((1 + 2 * memory) * shared_noise), 1)


def _spread(deviations: Floats) -> float:
    """A standard deviation that a fifth of the days cannot sway."""
    return quantile(np.abs(deviations), 0.75) / 1.1503


def _within(deviations: Floats, limit: float) -> Mask:
    return np.abs(deviations) <= limit * _spread(deviations)


def _ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") - len(values)
    if not ranks.any():
        raise CannotTell("the figures do not move from day to day, beyond weekday and trend")
    return ranks / math.sqrt(ranks @ ranks / len(ranks))
