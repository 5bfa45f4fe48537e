"""What detection finds, and how findings with one cause become one alert."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import NamedTuple

from ...models.tables.alerts import NOTE
from ..config import Task
from ..stats.noise.trailing import Change, Window
from .worsening import Worsening

TOGETHER_DAYS = 3  # findings on one model that begin this close are one incident


class Reason(IntEnum):
    """Why an incident ended. Where merged incidents end on the same day, the one listed later is given."""

    RECOVERED = auto()
    EVENTS_RETURNED = auto()
    LEFT_BOTH_SIDES = auto()
    NO_DATA = auto()
    EXPERIMENT_ENDED = auto()
    DATA_RETURNED = auto()
    GAP_CLOSED = auto()
    RETIRED = auto()
    NEW_LEVEL = auto()
    SCORES_RECOVERED = auto()
    SURGE_ENDED = auto()
    TRAFFIC_STOPPED = auto()


class Ending(NamedTuple):
    day: int
    reason: Reason


class Closure(NamedTuple):
    """An alert that a person closed; days are those of the alert, not of its data."""

    task: str | None
    model: str | None
    began: int
    fired: int
    closed: int


@dataclass(frozen=True)
class Incident:
    """Days index the line's calendar, and models its list. A day's data is judged `lag` days later."""

    kind: str
    pattern: str
    signal: str  # the rule that found it; an incident keeps it when corrected data changes its pattern
    task: str | None
    model: int | None  # None: the whole line
    window: Window
    ending: Ending | None
    lag: int = 0
    source: str | None = None
    basis: str | None = None  # of the AUC
    against: int | None = None  # None: its own history
    auc: Change | None = None
    rate: Change | None = None
    level: float | None = None  # the AUC itself, where that is the finding
    worsenings: tuple[Worsening, ...] = ()

    @property
    def fired(self) -> int:
        return self.window.last + self.lag

    @property
    def resolved(self) -> int | None:
        return None if self.ending is None else self.ending.day + self.lag


def earliest(*endings: tuple[int | None, Reason] | None) -> Ending | None:
    reached = [Ending(ending[0], ending[1]) for ending in endings if ending and ending[0] is not None]
    return min(reached, key=lambda ending: ending.day, default=None)


def merge(found: list[Incident], tasks: Mapping[str, Task]) -> list[Incident]:
    """The first finding speaks for those that follow from it, and lasts as long as those of its task."""

    def order(incident: Incident) -> tuple[int, bool, bool, bool, bool, bool]:
        task = tasks.get(incident.task or "")
        return (
            incident.fired,
            incident.signal != "chance",
            incident.kind == NOTE,
            incident.auc is None,
            bool(task and _factors(task, tasks)),
            incident.signal != "shift",
        )

    merged: list[Incident] = []
    for incident in sorted(found, key=order):
        index = next((i for i, first in enumerate(merged) if _covers(first, incident, tasks)), None)
        if index is None:
            merged.append(incident)
        elif (first := merged[index]).task == incident.task and incident.kind != NOTE:
            ending = first.ending and incident.ending and max(first.ending, incident.ending)
            merged[index] = replace(first, ending=ending, worsenings=first.worsenings or incident.worsenings)
    return merged


def _covers(first: Incident, later: Incident, tasks: Mapping[str, Task]) -> bool:
    if first.ending and first.ending.day + max(first.lag - later.lag, 0) <= later.window.last:
        return False
    if (first.kind == NOTE and later.kind != NOTE) or first.task is None or later.task is None:
        return False
    if later.signal in ("events", "chance") and first.signal != later.signal:
        return False
    together = later.window.began <= first.window.last + TOGETHER_DAYS
    if first.task == later.task:
        return first.model == later.model and (together or first.signal == later.signal != "shift")
    # A fall in CTR or in CVR is also one in their product.
    one, other = tasks.get(first.task), tasks.get(later.task)
    linked = one and other and (one in _factors(other, tasks) or other in _factors(one, tasks))
    same_model = first.model == later.model or None in (first.model, later.model)
    both_fell = all(each.rate and each.rate.z < -2 for each in (first, later))
    return bool(linked and same_model and (both_fell or (together and first.pattern == later.pattern)))


def _factors(task: Task, tasks: Mapping[str, Task]) -> list[Task]:
    """The tasks whose rates multiply to this one's."""
    steps = [step for step in tasks.values() if task.over is None and step.event == task.event and step.over]
    return steps + [first for first in tasks.values() for step in steps if first.event == step.over]
