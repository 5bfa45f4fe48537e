"""The `[[experiments]]` and `[[past_experiments]]` sections."""

from datetime import date
from typing import Self

from pydantic import Field, model_validator

from .base import Section
from .sources import FileOptions


class Experiment(Section):
    business_line: str
    baseline: str
    challengers: list[str] = Field(min_length=1)
    first: date = Field(alias="from")
    last: date | None = Field(default=None, alias="to")
    task: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.last is not None and self.last < self.first:
            raise ValueError(f"`to` ({self.last}) is before `from` ({self.first})")
        if self.baseline in self.challengers:
            raise ValueError(f"{self.baseline!r} is both the baseline and a challenger")
        if len(set(self.challengers)) < len(self.challengers):
            raise ValueError("a challenger is listed twice")
        return self

    def repeats(self, other: Self) -> bool:
        """Whether both compare the same two models, for some task, on some day."""
        mine, theirs = (
            {frozenset((each.baseline, name)) for name in each.challengers} for each in (self, other)
        )
        same_task = self.task == other.task or None in (self.task, other.task)
        same_days = max(self.first, other.first) <= min(self.last or date.max, other.last or date.max)
        return self.business_line == other.business_line and same_task and same_days and bool(mine & theirs)

    def covers(self, business_line: str, task: str) -> bool:
        return self.business_line == business_line and self.task in (None, task)


class PastExperiments(FileOptions):
    path: str
