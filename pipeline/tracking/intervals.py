"""95% intervals, and the verdict that follows from one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .rows import Floats

Z = 1.959963984540054
NEGLIGIBLE_R = 0.3

# Multiplied by its sign, a metric is better when higher.
METRIC_SIGNS = {"auc": 1, "gauc": 1, "ne": -1}


@dataclass(frozen=True)
class Correlation:
    n: int
    r: float = math.nan
    low: float = math.nan
    high: float = math.nan
    missing: str | None = None  # why the data cannot tell, if more than their amount

    @property
    def verdict(self) -> str:
        if self.low >= -NEGLIGIBLE_R and self.high <= NEGLIGIBLE_R:
            return "unrelated"
        return "tracks" if self.low > 0 else "opposes" if self.high < 0 else "unclear"

    def fields(self, units: str) -> dict[str, Any]:
        reason = (self.missing or self._shortfall(units)) if self.verdict == "unclear" else None
        figures = {"n": self.n, "r": self.r, "r_low": self.low, "r_high": self.high}
        return figures | {"verdict": self.verdict, "reason": reason}

    def _shortfall(self, units: str) -> str:
        """How much more data would clear zero, or fit within the negligible band, if r stayed as it is."""
        centre, low, high = np.arctanh(np.clip([self.r, self.low, self.high], -0.95, 0.95))
        room = max(abs(centre), math.atanh(NEGLIGIBLE_R) - abs(centre))
        reach = centre - low if centre > 0 else high - centre
        more = max(math.ceil(self.n * ((reach / room) ** 2 - 1)), 1)
        return (
            f"the correlation could be anywhere from {self.low:+.2f} to {self.high:+.2f}; "
            f"about {counted(int(float(f'{more:.1g}')), f'more {units}')} like these might settle it"
        )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def fisher(r: Any, freedom: Any) -> tuple[Any, Any]:
    """The interval of a correlation; `freedom` is n - 1 for n independent pairs."""
    centre = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12))
    reach = Z / np.sqrt(np.maximum(freedom - 2, 1e-3))
    return np.minimum(np.tanh(centre - reach), r), np.maximum(np.tanh(centre + reach), r)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    reach = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    return max(centre - reach, 0), min(centre + reach, 1)


def normal_below(standard: Floats) -> Floats:
    from scipy.special import ndtr  # slow to import, and a first day's run has no use for it

    return ndtr(standard)


def mixture_reach(variances: Floats, chances: Floats) -> float:
    """Half the width of the interval of a normal error whose variance is itself uncertain."""
    scales = np.sqrt(np.maximum(variances, 1e-300))
    # Newton's steps rise to the root from below, as the tail is convex.
    reach = float(np.exp(chances @ np.log(scales)))
    for _ in range(50):
        standard = np.minimum(reach / scales, 40)
        excess = chances @ normal_below(-standard) - 0.025
        density = chances @ (np.exp(-(standard**2) / 2) / scales) / math.sqrt(2 * math.pi)
        reach = max(reach + excess / density, reach / 2)
        if abs(excess) < 1e-5:
            break
    return float(reach)


def normalised(log_chances: Floats) -> Floats:
    chances = np.exp(log_chances - log_chances.max())
    return chances / chances.sum()
