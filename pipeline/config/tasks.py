"""A task is an event, counted over the rows where another event happened."""

import re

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


def rate_name(task: str) -> str:
    return task.upper() if task in BUILT_IN_TASKS else f"{task} rate"


def check_tasks(defined: dict[str, Task]) -> None:
    for name, task in defined.items():
        if not re.fullmatch(r"[\w-]{1,60}", name):
            raise ValueError(f"tasks: name {name!r} with up to 60 letters, digits, - and _")
        if task.event == task.over:
            raise ValueError(f"tasks.{name}: `event` and `over` are the same, so its rate would always be 1")
        if (built_in := BUILT_IN_TASKS.get(name)) and (task.event, task.over) != (
            built_in.event,
            built_in.over,
        ):
            raise ValueError(f"tasks.{name}: this task is built in; give yours another name")
        # Both would be fields of `show online`.
        if name in {"day", "business_line", "model", "impressions", "partial", task.count_name}:
            raise ValueError(f"tasks.{name}: that name is taken by a count or a key; try {name}_rate")
