"""The `[alerts]` settings, as the parameters of each detector."""

from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

from ..config.alerts import AlertSettings
from ..stats.arrays import WEEK
from ..stats.noise.trailing import NoisePrior

# Standard errors, by sensitivity. They are high because every series is tested seven ways on every day.
DETECTION_Z = {"low": 5.2, "normal": 4.2, "high": 3.5}

# A line wanders with weather, news and holidays. Those cancel in the gap between two models, which is
# therefore less correlated from day to day, keeps its level for longer, and seldom has a trend.
HISTORY_AUTOCORRELATION = 0.8
GAP_AUTOCORRELATION = 0.4
HISTORY_LEVEL_DAYS = 2 * WEEK
GAP_LEVEL_DAYS = 4 * WEEK
HISTORY_DRIFT_FACTOR = 3  # the smallest drift that counts, over the smallest step
GAP_DRIFT_FACTOR = 2

FURTHER_METRIC_Z = 0.5  # added for each metric but the first, so that watching more raises few false alerts

# A big spender can make any one day of an amount, and some of them make two.
MIN_AMOUNT_DAYS = 3
# A report shows nothing of its users, and those who return keep one arm ahead for weeks. As they come and
# go it also drifts, so only steps are looked for.
REPORTED_AMOUNT_AUTOCORRELATION = 0.8
MAX_REPORTED_AMOUNT_SE = 0.2  # an amount that is noisier than this is made by a handful of people


class _Variability(NamedTuple):
    history_sd: float  # day-to-day noise beyond sampling error, until a series shows its own
    gap_sd: float
    min_line_change: float  # a whole line moves this far with no fault, so no setting goes lower


_RATE = _Variability(history_sd=0.02, gap_sd=0.005, min_line_change=0.05)  # log rate
_OFFLINE = _Variability(history_sd=0.002, gap_sd=0.0005, min_line_change=0.01)  # AUC


@dataclass(frozen=True)
class DetectorParameters:
    """What to expect of a kind of series, and what counts as a shift in it."""

    noise: NoisePrior
    level_days: int  # the usual level is the median of this many
    min_step: float
    min_drift: float
    z: float
    min_days: int = 1  # the latest, each of which must show the shift
    max_se: float = inf  # of a change that is believed
    guesses_errors: bool = False  # the variances say only which days are noisier than others


class Detectors(NamedTuple):
    history: DetectorParameters  # a line or a model against its own past
    gap: DetectorParameters  # one model against another


def rate_detectors(settings: AlertSettings) -> Detectors:
    return _detectors(_RATE, settings.min_online_change, DETECTION_Z[settings.sensitivity])


def offline_detectors(settings: AlertSettings, *, is_first: bool = True) -> Detectors:
    """The usual noise is AUC's, so for any further metric it is only a guess."""
    detectors = _detectors(_OFFLINE, settings.min_auc_change, DETECTION_Z[settings.sensitivity])
    if is_first:
        return detectors
    return Detectors._make(
        replace(each, noise=replace(each.noise, is_guess=True), z=each.z + FURTHER_METRIC_Z)
        for each in detectors
    )


def amount_detectors(settings: AlertSettings, *, has_errors: bool) -> Detectors:
    def adapted(rate: DetectorParameters) -> DetectorParameters:
        amount = replace(rate, noise=replace(rate.noise, has_heavy_tails=True), min_days=MIN_AMOUNT_DAYS)
        if has_errors:
            return amount
        noise = replace(amount.noise, autocorrelation=REPORTED_AMOUNT_AUTOCORRELATION, is_guess=True)
        return replace(amount, noise=noise, min_drift=inf, max_se=MAX_REPORTED_AMOUNT_SE, guesses_errors=True)

    return Detectors._make(map(adapted, rate_detectors(settings)))


def _detectors(usual: _Variability, min_change: float, z: float) -> Detectors:
    return Detectors(
        history=DetectorParameters(
            NoisePrior(usual.history_sd, HISTORY_AUTOCORRELATION),
            HISTORY_LEVEL_DAYS,
            min_step=max(min_change, usual.min_line_change),
            min_drift=max(min_change, HISTORY_DRIFT_FACTOR * usual.min_line_change),
            z=z,
        ),
        gap=DetectorParameters(
            NoisePrior(usual.gap_sd, GAP_AUTOCORRELATION),
            GAP_LEVEL_DAYS,
            min_step=min_change,
            min_drift=GAP_DRIFT_FACTOR * min_change,
            z=z,
        ),
    )
