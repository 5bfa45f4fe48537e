"""A correlation with its interval, and the verdict that follows."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..common.phrase import Phrase
from ..stats.intervals import correlation_tail
from ..stats.source_choice import View

NEGLIGIBLE_R = 0.3  # a weaker correlation explains under a tenth of the variance
MAX_PLANNING_R = 0.95  # keeps Fisher's z finite when working out how much more data is needed


@dataclass(frozen=True)
class Correlation:
    n: int  # days or experiments
    r: float = math.nan
    low: float = math.nan
    high: float = math.nan
    degrees: float = math.nan  # of freedom; n independent pairs have n - 1
    obstacle: Phrase | None = None  # why the data cannot tell, if more of the same would not help

    @property
    def verdict(self) -> str:
        if self.low >= -NEGLIGIBLE_R and self.high <= NEGLIGIBLE_R:
            return "unrelated"
        return "tracks" if self.low > 0 else "opposes" if self.high < 0 else "unclear"

    @property
    def chance(self) -> float:
        """Of a correlation as strong and of the same sign, if there is no link."""
        return correlation_tail(abs(self.r), self.degrees)

    def times(self, sign: int) -> Self:
        return self if sign > 0 else replace(self, r=-self.r, low=-self.high, high=-self.low)

    def fields(self, view: View) -> dict[str, Any]:
        reason = None
        if self.verdict == "unclear":
            reason = self.obstacle or Phrase(
                "tracking.wide_interval", low=self.low, high=self.high, more=self._more_needed(), view=view
            )
        interval = {"n": self.n, "r": self.r, "r_low": self.low, "r_high": self.high}
        return interval | {"view": view, "verdict": self.verdict, "reason": reason}

    def _more_needed(self) -> int:
        """How much more data would clear zero, or fit within the negligible band, if r stayed as it is.

        In Fisher's z an interval narrows as 1 / sqrt(n), so that is n ((half-width / room)² - 1).
        """
        centre, low, high = np.arctanh(
            np.clip([self.r, self.low, self.high], -MAX_PLANNING_R, MAX_PLANNING_R)
        )
        room = max(abs(centre), math.atanh(NEGLIGIBLE_R) - abs(centre))
        half_width = centre - low if centre > 0 else high - centre
        return max(math.ceil(self.n * ((half_width / room) ** 2 - 1)), 1)
