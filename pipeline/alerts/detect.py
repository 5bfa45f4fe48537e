"""A line's daily figures in, its incidents out. Each day is judged with no later data."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...models.tables.alerts import NOTE
from ..config import Config
from ..stats.arrays import Flags
from ..stats.history import LineHistory
from ..stats.source_choice import PREFERRED_BASES
from .chance import find_chance
from .incidents import Closure, Incident, merge
from .launches import find_launches
from .limits import Limits
from .presence import Presence, find_lost_events, find_presence
from .readings import auc_readings, rate_readings, untrusted
from .shifts import find_shifts
from .signals import Signal
from .watchlist import Watchlist


def detect(line: LineHistory, config: Config, closures: Sequence[Closure] = ()) -> list[Incident]:
    with np.errstate(divide="ignore", invalid="ignore"):  # NaN is how the arrays say "undefined"
        presence = find_presence(line)
        found = list(presence.missing)
        for task in sorted({feed.task for feed in (*line.offline, *line.online)}):
            found += _judge_task(line, task, config, presence, list(closures))
    return merge(found, config.all_tasks)


def _judge_task(
    line: LineHistory, task: str, config: Config, presence: Presence, closures: list[Closure]
) -> Iterator[Incident]:
    limits, lag = Limits.of(config.alerts), config.maturity_days(task)
    line_events, model_events = _known_events(line, config)
    left_out = model_events | presence.retired

    def rate_signals(name: str) -> list[Signal]:
        feeds = sorted((feed for feed in line.online if feed.task == name), key=lambda feed: feed.basis)
        maturity = config.maturity_days(name)
        return [Signal(rate_readings(feed, left_out, maturity), limits.rate, line_events) for feed in feeds]

    aucs = []
    for feed in sorted(line.offline, key=lambda feed: PREFERRED_BASES["daily"].index(feed.basis)):
        if feed.task == task:
            unjudged = left_out | untrusted(feed, feed["rows"], lag)
            at_chance = list(find_chance(line, feed, unjudged, presence.retired, lag, limits.auc.gap.z))
            aucs.append(
                Signal(auc_readings(feed, unjudged | _days_of(line, at_chance)), limits.auc, line_events)
            )
            yield from at_chance
    for feed in line.online:
        if feed.task == task:
            yield from find_lost_events(line, feed, presence.retired, lag)

    over = config.all_tasks[task].over if task in config.all_tasks else None
    feeding = [name for name, each in config.all_tasks.items() if each.event == over and each.over is None]
    feeder = next((signal for name in feeding for signal in rate_signals(name)), None)
    watchlist = Watchlist(
        line, task, lag, limits, rate_signals(task), aucs, feeder, presence.retired, closures
    )
    shifts = find_shifts(watchlist)
    yield from shifts
    declared = [experiment for experiment in config.experiments if experiment.covers(line.name, task)]
    troubled = _days_of(line, [shift for shift in shifts if shift.kind != NOTE])
    yield from find_launches(watchlist, presence.traffic, declared, troubled)


def _days_of(line: LineHistory, incidents: list[Incident]) -> Flags:
    """Each model's days under one of the incidents."""
    days = np.zeros((len(line.models), line.days), bool)
    for incident in incidents:
        if incident.model is not None:
            days[incident.model, incident.window.last : incident.ending and incident.ending.day + 1] = True
    return days


def _known_events(line: LineHistory, config: Config) -> tuple[Flags, Flags]:
    """The days on which the line is not held to its history, and those on which a model is not judged."""
    of_line, of_models = np.zeros(line.days, bool), np.zeros((len(line.models), line.days), bool)
    for event in config.alerts.events:
        if event.business_line in (None, line.name):
            days = slice(max(line.day_of(event.first), 0), max(line.day_of(event.last or event.first) + 1, 0))
            if event.model is None:
                of_line[days] = True
            elif event.model in line.models:
                of_models[line.models.index(event.model), days] = True
    return of_line, of_models
