"""What the rules find, and how incidents with one cause become one alert."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import Literal, NamedTuple

from ...models.tables.alerts import NOTE
from ..common.metric import Metric
from ..config import Task
from ..stats.noise.trailing import Change, Window
from .follow_up import Worsening
from .significance import SIGNIFICANT_Z

SAME_INCIDENT_DAYS = 3  # one fault can take this much longer to show in one metric than in another
NO_DATA_DAYS = 14  # without values, after which an alert ends: a weekly report would have come twice

# `offline` and `online` are the rules for a model that is missing from that side.
Rule = Literal["shift", "launch", "chance", "events", "offline", "online"]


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


class ClosedAlert(NamedTuple):
    """One that a person closed. As in the store, `fired` and `closed` include the days to maturity."""

    task: str | None
    model: str | None
    began: int
    fired: int
    closed: int


@dataclass(frozen=True)
class Incident:
    kind: str
    pattern: str
    rule: Rule  # stored as `signal`. It is part of the id, as corrected data may change the pattern.
    task: str | None
    model: int | None  # None: the whole line
    window: Window
    ending: Ending | None
    maturity: int = 0  # a day's data is judged this many days later
    source: str | None = None
    metric: Metric | None = None  # the offline one; None for missing data
    basis: str | None = None  # of that metric
    against: int | None = None  # None: its own history
    offline: Change | None = None  # on AUC's scale
    rate: Change | None = None
    auc: float | None = None  # where its level is the fault
    worsenings: tuple[Worsening, ...] = ()

    @property
    def fired(self) -> int:
        return self.window.last + self.maturity

    @property
    def resolved(self) -> int | None:
        return None if self.ending is None else self.ending.day + self.maturity


def earliest(*endings: tuple[int | None, Reason] | None) -> Ending | None:
    """Of those that have a day. On the same day, the first that is given."""
    reached = [Ending(ending[0], ending[1]) for ending in endings if ending and ending[0] is not None]
    return min(reached, key=lambda ending: ending.day, default=None)


def merge(found: list[Incident], tasks: Mapping[str, Task]) -> list[Incident]:
    """The first incident absorbs those that follow from it, and lasts as long as any of them in its task."""

    def precedence(incident: Incident) -> tuple[int | bool, ...]:
        """On one day, the incident that says most about the cause comes first."""
        task = tasks.get(incident.task or "")
        return (
            incident.fired,
            incident.rule != "chance",
            incident.kind == NOTE,
            incident.offline is None,
            bool(task and _factors(task, tasks)),
            incident.rule != "shift",
        )

    merged: list[Incident] = []
    for incident in sorted(found, key=precedence):
        index = next((i for i, first in enumerate(merged) if _absorbs(first, incident, tasks)), None)
        if index is None:
            merged.append(incident)
        elif (first := merged[index]).task == incident.task and incident.kind != NOTE:
            ending = first.ending and incident.ending and max(first.ending, incident.ending)
            merged[index] = replace(first, ending=ending, worsenings=first.worsenings or incident.worsenings)
    return merged


def _absorbs(first: Incident, later: Incident, tasks: Mapping[str, Task]) -> bool:
    if first.ending and first.ending.day + max(first.maturity - later.maturity, 0) <= later.window.last:
        return False
    if (first.kind == NOTE and later.kind != NOTE) or first.task is None or later.task is None:
        return False
    if later.rule in ("events", "chance") and first.rule != later.rule:  # too grave to hide under another
        return False
    began_together = later.window.began <= first.window.last + SAME_INCIDENT_DAYS
    if first.task == later.task:
        return first.model == later.model and (began_together or first.rule == later.rule != "shift")
    # A fall in CTR or in CVR is also one in their product.
    one, other = tasks.get(first.task), tasks.get(later.task)
    linked = one and other and (one in _factors(other, tasks) or other in _factors(one, tasks))
    same_model = first.model == later.model or None in (first.model, later.model)
    both_fell = all(each.rate and each.rate.z < -SIGNIFICANT_Z for each in (first, later))
    return bool(linked and same_model and (both_fell or (began_together and first.pattern == later.pattern)))


def _factors(task: Task, tasks: Mapping[str, Task]) -> list[Task]:
    """The tasks whose rates multiply to this one's: CVR and CTR, for CTCVR."""
    steps = [step for step in tasks.values() if task.over is None and step.event == task.event and step.over]
    return steps + [first for first in tasks.values() for step in steps if first.event == step.over]
