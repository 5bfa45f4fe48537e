"""Walk through a task's shifts in order of time, explain each, and set its days aside."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...models.tables.alerts import NOTE
from ..stats.arrays import WEEK
from ..stats.noise.trailing import Change, Residuals, Window
from ..stats.windows import days_with, first_true
from .blame import mover
from .incidents import TOGETHER_DAYS, Ending, Incident, Reason, earliest
from .patterns import HARMLESS, UNDECIDED, Evidence, Verdict, after_auc_shift, after_rate_shift
from .series import CLEAR, recovery
from .signals import Shift, Signal
from .watchlist import Watchlist
from .worsening import worsenings

LAUNCH_AUC_CHANGE = 0.03  # a model that replaces another outright is meant to differ from it
# A harmless shift that lasts this long is the new level. A line's is held longer, as it may be a long sale.
HARMLESS_MODEL_DAYS = WEEK
HARMLESS_LINE_DAYS = 3 * WEEK
# The line's recovery must outlast a three-day sales event.
CALM_MODEL_DAYS = 3
CALM_LINE_DAYS = 4


@dataclass(frozen=True)
class _Move:
    signal: Signal
    model: int | None
    against: int | None
    window: Window
    change: Change

    @property
    def calm_days(self) -> int:
        return CALM_LINE_DAYS if self.model is None else CALM_MODEL_DAYS

    @cached_property
    def departures(self) -> Residuals:
        return self.signal.departures(self.model, self.against, self.window, self.change.size)

    @cached_property
    def recovered(self) -> int | None:
        habits = self.signal.watch.line if self.model is None else self.signal.watch.gap
        return recovery(self.departures, self.change.size, self.window.last, self.calm_days, habits.smallest)


class _Acceptance(NamedTuple):
    last: int
    days: int
    move: _Move


@dataclass
class _Walk:
    watchlist: Watchlist
    incidents: list[Incident] = field(default_factory=list)
    # Applied only once their day has passed, so that no day is judged with a later one's help.
    acceptances: list[_Acceptance] = field(default_factory=list)


def find_shifts(watchlist: Watchlist) -> list[Incident]:
    walk, day = _Walk(watchlist), 0
    while True:
        shown = [(signal.next_shift(day), signal) for signal in (*watchlist.rates, *watchlist.aucs)]
        waiting = [(shift, signal) for shift, signal in shown if shift]
        first = min(waiting, key=lambda each: (each[0].day, each[0].pair is None), default=None)
        walk.acceptances.sort(key=lambda each: each.last, reverse=True)
        if walk.acceptances and (first is None or walk.acceptances[-1].last < first[0].day):
            last, days, move = walk.acceptances.pop()
            move.signal.accept(move.model, max(move.window.first, last - days + 1), last)
            day = last + 1
        elif first is None:
            return walk.incidents
        else:
            shift, signal = first
            day = shift.day
            signal.pass_over(shift)
            if move := _attribute(watchlist, signal, shift):
                _explain(walk, move)


def _attribute(watchlist: Watchlist, signal: Signal, shift: Shift) -> _Move | None:
    window = signal.series(shift.pair).onset(shift.day, shift.drifting)
    model, against = (
        mover(shift.pair, window, watchlist.rates, watchlist.aucs) if shift.pair else (None, None)
    )
    change = signal.change(model, against, window)
    if change is None:
        return None
    if shift.pair is None:
        own = [signal.change(each, None, window) for each in signal.normal_models(shift.day)]
        replaced = not any(own) and signal in watchlist.aucs and abs(change.size) < LAUNCH_AUC_CHANGE
        if replaced or any(each and _falls_short(each, change) for each in own):
            signal.accept_mix(window.first)
            return None
    return _Move(signal, model, against, window, change)


def _falls_short(own: Change, line: Change) -> bool:
    return own.size / line.size < 0.5 and abs(own.size - line.size) > 2 * own.se


def _explain(walk: _Walk, move: _Move) -> None:
    watchlist, signal, window = walk.watchlist, move.signal, move.window
    is_rate = signal in watchlist.rates
    others = watchlist.aucs if is_rate else watchlist.rates
    other, other_change = next(
        ((each, seen) for each in others if (seen := _alike(each, move))), (None, None)
    )
    auc_signal = other if is_rate else signal
    evidence = Evidence(
        auc=other_change if is_rate else move.change,
        rate=move.change if is_rate else other_change,
        feeder=watchlist.feeder and _alike(watchlist.feeder, move),
        basis=auc_signal and auc_signal.readings.feed.basis,
        line_wide=move.model is None,
        days=window.last - window.first + 1,
    )
    if is_rate:
        verdict = after_rate_shift(move.change, evidence, watchlist.limits.auc.gap.smallest)
    else:
        verdict = after_auc_shift(move.change, evidence)
    if verdict is UNDECIDED or (verdict is not HARMLESS and _is_awaited(others, move)):
        return

    named = _named(move)
    ending = _ending(watchlist, move, named, verdict)
    is_fall = is_rate and verdict is not HARMLESS and verdict.kind != NOTE
    further = []
    if is_fall:
        z = signal.watch.gap.z
        further = worsenings(move.departures, move.change.size, window.last, ending and ending.day + 1, z)
    if ending and ending.reason == Reason.NEW_LEVEL:
        walk.acceptances.append(_Acceptance(ending.day, WEEK, move))
        # People close an alert as they mend its fault. The mended level is then the one to hold.
        if is_fall and move.recovered is not None:
            walk.acceptances.append(_Acceptance(move.recovered, move.calm_days, move))
    signal.set_aside(move.model, window.began, ending and ending.day)
    if verdict is not HARMLESS:
        walk.incidents.append(
            Incident(
                *verdict,
                signal="shift",
                task=watchlist.task,
                model=named,
                window=window,
                ending=ending,
                lag=watchlist.lag,
                source=(auc_signal or signal).readings.feed.source,
                basis=evidence.basis,
                against=move.against,
                auc=evidence.auc,
                rate=evidence.rate,
                worsenings=tuple(further),
            )
        )


def _named(move: _Move) -> int | None:
    """A line's move is a model's if no other is sound, unless those under an alert went with it."""
    signal, window = move.signal, move.window
    sound = signal.normal_models(window.last)
    if move.model is not None or len(sound) != 1:
        return move.model
    gaps = signal.readings.values[sound[0]] - signal.readings.values
    for other in np.flatnonzero(signal.present[:, window.last]):
        week = gaps[other, max(window.first - WEEK, 0) : window.first]
        before = week[np.isfinite(week) & (other != sound[0])]
        if len(before) and abs(gaps[other, window.last] - np.median(before)) < abs(move.change.size) / 2:
            return None
    return sound[0]


def _alike(signal: Signal, move: _Move) -> Change | None:
    """Another figure's change over the same days, by the same yardstick where it has it."""
    return signal.change(move.model, move.against, move.window) or signal.change(
        move.model, None, move.window
    )


def _is_awaited(others: list[Signal], move: _Move) -> bool:
    """The other side usually has a figure, but that day's is late, partial or bad."""
    week = slice(max(move.window.last - WEEK, 0), move.window.last + 1)
    had = [days_with(signal.present[:, week], move.model) for signal in others]
    return not any(days[-1] for days in had) and any(days.sum() >= 4 for days in had)


def _ending(watchlist: Watchlist, move: _Move, named: int | None, verdict: Verdict) -> Ending | None:
    signal, fired = move.signal, move.window.last
    present = days_with(signal.present, move.model)
    departure = watchlist.departure(named, present, fired)
    last_day = watchlist.line.days - 1 - watchlist.lag
    settled = fired + (HARMLESS_MODEL_DAYS if move.model is not None else HARMLESS_LINE_DAYS)
    accepted = (settled if settled <= last_day else None, Reason.NEW_LEVEL)
    # A surge across the line excuses another figure only while it lasts.
    surges = [each for each in (*watchlist.rates, watchlist.feeder) if each and each is not signal]
    surge_over = [(_day_back(each, move), Reason.SURGE_ENDED) for each in surges if move.model is None]
    if verdict is HARMLESS:
        back = earliest((_day_back(signal, move), Reason.RECOVERED), *surge_over)
        return earliest(
            back and (back.day - 1, Reason.RECOVERED), accepted, departure
        )  # so that the day back is judged

    others = (
        [accepted, *surge_over]
        if verdict.kind == NOTE
        else [(_closing_day(watchlist, move, named), Reason.NEW_LEVEL)]
    )
    return earliest((move.recovered, Reason.RECOVERED), *others, departure)


def _day_back(signal: Signal, move: _Move) -> int | None:
    """The first day near the old level, of the move itself or of a clear rise that came with it."""
    change = signal.change(move.model, move.against, move.window)
    if change is None or (signal is not move.signal and change.z < CLEAR):
        return None
    away = signal.departures(move.model, move.against, move.window, change.size).size * np.sign(change.size)
    return first_true(away < abs(change.size) / 5, move.window.last + 1)


def _closing_day(watchlist: Watchlist, move: _Move, named: int | None) -> int | None:
    name = None if named is None else watchlist.line.models[named]
    days = [
        closure.closed - watchlist.lag
        for closure in watchlist.closures
        if (closure.task, closure.model) == (watchlist.task, name)
        and closure.began - WEEK <= move.window.began <= closure.fired - watchlist.lag + TOGETHER_DAYS
    ]
    return min((day for day in days if day >= move.window.last), default=None)
