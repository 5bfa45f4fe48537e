"""95% intervals, and the distributions behind them."""

import math
from typing import Any

import numpy as np

from .arrays import Floats

TAIL = 0.025  # the probability beyond each end of an interval
Z = 1.959963984540054  # the normal deviate with that tail
_NEWTON_STEPS = 50  # at most; a handful are usual
_TAIL_TOLERANCE = 1e-5  # in probability


def fisher_interval(r: Any, degrees: Any) -> tuple[Any, Any]:
    """The interval of a correlation: tanh(atanh(r) ± Z / sqrt(degrees - 2)) (Fisher 1921).

    n independent pairs have n - 1 `degrees` of freedom.
    """
    centre = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12))
    half_width = Z / np.sqrt(np.maximum(degrees - 2, 1e-3))
    return np.minimum(np.tanh(centre - half_width), r), np.maximum(np.tanh(centre + half_width), r)


def correlation_tail(r: float, degrees: float) -> float:
    """The chance of a correlation above r if there is none: t = r sqrt(v / (1 - r²)), with v = degrees - 1.

    Far out in the tail, and on few pairs, Fisher's z would understate it.
    """
    from scipy.special import stdtr  # start-up time: slow to import

    v = max(degrees - 1, 1e-3)
    return float(stdtr(v, -r * math.sqrt(v / max(1 - r * r, 1e-12))))


def t_allowance(degrees: float) -> float:
    """How much wider an interval is by Student's t than by the normal."""
    from scipy.special import stdtrit  # start-up time: slow to import

    return float(stdtrit(degrees, 1 - TAIL)) / Z


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The score interval of k in n: (k + Z²/2 ± Z sqrt(k (n - k) / n + Z²/4)) / (n + Z²) (Wilson 1927)."""
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    half_width = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    return max(centre - half_width, 0), min(centre + half_width, 1)


def mixture_half_width(variances: Floats, probabilities: Floats) -> float:
    """Half the interval of a normal error whose variance is itself uncertain: a scale mixture of normals.

    It is the h at which sum(p Φ(-h / sd)) = TAIL, found by Newton's method.
    """
    sds = np.sqrt(np.maximum(variances, 1e-300))
    half_width = float(np.exp(probabilities @ np.log(sds)))  # the tail is convex, so steps rise to the root
    for _ in range(_NEWTON_STEPS):
        z = np.minimum(half_width / sds, 40)  # the density is 0 by then, and z² must not overflow
        excess = probabilities @ normal_cdf(-z) - TAIL
        density = probabilities @ (np.exp(-(z**2) / 2) / sds) / math.sqrt(2 * math.pi)
        half_width = max(half_width + excess / density, half_width / 2)
        if abs(excess) < _TAIL_TOLERANCE:
            break
    return float(half_width)


def normal_cdf(z: Floats) -> Floats:
    from scipy.special import ndtr  # start-up time: slow to import, and a first day's run has no use for it

    return ndtr(z)


def normal_score(t: Floats, degrees: Floats) -> Floats:
    """The normal deviate as rare as Student's t: sqrt(v ln(1 + t²/v)) (8v + 1) / (8v + 3) (Wallace 1959)."""
    return np.sign(t) * np.sqrt(degrees * np.log1p(t * t / degrees)) * (8 * degrees + 1) / (8 * degrees + 3)


def softmax(log_weights: Floats) -> Floats:
    """Probabilities in proportion to exp(log_weights)."""
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()
