"""The settings, as limits on each kind of series. Rates are on a log scale."""

from dataclasses import dataclass
from typing import Self

from ..config.alerts import AlertSettings
from ..stats.noise.trailing import NoisePrior
from .series import Habits

_Z = {"low": 5.2, "normal": 4.2, "high": 3.5}

# A whole line is moved by weather, news and holidays, so smaller moves than these never count there.
LINE_RATE_CHANGE = 0.05
LINE_AUC_CHANGE = 0.01


@dataclass(frozen=True)
class Watch:
    line: Habits  # a line or a model against its own history
    gap: Habits  # one model against another


@dataclass(frozen=True)
class Limits:
    rate: Watch
    auc: Watch

    @classmethod
    def of(cls, settings: AlertSettings) -> Self:
        z = _Z[settings.sensitivity]

        def watch(line_noise: float, gap_noise: float, smallest: float, on_line: float) -> Watch:
            return Watch(
                Habits(
                    NoisePrior(line_noise, 0.8), 14, max(smallest, on_line), max(smallest, 3 * on_line), z
                ),
                Habits(NoisePrior(gap_noise, 0.4), 28, smallest, 2 * smallest, z),
            )

        return cls(
            rate=watch(0.02, 0.005, settings.min_online_change, LINE_RATE_CHANGE),
            auc=watch(0.002, 0.0005, settings.min_auc_change, LINE_AUC_CHANGE),
        )
