"""The rule for shifts: a model moves against its peers, or a whole line against its past.

A task's shifts are taken in order of time. Each is pinned on a model, classified and given an end, and its
days are then excluded from what is normal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...models.tables.alerts import NOTE
from ..stats.arrays import WEEK
from ..stats.noise.trailing import Change, Residuals, Window
from ..stats.windows import days_with, first_true
from .blame import who_moved
from .follow_up import LINE_RECOVERY_DAYS, MODEL_RECOVERY_DAYS, recovery_day, worsenings
from .incidents import SAME_INCIDENT_DAYS, Ending, Incident, Reason, earliest
from .monitor import FOLLOWING_SHARE, Monitor, Shift
from .patterns import (
    HARMLESS,
    MIN_SUSPECT_GAIN,
    UNDECIDED,
    Changes,
    Classification,
    classify_offline_shift,
    classify_rate_shift,
)
from .significance import SIGNIFICANT_Z, STRONG_Z
from .task_context import TaskContext

# A harmless shift that lasts this long is the new level. A line's is given longer, as it may be a long sale.
HARMLESS_MODEL_DAYS = WEEK
HARMLESS_LINE_DAYS = 3 * WEEK
MAX_HARMLESS_LEFT = 0.2  # of a harmless shift: one day this near the old level ends it, as nothing can flap
USUALLY_PRESENT_DAYS = 4  # of the last eight: such a metric is daily, so its absence is worth waiting out


@dataclass(frozen=True)
class _Move:
    """A shift, once it is known who moved."""

    monitor: Monitor
    model: int | None  # None: the whole line
    against: int | None  # None: its own history
    window: Window
    change: Change

    @property
    def is_rate(self) -> bool:
        return self.monitor.metric is None

    @property
    def recovery_days(self) -> int:
        return LINE_RECOVERY_DAYS if self.model is None else MODEL_RECOVERY_DAYS

    @cached_property
    def residuals(self) -> Residuals:
        return self.monitor.residuals(self.model, self.against, self.window, self.change.size)

    @cached_property
    def recovered(self) -> int | None:
        detectors = self.monitor.detectors
        min_step = (detectors.history if self.model is None else detectors.gap).min_step
        return recovery_day(self.residuals, self.change.size, self.window.last, self.recovery_days, min_step)

    def change_in(self, other: Monitor) -> Change | None:
        return other.change_or_own(self.model, self.against, self.window)


class _NewLevel(NamedTuple):
    """The `days` up to `last` are the usual level from then on."""

    last: int
    days: int
    move: _Move


def find_shifts(context: TaskContext) -> Iterator[Incident]:
    monitors, day = [*context.rates, *context.offline], 0
    # Each waits until its day has passed, so that no day is judged with a later one's help.
    new_levels: list[_NewLevel] = []
    while True:
        waiting = [(shift, monitor) for monitor in monitors if (shift := monitor.next_shift(day))]
        first = min(waiting, key=lambda each: each[0].order, default=None)
        new_levels.sort(key=lambda level: level.last, reverse=True)
        # An alert may have been closed on a day that has since been forgotten, and is past the calendar.
        if new_levels and new_levels[-1].last < (first[0].day if first else context.line.days):
            last, days, move = new_levels.pop()
            move.monitor.accept_level(move.model, max(move.window.first, last - days + 1), last)
            day = last + 1
        elif first is None:
            return
        else:
            shift, monitor = first
            day = shift.day
            monitor.mark_judged(shift)
            if (move := _attribute(monitor, shift, monitors)) and (
                found := _judge(context, move, new_levels)
            ):
                yield found


def _attribute(monitor: Monitor, shift: Shift, monitors: list[Monitor]) -> _Move | None:
    window = monitor.detector(shift.pair).onset(shift.day, shift.is_drift)
    model, against = who_moved(shift.pair, window, monitors) if shift.pair else (None, None)
    change = monitor.change(model, against, window)
    if change is None:
        return None
    if shift.pair is None and _is_new_mix(monitor, window, change):
        monitor.accept_mix(window.first)
        return None
    return _Move(monitor, model, against, window, change)


def _is_new_mix(monitor: Monitor, window: Window, line: Change) -> bool:
    """Whether the line's mean moved because its models changed, and not because they all moved."""
    own = [
        change
        for model in monitor.normal_models(window.last)
        if (change := monitor.change(model, None, window))
    ]
    if not own:  # all are new, and a model that replaces another is meant to differ from it offline
        return monitor.metric is not None and abs(line.size) < MIN_SUSPECT_GAIN
    return any(
        each.size / line.size < FOLLOWING_SHARE and abs(each.size - line.size) > SIGNIFICANT_Z * each.se
        for each in own
    )


def _judge(context: TaskContext, move: _Move, new_levels: list[_NewLevel]) -> Incident | None:
    """Unless it must wait for another day, this excludes the move's days, and may add to `new_levels`."""
    monitor, window = move.monitor, move.window
    other_side = context.offline if move.is_rate else context.rates
    seen, offline_monitor = _changes(context, move, other_side)
    if move.is_rate:
        classification = classify_rate_shift(move.change, seen, context.settings.min_auc_change)
    else:
        classification = classify_offline_shift(move.change, seen)
    if classification is UNDECIDED or (classification is not HARMLESS and _is_late(other_side, move)):
        return None

    model = _model_to_name(move)
    ending = _ending(context, move, model, classification)
    is_online_fault = move.is_rate and classification is not HARMLESS and classification.kind != NOTE
    worse = []
    if is_online_fault:
        until = ending and ending.day + 1
        worse = worsenings(move.residuals, move.change.size, window.last, until, monitor.detectors.gap.z)
    if ending and ending.reason is Reason.NEW_LEVEL:
        new_levels.append(_NewLevel(ending.day, WEEK, move))
        # People close an alert as they mend its fault. The mended level is then the one to hold.
        if is_online_fault and move.recovered is not None:
            new_levels.append(_NewLevel(move.recovered, move.recovery_days, move))
    monitor.exclude(move.model, window.began, ending and ending.day)
    if classification is HARMLESS:
        return None
    return Incident(
        *classification,
        rule="shift",
        task=context.task,
        model=model,
        window=window,
        ending=ending,
        maturity=context.maturity,
        source=(offline_monitor or monitor).source.source,
        metric=seen.metric,
        basis=seen.basis,
        against=move.against,
        offline=seen.offline,
        rate=seen.rate,
        worsenings=tuple(worse),
    )


def _changes(context: TaskContext, move: _Move, other_side: list[Monitor]) -> tuple[Changes, Monitor | None]:
    """The move beside the best change that the other side has, and the offline monitor among the two."""
    measured = ((each, change) for each in other_side if (change := move.change_in(each)))
    other, other_change = next(measured, (None, None))
    offline = other if move.is_rate else move.monitor
    changes = Changes(
        rate=move.change if move.is_rate else other_change,
        offline=other_change if move.is_rate else move.change,
        upstream_rate=context.upstream_rate and move.change_in(context.upstream_rate),
        metric=(offline and offline.metric) or context.metrics[0],
        basis=offline and offline.source.basis,
        is_line_wide=move.model is None,
        days=move.window.last - move.window.first + 1,
    )
    return changes, offline


def _is_late(other_side: list[Monitor], move: _Move) -> bool:
    """If CTR falls but that day's AUC is missing or incomplete, the alert waits up to five days for it."""
    recent = slice(max(move.window.last - WEEK, 0), move.window.last + 1)
    present = [days_with(monitor.present[:, recent], move.model) for monitor in other_side]
    return not any(days[-1] for days in present) and any(
        days.sum() >= USUALLY_PRESENT_DAYS for days in present
    )


def _model_to_name(move: _Move) -> int | None:
    """A line's move is put down to its only normal model, unless a model under an alert moved with it."""
    monitor, window = move.monitor, move.window
    normal = monitor.normal_models(window.last)
    if move.model is not None or len(normal) != 1:
        return move.model
    (model,) = normal
    gaps = monitor.daily.values[model] - monitor.daily.values
    for other in np.flatnonzero(monitor.present[:, window.last]):
        week = gaps[other, max(window.first - WEEK, 0) : window.first]
        if other != model and len(before := week[np.isfinite(week)]):
            gap_change = abs(gaps[other, window.last] - np.median(before))
            if gap_change < (1 - FOLLOWING_SHARE) * abs(move.change.size):
                return None
    return model


def _ending(
    context: TaskContext, move: _Move, model: int | None, classification: Classification
) -> Ending | None:
    monitor, fired = move.monitor, move.window.last
    stopped = context.nothing_left_to_judge(model, days_with(monitor.present, move.model), fired)
    if classification is not HARMLESS and classification.kind != NOTE:
        closed = _closing_day(context, move, model)
        return earliest((move.recovered, Reason.RECOVERED), (closed, Reason.NEW_LEVEL), stopped)

    settled = fired + (HARMLESS_LINE_DAYS if move.model is None else HARMLESS_MODEL_DAYS)
    accepted = (settled if settled < context.mature_days else None, Reason.NEW_LEVEL)
    # A surge in a rate across the line excuses another metric's move only while it lasts.
    rates = [each for each in (*context.rates, context.upstream_rate) if each and each is not monitor]
    surge_ends = [(_first_day_back(each, move), Reason.SURGE_ENDED) for each in rates if move.model is None]
    if classification.kind == NOTE:
        return earliest((move.recovered, Reason.RECOVERED), accepted, *surge_ends, stopped)
    back = earliest((_first_day_back(monitor, move), Reason.RECOVERED), *surge_ends)
    # It ends the day before, so that the first day back is judged.
    return earliest(back and (back.day - 1, back.reason), accepted, stopped)


def _first_day_back(monitor: Monitor, move: _Move) -> int | None:
    """Near the old level, for the move's own metric or for a rate that rose strongly with it."""
    change = monitor.change(move.model, move.against, move.window)
    if change is None or (monitor is not move.monitor and change.z < STRONG_Z):
        return None
    left = monitor.residuals(move.model, move.against, move.window, change.size).size * np.sign(change.size)
    return first_true(left < MAX_HARMLESS_LEFT * abs(change.size), move.window.last + 1)


def _closing_day(context: TaskContext, move: _Move, model: int | None) -> int | None:
    """When a person closed this move's alert. Corrected data may since have moved its first day a little."""
    name = None if model is None else context.line.models[model]
    days = [
        alert.closed - context.maturity
        for alert in context.closed
        if (alert.task, alert.model) == (context.task, name)
        and alert.began - WEEK <= move.window.began <= alert.fired - context.maturity + SAME_INCIDENT_DAYS
    ]
    return min((day for day in days if day >= move.window.last), default=None)
