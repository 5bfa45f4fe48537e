"""Models that stop: retired, or missing from one side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..stats.arrays import WEEK, Flags, Floats
from ..stats.history import LineHistory, SourceHistory
from ..stats.noise.trailing import Window
from ..stats.windows import days_with, first_true, streak
from .incidents import Incident, Reason, earliest
from .readings import lost_events
from .watchlist import GONE_DAYS

TRICKLE = 0.001  # of a line's traffic: stale caches send a retired model this much
RETIRED_DAYS = 2
REGULAR_ROWS = 50  # a model with fewer a day may have none by chance


@dataclass
class _Side:
    name: str
    feeds: list[SourceHistory]
    volume: Floats  # by model and day: rows or impressions, 1 where uncounted, 0 where absent

    @property
    def has(self) -> Flags:
        return self.volume > 0


@dataclass
class Presence:
    traffic: Floats
    retired: Flags
    missing: list[Incident]


def find_presence(line: LineHistory) -> Presence:
    offline, online = (
        _side(line, "offline", line.offline, "rows"),
        _side(line, "online", line.online, "impressions"),
    )
    traffic = np.where(online.volume >= TRICKLE * online.volume.sum(axis=0), online.volume, 0)
    missing = [*_vanished(line, offline, online), *_vanished(line, online, offline)]

    # Until a line has online figures, its offline ones tell which models are in use.
    live = np.where(np.logical_or.accumulate(traffic.any(axis=0)), traffic > 0, offline.has)
    served = np.logical_or.accumulate(traffic > 0 if line.online else live, axis=1)
    for incident in missing:
        if incident.signal == "online" and incident.model is not None:
            live[incident.model, _days_open(incident)] = True
    retired = np.zeros_like(live)
    active = np.flatnonzero(live.any(axis=0))
    if len(active):
        stopped = served[:, active] & (streak(~live[:, active]) >= RETIRED_DAYS)
        retired[:, active[0] :] = np.repeat(stopped, np.diff(active, append=line.days), axis=1)
    return Presence(traffic, retired, missing)


def _days_open(incident: Incident) -> slice:
    return slice(incident.window.began, incident.ending and incident.ending.day)


def _side(line: LineHistory, name: str, feeds: list[SourceHistory], column: str) -> _Side:
    volume = np.zeros((len(line.models), line.days))
    for feed in feeds:
        volume = np.maximum(volume, np.nan_to_num(feed[column], nan=1) * feed.present)
    return _Side(name, feeds, volume)


def _vanished(line: LineHistory, side: _Side, other: _Side) -> Iterator[Incident]:
    """A source that lacks the whole day is late, which is the source's own alert."""
    has, other_has = side.has, other.has
    lacking = other_has & ~has & np.logical_or.accumulate(has, axis=1)
    lacking &= streak(~has) <= WEEK
    lost: dict[int, dict[int, str]] = {}
    for model, day in np.argwhere(lacking).tolist():
        source = _regular_source(line, side, model, day)
        before = slice(max(day - WEEK, 0), day)
        going_on = other.volume[model, day] >= 0.2 * np.median(other.volume[model, before])
        if source and going_on and not (side.name == "online" and _traffic_moved(side, other, model, day)):
            lost.setdefault(day, {})[model] = source

    for day, sources in lost.items():
        whole_line = not has[:, day].any()
        for model in [None] if whole_line else sources:
            ending = earliest(
                (first_true(days_with(has, model), day), Reason.DATA_RETURNED),
                (
                    first_true(streak(~days_with(other_has, model)) > RETIRED_DAYS, day),
                    Reason.LEFT_BOTH_SIDES,
                ),
            )
            source = next(iter(sources.values())) if model is None else sources[model]
            pattern = f"{'line' if whole_line else 'model'}_missing_{side.name}"
            window = Window(day, day, day)
            yield Incident("missing_data", pattern, side.name, None, model, window, ending, source=source)


def _regular_source(line: LineHistory, side: _Side, model: int, day: int) -> str | None:
    """A source that holds this day, and had the model on each of its latest days."""
    for feed in side.feeds:
        delivered = line.delivered.get(feed.source)
        if delivered is not None and delivered[day]:
            since = feed.present[model].argmax()
            latest = since + np.flatnonzero(delivered[since:day])[-WEEK:]
            if len(latest) >= 3 and feed.present[model, latest].all():
                usual = np.median(side.volume[model, latest])
                counted = np.isfinite(
                    feed["rows" if side.name == "offline" else "impressions"][model, latest[-1]]
                )
                if usual >= REGULAR_ROWS or not counted:
                    return feed.source
    return None


def _traffic_moved(online: _Side, offline: _Side, model: int, day: int) -> bool:
    """Whether the line's other models took this one's traffic, or may have for all that its total shows."""
    if any(feed.basis == "served" and feed.present[model, day] for feed in offline.feeds):
        return False
    total = online.volume.sum(axis=0)
    if not total[day]:
        return False
    last = int(np.flatnonzero(online.has[model, :day])[-1])
    if (online.has[:, day] & ~online.has[:, last]).any():
        return True
    # The step in the line's traffic, beside the usual one for this weekday and the noise in such steps.
    steps = np.diff(np.log(np.where(total > 0, total, np.nan)))[max(day - 5 * WEEK, 0) : day - 1]
    on_this_weekday = steps[::-1][WEEK - 1 :: WEEK]
    surprises = steps[WEEK:] - steps[:-WEEK] if len(steps) >= 2 * WEEK else steps
    usual_step, noise = _typical(on_this_weekday), 1.2 * _typical(abs(surprises))
    shortfall = 1 - total[day] / (total[last] * np.exp(usual_step))
    return bool(shortfall < max(online.volume[model, last] / total[last] / 2, 2.5 * noise))


def _typical(values: NDArray[np.floating]) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else 0.0


def find_lost_events(line: LineHistory, feed: SourceHistory, retired: Flags, lag: int) -> Iterator[Incident]:
    """Traffic goes on, but none of its clicks or conversions are counted."""
    lost = lost_events(feed, lag)
    if not lost.any():
        return
    counting = feed["events"] > 0
    whole_line = days_with(lost) & ~days_with(counting)
    for model in [None, *range(len(line.models))]:
        wrong = whole_line if model is None else lost[model] & ~whole_line
        start = 0
        while (day := first_true(wrong, start)) is not None:
            days = line.days - lag
            gone = (streak(~days_with(feed.present, model)) >= GONE_DAYS) | ~days_with(~retired, model)
            ending = earliest(
                (first_true(days_with(counting[:, :days], model), day), Reason.EVENTS_RETURNED),
                (first_true(gone[:days], day), Reason.TRAFFIC_STOPPED),
            )
            window = Window(day, day, day)
            yield Incident(
                "missing_data", "no_events", "events", feed.task, model, window, ending, lag, feed.source
            )
            start = line.days if ending is None else ending.day + 1
