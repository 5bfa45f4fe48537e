"""What the rules for shifts and launches know about one task of one line."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..common.metric import Metric
from ..config.alerts import AlertSettings
from ..stats.arrays import Flags
from ..stats.history import LineHistory
from ..stats.windows import first_true, streak
from .incidents import NO_DATA_DAYS, ClosedAlert, Ending, Reason, earliest
from .monitor import Monitor


@dataclass
class TaskContext:
    line: LineHistory
    task: str
    maturity: int  # days until the task's events have all arrived
    settings: AlertSettings
    metrics: Sequence[Metric]  # the offline metrics that are watched
    rates: list[Monitor]  # best first: a report before served rows
    offline: list[Monitor]  # by metric, then best first: served rows before any others
    upstream_rate: Monitor | None  # of the event that this task is counted over: CTR, for CVR
    retired: Flags
    closed: Sequence[ClosedAlert]

    @property
    def mature_days(self) -> int:
        return self.line.days - self.maturity

    def nothing_left_to_judge(self, model: int | None, present: Flags, fired: int) -> Ending | None:
        """An incident ends when its model is retired, or its values stop."""
        retired = None if model is None else first_true(self.retired[model, : self.mature_days], fired + 1)
        no_data = first_true(streak(~present[: self.mature_days]) >= NO_DATA_DAYS, fired + 1)
        return earliest((retired, Reason.RETIRED), (no_data, Reason.NO_DATA))
