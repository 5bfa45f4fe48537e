"""All that the rules need to know about one task of one line."""

from dataclasses import dataclass

from ..stats.arrays import Flags
from ..stats.history import LineHistory
from ..stats.noise.trailing import Change
from ..stats.windows import first_true, streak
from .incidents import Closure, Ending, Reason, earliest
from .limits import Limits
from .series import CLEAR
from .signals import Signal

GONE_DAYS = 14


@dataclass
class Watchlist:
    line: LineHistory
    task: str
    lag: int  # days until the task's events have all arrived
    limits: Limits
    rates: list[Signal]  # both best first: an online report before served rows, served AUC before any other
    aucs: list[Signal]
    feeder: Signal | None  # the rate of the event that this task is counted over: CTR, for CVR
    retired: Flags
    closures: list[Closure]

    def departure(self, model: int | None, present: Flags, fired: int) -> Ending | None:
        """When an incident ends because there is nothing left to judge."""
        days = self.line.days - self.lag
        retired = None if model is None else first_true(self.retired[model, :days], fired + 1)
        gone = first_true(streak(~present[:days]) >= GONE_DAYS, fired + 1)
        return earliest((retired, Reason.RETIRED), (gone, Reason.NO_DATA))


def diluted(rate: Change, feeder: Change | None) -> bool:
    """Whether extra clicks account for a fall in CVR, so that conversions per impression hold."""
    if feeder is None or feeder.z < 2 or feeder.size < -rate.size / 2:
        return False
    return rate.size + feeder.size > -max(CLEAR * rate.se, -rate.size / 4)
