"""A line's history in, its incidents out. Each day is judged with no later data."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...models.tables.alerts import NOTE
from ..common.metric import Metric
from ..config import Config
from ..stats.arrays import Flags
from ..stats.history import LineHistory
from ..stats.source_choice import PREFERRED_BASES
from .chance import find_chance
from .daily_values import incomplete_days, offline_values, rate_values
from .incidents import ClosedAlert, Incident, merge
from .launches import find_launches
from .monitor import Monitor
from .parameters import offline_detectors, rate_detectors
from .presence import Presence, find_lost_events, find_presence
from .shifts import find_shifts
from .task_context import TaskContext


def detect(
    line: LineHistory, config: Config, metrics: Sequence[Metric], closed: Sequence[ClosedAlert] = ()
) -> list[Incident]:
    """`metrics` are the offline ones to watch. A fall online is set beside the first that has values."""
    with np.errstate(divide="ignore", invalid="ignore"):  # NaN is how the arrays say "undefined"
        presence = find_presence(line)
        found = list(presence.missing)
        for task in sorted({source.task for source in (*line.offline, *line.online)}):
            found += _judge_task(line, task, config, metrics, presence, closed)
    return merge(found, config.all_tasks)


def _judge_task(
    line: LineHistory,
    task: str,
    config: Config,
    metrics: Sequence[Metric],
    presence: Presence,
    closed: Sequence[ClosedAlert],
) -> Iterator[Incident]:
    maturity, detectors = config.maturity_days(task), offline_detectors(config.alerts)
    line_events, model_events = _known_events(line, config)
    excluded = model_events | presence.retired

    def rate_monitors(name: str) -> list[Monitor]:
        sources = [source for source in line.online if source.task == name]
        return [
            Monitor(
                rate_values(source, excluded, config.maturity_days(name)),
                rate_detectors(config.alerts),
                line_events,
            )
            for source in sorted(sources, key=lambda source: source.basis == "served")
        ]

    offline = []
    for source in sorted(line.offline, key=lambda source: PREFERRED_BASES["daily"].index(source.basis)):
        if source.task == task:
            unusable = excluded | incomplete_days(source, source["rows"], maturity)
            at_chance = list(find_chance(line, source, unusable, presence.retired, maturity, detectors.gap.z))
            offline.append((source, unusable | _days_under(line, at_chance)))
            yield from at_chance
    for source in line.online:
        if source.task == task:
            yield from find_lost_events(line, source, presence.retired, maturity)

    context = TaskContext(
        line,
        task,
        maturity,
        config.alerts,
        metrics,
        rates=rate_monitors(task),
        offline=[
            Monitor(offline_values(source, metric, unusable), detectors, line_events)
            for metric in metrics
            for source, unusable in offline
        ],
        upstream_rate=next(
            (each for name in _upstream_tasks(task, config) for each in rate_monitors(name)), None
        ),
        retired=presence.retired,
        closed=closed,
    )
    shifts = list(find_shifts(context))
    yield from shifts
    declared = [experiment for experiment in config.experiments if experiment.covers(line.name, task)]
    explained = _days_under(line, [shift for shift in shifts if shift.kind != NOTE])
    yield from find_launches(context, presence.traffic, declared, explained)


def _upstream_tasks(task: str, config: Config) -> list[str]:
    """Those that count, per impression, the event that this task is counted over."""
    over = config.all_tasks[task].over if task in config.all_tasks else None
    return [name for name, each in config.all_tasks.items() if each.event == over and each.over is None]


def _days_under(line: LineHistory, incidents: list[Incident]) -> Flags:
    """By model, the days on which one of these incidents is open."""
    days = np.zeros((len(line.models), line.days), bool)
    for incident in incidents:
        if incident.model is not None:
            days[incident.model, incident.window.last : incident.ending and incident.ending.day + 1] = True
    return days


def _known_events(line: LineHistory, config: Config) -> tuple[Flags, Flags]:
    """The days on which the line is not compared with its past, and those on which a model is not judged."""
    of_line, of_models = np.zeros(line.days, bool), np.zeros((len(line.models), line.days), bool)
    for event in config.alerts.events:
        if event.business_line in (None, line.name):
            days = slice(max(line.day_of(event.first), 0), max(line.day_of(event.last or event.first) + 1, 0))
            if event.model is None:
                of_line[days] = True
            elif event.model in line.models:
                of_models[line.models.index(event.model), days] = True
    return of_line, of_models
