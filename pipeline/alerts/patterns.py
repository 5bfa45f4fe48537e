"""What a shift in one figure means, given what the other figure did on the same days."""

from dataclasses import dataclass
from math import copysign
from typing import NamedTuple

from ...models.tables.alerts import NOTE
from ..stats.noise.trailing import Change
from .series import CLEAR, SURE
from .watchlist import diluted

EVENT_AUC_CHANGE = 0.02  # a surge of buyers may move a whole line's AUC this far
SUSPECT_AUC_GAIN = 0.03
RETRAIN_AUC_GAIN = 0.015  # up to this, a gain is suspect only once the rate has plainly not followed


class Verdict(NamedTuple):
    kind: str
    pattern: str


HARMLESS = Verdict("", "harmless")
UNDECIDED = Verdict("", "undecided")


@dataclass(frozen=True)
class Evidence:
    auc: Change | None
    rate: Change | None
    feeder: Change | None
    basis: str | None
    line_wide: bool
    days: int


def outruns(auc: Change, rate: Change) -> bool:
    """A large gain in AUC that a small one online does not excuse: leaky models often win a little, too."""
    return auc.size >= SUSPECT_AUC_GAIN and rate.size + 2 * rate.se < auc.size / 2


def after_rate_shift(rate: Change, seen: Evidence, smallest_auc: float) -> Verdict:
    if rate.size > 0:
        return HARMLESS
    if diluted(rate, seen.feeder):
        return Verdict(NOTE, "extra_clicks")
    if seen.auc is None:
        return Verdict("degradation", "online_fell")
    if seen.auc.size < -smallest_auc / 2:
        if seen.auc.z <= -CLEAR:
            return Verdict("degradation", "both_fell")
        if seen.auc.z <= -CLEAR / 2 and seen.days < 2:
            return UNDECIDED
    return Verdict("divergence", "online_fell")


def after_auc_shift(auc: Change, seen: Evidence) -> Verdict:
    surge = any(change and change.z >= CLEAR for change in (seen.rate, seen.feeder))
    if seen.line_wide and surge and abs(auc.size) < EVENT_AUC_CHANGE:
        return HARMLESS
    if seen.rate is None:
        return Verdict("degradation", "auc_fell") if auc.size < 0 else Verdict(NOTE, "auc_rose")
    rate = seen.rate
    if auc.size > 0 and rate.z >= 2 and not outruns(auc, rate):
        # One good day online must not excuse a leak for good.
        return HARMLESS if rate.z >= SURE else UNDECIDED
    if auc.size < 0 and rate.z >= CLEAR:
        # A better ranker shows more alike items, which are harder to order: on its own rows that is no fault.
        return Verdict("divergence" if seen.basis == "shared" else NOTE, "worse_offline_better_online")
    if auc.size < 0 and rate.z <= (-CLEAR if seen.days < 3 else -2):
        return Verdict("degradation", "both_fell")
    # A point of AUC is rarely worth less than 1% online. While the rate may yet show that much, look again.
    may_follow = copysign(1, auc.size) * rate.size + 2 * rate.se >= abs(auc.size)
    if may_follow and (0 < auc.size < RETRAIN_AUC_GAIN or seen.days < (3 if abs(rate.z) >= CLEAR / 2 else 2)):
        return UNDECIDED
    return Verdict("divergence", "auc_rose" if auc.size > 0 else "auc_fell")
