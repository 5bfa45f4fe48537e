"""The rule for shifts: a model moves against its peers, or a whole line against its past.

A task's shifts are taken in order of time. Each is pinned on a model, classified and given an end, and its
days are then excluded from what is normal.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...models.tables.alerts import NOTE
from ..stats.arrays import WEEK
from ..stats.windows import days_with, first_true
from .follow_up import worsenings
from .incidents import SAME_INCIDENT_DAYS, Ending, Incident, Reason, earliest
from .monitor import Monitor
from .moves import Move, attribute, model_to_name
from .patterns import HARMLESS, UNDECIDED, Classification
from .shift_meaning import follows_a_rate, may_be_a_few_users, read_move
from .significance import STRONG_Z
from .task_context import TaskContext

# A harmless shift that lasts this long is the new level. A line's is given longer, as it may be a long sale.
HARMLESS_MODEL_DAYS = WEEK
HARMLESS_LINE_DAYS = 3 * WEEK
MAX_HARMLESS_LEFT = 0.2  # of a harmless shift: one day this near the old level ends it, as nothing can flap
USUALLY_PRESENT_DAYS = 4  # of the last eight: such a metric is daily, so its absence is worth waiting out


class _NewLevel(NamedTuple):
    """The `days` up to `last` are the usual level from then on."""

    last: int
    days: int
    move: Move


def find_shifts(context: TaskContext) -> Iterator[Incident]:
    monitors, day = context.watched, 0
    witnesses = [*context.rates, *context.offline, *(context.upstream_rates if context.outcome else ())]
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
            if (move := attribute(monitor, shift, witnesses)) and (
                found := _judge(context, move, new_levels)
            ):
                yield found


def _judge(context: TaskContext, move: Move, new_levels: list[_NewLevel]) -> Incident | None:
    """Unless it must wait for another day, this excludes the move's days, and may add to `new_levels`."""
    monitor, window = move.monitor, move.window
    if follows_a_rate(context, move) or may_be_a_few_users(move):
        return None
    reading = read_move(context, move)
    classification, seen = reading.classification, reading.seen
    other_side = context.offline if move.is_rate else context.rates
    if classification is UNDECIDED or (classification is not HARMLESS and _is_late(other_side, move)):
        return None

    model = model_to_name(move)
    ending = _ending(context, reading.request_auc or move, model, classification)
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
    rate, offline = reading.rate, reading.offline and reading.offline.monitor
    return Incident(
        *classification,
        rule="shift",
        **context.subject(
            move.model, move.against, window, rate and (rate.monitor, rate.change), offline, reading.upstream
        ),
        model=model,
        window=window,
        ending=ending,
        maturity=context.maturity,
        source=(offline or monitor).source.source,
        metric=seen.metric,
        basis=seen.basis,
        against=move.against,
        offline=seen.offline,
        request_auc=reading.request_auc and reading.request_auc.change,
        rate=seen.rate,
        worsenings=tuple(worse),
    )


def _is_late(other_side: list[Monitor], move: Move) -> bool:
    """If CTR falls but that day's AUC is missing or incomplete, the alert waits up to five days for it."""
    recent = slice(max(move.window.last - WEEK, 0), move.window.last + 1)
    present = [days_with(monitor.present[:, recent], move.model) for monitor in other_side]
    return not any(days[-1] for days in present) and any(
        days.sum() >= USUALLY_PRESENT_DAYS for days in present
    )


def _ending(
    context: TaskContext, move: Move, model: int | None, classification: Classification
) -> Ending | None:
    monitor, fired = move.monitor, move.window.last
    stopped = context.nothing_left_to_judge(model, days_with(monitor.present, move.model), fired)
    if classification is not HARMLESS and classification.kind != NOTE:
        closed = _closing_day(context, move, model)
        return earliest((move.recovered, Reason.RECOVERED), (closed, Reason.NEW_LEVEL), stopped)

    settled = fired + (HARMLESS_LINE_DAYS if move.model is None else HARMLESS_MODEL_DAYS)
    accepted = (settled if settled < context.mature_days else None, Reason.NEW_LEVEL)
    # A surge in a rate across the line excuses another metric's move only while it lasts.
    rates = [each for each in (*context.rates, *context.upstream_rates) if each is not monitor]
    surge_ends = [(_first_day_back(each, move), Reason.SURGE_ENDED) for each in rates if move.model is None]
    if classification.kind == NOTE:
        return earliest((move.recovered, Reason.RECOVERED), accepted, *surge_ends, stopped)
    back = earliest((_first_day_back(monitor, move), Reason.RECOVERED), *surge_ends)
    # It ends the day before, so that the first day back is judged.
    return earliest(back and (back.day - 1, back.reason), accepted, stopped)


def _first_day_back(monitor: Monitor, move: Move) -> int | None:
    """Near the old level, for the move's own metric or for a rate that rose strongly with it."""
    change = monitor.change(move.model, move.against, move.window)
    if change is None or (monitor is not move.monitor and change.z < STRONG_Z):
        return None
    left = monitor.residuals(move.model, move.against, move.window, change.size).size * np.sign(change.size)
    return first_true(left < MAX_HARMLESS_LEFT * abs(change.size), move.window.last + 1)


def _closing_day(context: TaskContext, move: Move, model: int | None) -> int | None:
    """When a person closed this move's alert. Corrected data may since have moved its first day a little."""
    name = None if model is None else context.line.models[model]
    days = []
    for alert in context.closed:
        is_own = (alert.outcome or alert.task) == (context.outcome or context.task)
        # An outcome's incident may have been absorbed by any alert about its model, or have absorbed it.
        if alert.model == name and (is_own or alert.outcome or context.outcome):
            latest = alert.fired - is_own * context.maturity + SAME_INCIDENT_DAYS
            if alert.began - WEEK <= move.window.began <= latest:
                days.append(alert.closed - context.maturity)
    return min((day for day in days if day >= move.window.last), default=None)
