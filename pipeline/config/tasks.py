"""A task is an event, counted over the rows where another event happened."""

from pydantic import Field

from .base import Section


class Task(Section):
    event: str
    over: str | None = None  # None: over all impressions
    # Days until the event has finished arriving. Default: `conversion_days` for conversions, else 0.
    maturity_days: int | None = Field(default=None, ge=0)

    @property
    def count_name(self) -> str:
        """What reports and `show online` call the count of this task's event."""
        return f"{self.event}s"


BUILT_IN_TASKS = {
    "ctr": Task(event="click"),
    "cvr": Task(event="conversion", over="click"),
    "ctcvr": Task(event="conversion"),
}
