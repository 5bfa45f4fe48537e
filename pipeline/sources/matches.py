"""What a day's stored `label_matches` tell about its label logs.

For each event, a day stores `logged`, its own distinct events; `matched`, how many events of each day its
impressions took; and `late`, how many seconds into the day a log with no date in its path begins.
"""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import Any

UNDATED = "undated"  # stands for the event day when a label log has no times


def expired_events(now: Mapping[str, Any] | None, before: Mapping[str, Any] | None) -> list[str]:
    """Those whose log has come to begin later, at a cost to the day. Other losses are corrections."""
    return [
        event
        for event, old in (before or {}).items()
        if (new := (now or {}).get(event))
        and new["late"] > old["late"]
        and Counter(old["matched"]) - Counter(new["matched"])
    ]


def match_rates(stored: Mapping[date, Mapping[str, Any] | None]) -> dict[date, dict[str, float]]:
    """The share of each day's events that found their impression, on that day or an earlier one."""
    matched: Counter[tuple[str, str]] = Counter()
    for by_event in stored.values():
        for event, counts in (by_event or {}).items():
            matched.update({(event, event_day): count for event_day, count in counts["matched"].items()})
    return {
        day: {
            event: min(
                1.0, matched[event, UNDATED if UNDATED in counts["matched"] else str(day)] / counts["logged"]
            )
            for event, counts in (by_event or {}).items()
            if counts["logged"]
        }
        for day, by_event in stored.items()
    }
