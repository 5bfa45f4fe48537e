"""The whole config, and what follows from several of its sections together."""

from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, SecretStr

from .alerts import AlertSettings
from .base import Section, Zone
from .dashboard import DashboardSettings
from .experiments import Experiment, PastExperiments
from .notify import Channel
from .sources import OfflineSource, OnlineSource, SourceConfig
from .tasks import BUILT_IN_TASKS, Task

GaucWeights = Literal["impressions", "clicks", "equal"]


class Config(Section):
    folder: Path = Path()  # relative paths resolve against it; the loader sets it
    store: SecretStr = SecretStr("sqlite:///aucwatch.db")
    timezone: Zone = "UTC"
    schedule: str = "30 6 * * *"
    conversion_days: int | None = Field(default=None, ge=0)
    gauc_weights: GaucWeights = "impressions"
    spill_dir: str | None = None
    tasks: dict[str, Task] = {}
    offline: list[OfflineSource] = []
    online: list[OnlineSource] = []
    experiments: list[Experiment] = []
    past_experiments: list[PastExperiments] = []
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    notify: list[Channel] = []
    dashboard: DashboardSettings = Field(default_factory=DashboardSettings)

    @cached_property
    def all_tasks(self) -> dict[str, Task]:
        return BUILT_IN_TASKS | self.tasks

    @property
    def sources(self) -> list[SourceConfig]:
        return [*self.offline, *self.online]

    def today(self) -> date:
        return datetime.now(ZoneInfo(self.timezone)).date()

    def maturity_days(self, task_name: str) -> int:
        """Day D of this task is final once the data of day D + this many days is in."""
        task = self.all_tasks.get(task_name)
        if task is None:
            return 0
        if task.maturity_days is not None:
            return task.maturity_days
        if task.event == "conversion" and self.conversion_days is not None:
            return self.conversion_days
        windows = [source.join[task.event].window_days for source in self.sources if task.event in source.join]
        return max(windows, default=3 if task.event == "conversion" else 0)
