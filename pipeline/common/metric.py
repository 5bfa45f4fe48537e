"""What the rest of aucwatch knows about an offline metric."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Scale:
    low: float = 0
    high: float = math.inf
    step: float = 0.001  # the gain for which an exchange rate is quoted


@dataclass(frozen=True)
class Metric:
    name: str  # of its field in the store, in `show` and in `evaluate`
    label: str
    better: Literal["higher", "lower"] | None  # None where neither is, as for calibration
    scale: Scale
    format: str = ".4f"
    position: int = 100  # among the others, in tables and menus
    has_error: bool = False  # NAME_se and NAME_buckets are stored beside it
    is_compared: bool = True  # between models: it gets pairs, lifts, verdicts and a chart
    is_alerted: bool = False

    @property
    def sign(self) -> int:
        """Multiplied by this, the metric is better when higher."""
        return -1 if self.better == "lower" else 1

    @property
    def fields(self) -> list[str]:
        """As users see them."""
        return [self.name, *[f"{self.name}_se"] * self.has_error]

    @property
    def delta_fields(self) -> list[str]:
        return [f"{self.name}_delta", f"{self.name}_delta_se"] * self.is_compared
